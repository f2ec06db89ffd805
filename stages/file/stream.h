/* The text of a file or pipe: unpacked if it is gzip, in UTF-8, without a byte order mark. */
#pragma once

#include <weir/context.h>
#include <weir/format.h>

typedef struct WeirStream WeirStream;

/* Borrows @fd, which it reads from where it stands, and both strings. @encoding may be NULL.
 * Bytes that are not text in the encoding come out as bytes that are not UTF-8. Those of a binary
 * @format are only unpacked. */
WeirStream *weir_stream_new (WeirContext *context, int fd, const char *name,
                             const WeirFormatDescriptor *format, const char *encoding);
void weir_stream_free (WeirStream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirStream, weir_stream_free)

/* Reads @size bytes, or fewer if the text ends or a pipe is silent for @patience microseconds. */
gboolean weir_stream_read (WeirStream *stream, char *buffer, gsize size, gint64 patience,
                           gsize *count, GError **error);
/* Reads a file to its end. @tail holds what was read last, and is left with the last @size bytes.
 */
gboolean weir_stream_read_tail (WeirStream *stream, GString *tail, gsize size, GError **error);
/* Has the next read start with a copy of @text. */
void weir_stream_unread (WeirStream *stream, WeirSpan text);
/* Whether a read has met the end, and nothing is left. */
gboolean weir_stream_has_ended (const WeirStream *stream);
/* Known after the first read. */
gboolean weir_stream_is_gzip (const WeirStream *stream);

gboolean weir_encoding_check (const char *encoding, GError **error);
