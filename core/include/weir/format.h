/* Data formats: bytes to records and back, for files and messages alike. */
#pragma once

#include <weir/option.h>
#include <weir/plugin.h>

G_BEGIN_DECLS

/* A stage that reads or writes a format has one of these groups among its options. */
typedef struct
{
  char *format;
  char *delimiter;
  gboolean header;
  GPtrArray *columns;
  char *null_text;
  gint64 header_row; /* 0 if it is not given. */
  gboolean ragged_rows;
  gboolean guard_formulas;
  gpointer reserved[14];
} WeirFormatConfig;

extern const WeirOption weir_format_read_options[], weir_format_write_options[];

/* What is left to decode. */
typedef struct
{
  const char *data; /* Values point into it, so it must live as long as @arena. */
  gsize length;
  gboolean at_end;        /* No more will follow. */
  gsize max_record_size;  /* The decoder refuses a longer record without waiting for its end. */
  const WeirTable *table; /* For records that do not name their own. May be NULL. */
  WeirArena *arena;
} WeirFormatInput;

typedef enum
{
  WEIR_DECODED_RECORD,
  WEIR_DECODED_NOTHING,   /* A header, a blank line, the rest of a refused record. */
  WEIR_DECODED_MALFORMED, /* The error is a record error about the bytes used. Carry on. */
  WEIR_DECODED_NEED_MORE, /* Call again with these bytes and more; at the end, all is done. */
  WEIR_DECODED_FAILED,    /* The input cannot be read any further. */
} WeirDecoded;

typedef struct
{
  WeirDescriptor head;
  const char *const *extensions; /* Without the dot. Ends with NULL. */

  /* One decoder reads one input from its start. @config outlives it. */
  gpointer (*decoder_new) (const WeirFormatConfig *config, GError **error);
  /* Decodes one item, and sets how many bytes it @used. */
  WeirDecoded (*decode) (gpointer decoder, const WeirFormatInput *input, gsize *used,
                         WeirRecord **record, GError **error);
  void (*decoder_free) (gpointer decoder);

  /* @state is from encoder_save, to carry on in an output that has records; else NULL. */
  gpointer (*encoder_new) (const WeirFormatConfig *config, const char *state, GError **error);
  /* Appends a record, or nothing if it fails with a record error. */
  gboolean (*encode) (gpointer encoder, const WeirRecord *record, WeirArena *arena, GString *out,
                      GError **error);
  /* Optional: what ends the output. It is cut off again before more records are appended. */
  void (*encode_end) (gpointer encoder, GString *out);
  /* Optional. Returns: (transfer full) (nullable): UTF-8. */
  char *(*encoder_save) (gpointer encoder);
  void (*encoder_free) (gpointer encoder);
  /* Optional: the @state, or NULL, with which an encoder carries on in another program's output
   * that starts with @head. */
  gboolean (*find_state) (const WeirFormatConfig *config, WeirSpan head, char **state,
                          GError **error);
} WeirFormatDescriptor;

/* The format called @name or, if that is NULL, the one that @path's extension (before any .gz)
 * stands for. */
const WeirFormatDescriptor *weir_format_find (const char *name, const char *path, GError **error);

/* Reads one whole JSON text. The value may point into @text. Fails with a record error. */
gboolean weir_json_parse (WeirSpan text, WeirArena *arena, WeirValue *value, GError **error);

/* Appends JSON on one line. Bytes become base64, and NaN and the infinities strings. */
void weir_json_append (GString *out, const WeirValue *value);
/* @text is UTF-8. */
void weir_json_append_string (GString *out, WeirSpan text);

/* Sets @encoding to what the @head of a text shows, or to NULL, and @mark_length to the length of
 * its byte order mark. Returns FALSE if only more of the text can tell, unless it @is_whole. */
gboolean weir_encoding_detect (WeirSpan head, gboolean is_whole, const char **encoding,
                               gsize *mark_length);

/* Whether @text is UTF-8. Unlike GLib, this allows NUL. */
gboolean weir_utf8_validate (WeirSpan text);

G_END_DECLS
