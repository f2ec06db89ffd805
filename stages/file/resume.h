/* Positions in a file. A file is known by its path and a hash of the text already read: a match
 * resumes, and anything else is the path's next generation. */
#pragma once

#include "stream.h"

/* Big-endian, so that positions sort as bytes. */
typedef struct
{
  guint64 generation, offset;
} WeirFilePosition;

static inline WeirSpan
weir_file_position_set (WeirFilePosition *position, guint64 generation, guint64 offset)
{
  *position = (WeirFilePosition){ GUINT64_TO_BE (generation), GUINT64_TO_BE (offset) };
  return (WeirSpan){ (const char *) position, sizeof *position };
}

/* A mark's state, for text of @length bytes with the XXH3 @hash. Returns: (transfer full) */
char *weir_resume_format_state (guint64 length, guint64 hash);

typedef struct
{
  guint64 generation;
  guint64 done;         /* Every destination has the records that end at or before this. */
  guint64 seen;         /* Some destination has. */
  gboolean is_finished; /* Nothing follows @done. */
} WeirResume;

/* Compares the file, which @stream is at the start of, with its marks. Either may be NULL. */
gboolean weir_resume_find (WeirContext *context, WeirStream *stream, const WeirMark *slowest,
                           const WeirMark *furthest, WeirResume *resume, GError **error);
