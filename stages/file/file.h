/* What the file origin and the file destination share. */
#pragma once

#include <sys/stat.h>
#include <weir/weir.h>

extern const WeirStageDescriptor weir_file_origin, weir_file_destination;

/* The path of standard input or output. */
#define WEIR_FILE_STANDARD "-"

/* Makes zlib read and write gzip, with its largest window. */
#define WEIR_GZIP_WINDOW_BITS (16 + 15)

/* Returns the format of the file called @name, and sets @config to @options with what the name
 * adds to them. */
const WeirFormatDescriptor *weir_file_find_format (WeirContext *context,
                                                   const WeirFormatConfig *options,
                                                   const char *name, WeirFormatConfig *config,
                                                   GError **error);

/* Fails with "could not @action @name" and the reason in errno. */
gboolean weir_file_fail (GError **error, const char *action, const char *name);

/* Keeps other stages from a regular file, by whichever path they come to it. */
gboolean weir_file_claim (WeirContext *context, const struct stat *status, const char *name,
                          GError **error);
/* The same for a file that need not exist. */
gboolean weir_file_claim_path (WeirContext *context, const char *path, GError **error);

static inline gboolean
weir_file_is_binary (const WeirFormatDescriptor *format)
{
  return (format->flags & WEIR_FORMAT_BINARY) != 0;
}
