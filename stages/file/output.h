/* Bytes on their way out: to a regular file, which can be rolled back, or to a pipe or device. */
#pragma once

#include <weir/context.h>

typedef struct WeirOutput WeirOutput;

/* Whether @path, absolute or "-", is something else than a regular file or a place for one. */
gboolean weir_output_is_pipe (const char *path);

/* Makes the file and its folders if need be, and claims it, but changes nothing in it. It is gzip
 * if @name, which it borrows, ends in .gz. */
WeirOutput *weir_output_open (WeirContext *context, const char *path, const char *name,
                              GError **error);
void weir_output_free (WeirOutput *output);

/* A regular file's descriptor, for reading; -1 for anything else. */
int weir_output_get_file (const WeirOutput *output);
gboolean weir_output_is_gzip (const WeirOutput *output);

/* Writes @text in one piece, even if other stages write to standard output too. */
gboolean weir_output_write (WeirOutput *output, WeirSpan text, GError **error);

/* Makes all that was written durable, and sets @length to its size. In a file, @ending follows it
 * until the next write. */
gboolean weir_output_commit (WeirOutput *output, WeirSpan ending, guint64 *length, GError **error);

/* Cuts a file back to @length and @ending, and sets @lost to how many other bytes that took. */
gboolean weir_output_roll_back (WeirOutput *output, guint64 length, WeirSpan ending, guint64 *lost,
                                GError **error);

/* A hash of the bytes at both ends of a file's first @length. Returns FALSE if it is shorter. */
gboolean weir_output_fingerprint (const WeirOutput *output, guint64 length, guint64 *fingerprint);
