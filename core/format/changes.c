/* The format `changes`, for files and messages. Half of a line is its table's types, so a decoder
 * knows those by their text, and an encoder spells them once. */
#include "formats.h"
#include "record-private.h"

#include <xxhash.h>

#define N_MEMOS 1024

/* Enough of a line's start to have its table's name, less what comes before: {"op":1 */
#define NAME_START 7
#define NAME_LENGTH 160

typedef struct
{
  WeirLineDecoder *lines;
  WeirChangesMemo memos[N_MEMOS];
} Decoder;

static gpointer
decoder_new (const WeirFormatConfig *config, GError **error)
{
  Decoder *decoder = g_new0 (Decoder, 1);

  decoder->lines = weir_line_decoder_new (config, error);
  return decoder;
}

static void
decoder_free (gpointer data)
{
  Decoder *decoder = data;

  for (gsize i = 0; i < N_MEMOS; i++)
    g_free ((gpointer) decoder->memos[i].types.data);
  weir_line_decoder_free (decoder->lines);
  g_free (decoder);
}

/* A memo that turns out to be another table's only costs time. */
static WeirRecord *
parse (Decoder *decoder, WeirSpan line, const WeirFormatInput *input, GError **error)
{
  WeirChangesMemo *memo = NULL;

  if (line.length > NAME_START)
    {
      gsize length = MIN (line.length - NAME_START, NAME_LENGTH);
      const char *start = line.data + NAME_START, *row = memchr (start, '{', length);

      memo =
          &decoder
               ->memos[XXH3_64bits (start, row != NULL ? (gsize) (row - start) : length) % N_MEMOS];
    }
  return weir_changes_parse_again (decoder->lines->json, memo, line, input->table, input->arena,
                                   error);
}

static WeirDecoded
decode (gpointer data, const WeirFormatInput *input, gsize *used, WeirRecord **record,
        GError **error)
{
  Decoder *decoder = data;
  WeirSpan line;
  WeirDecoded found = weir_line_decoder_next (decoder->lines, input, used, &line, error);

  if (found != WEIR_DECODED_RECORD)
    return found;
  *record = parse (decoder, line, input, error);
  return *record != NULL ? WEIR_DECODED_RECORD : WEIR_DECODED_MALFORMED;
}

/* A message's key is the start of a change, with only the key's fields in its row. */
static gboolean
decode_message (gpointer data, const WeirMessage *message, const WeirFormatInput *input,
                GPtrArray *records, GError **error)
{
  Decoder *decoder = data;
  WeirRecord *record;

  if (message->value.data != NULL)
    {
      record = parse (decoder, message->value, input, error);
      if (record != NULL)
        g_ptr_array_add (records, record);
      return record != NULL;
    }

  record = message->key.data != NULL ? weir_changes_parse (decoder->lines->json, message->key,
                                                           input->table, input->arena, NULL)
                                     : NULL;
  if (record == NULL || record->event != WEIR_EVENT_NONE || record->table->n_key == 0)
    return TRUE;
  weir_record_set_operation (record, WEIR_OPERATION_DELETE);
  g_ptr_array_add (records, record);
  return TRUE;
}

static gpointer
encoder_new (const WeirFormatConfig *config, const char *state, GError **error)
{
  WeirChangesEncoder *encoder = g_new (WeirChangesEncoder, 1);

  *encoder =
      (WeirChangesEncoder){ config->sender, g_hash_table_new_full (NULL, NULL, NULL, g_free) };
  return encoder;
}

static void
encoder_free (gpointer encoder)
{
  g_hash_table_unref (((WeirChangesEncoder *) encoder)->types);
  g_free (encoder);
}

static gboolean
encode (gpointer encoder, const WeirRecord *record, WeirArena *arena, GString *out, GError **error)
{
  weir_changes_append_again (out, encoder, record, arena);
  g_string_append_c (out, '\n');
  return TRUE;
}

static gboolean
encode_key (gpointer encoder, const WeirRecord *record, const char *topic, WeirArena *arena,
            GString *out, GError **error)
{
  weir_changes_append_key (out, encoder, record, arena);
  return TRUE;
}

static gboolean
encode_value (gpointer encoder, const WeirRecord *record, const char *topic, WeirArena *arena,
              GString *out, GError **error)
{
  weir_changes_append_again (out, encoder, record, arena);
  return TRUE;
}

const WeirFormatDescriptor weir_changes_format = {
  WEIR_DESCRIPTOR (WeirFormatDescriptor, WEIR_KIND_FORMAT, "changes"),
  .extensions = (const char *const[]){ "changes", NULL },
  .decoder_new = decoder_new,
  .decode = decode,
  .decoder_free = decoder_free,
  .encoder_new = encoder_new,
  .encode = encode,
  .encoder_free = encoder_free,
  .flags = WEIR_FORMAT_ENVELOPE | WEIR_FORMAT_HOLDS_TABLES,
  .decode_message = decode_message,
  .encode_key = encode_key,
  .encode_value = encode_value,
};
