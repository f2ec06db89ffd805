/* The descriptor. A stage has either files or messages, and each callback is for one of them. */
#include "parts.h"

typedef struct
{
  WeirAvroFileReader *file;
  WeirAvroMessageReader *messages;
} Decoder;

typedef struct
{
  WeirAvroFileWriter *file;
  WeirAvroMessageWriter *messages;
} Encoder;

static gpointer
decoder_new (const WeirFormatConfig *config, GError **error)
{
  Decoder decoder = { 0 };

  if ((config->avro_schema != NULL || config->avro_schema_file != NULL)
      && (!config->is_for_messages || config->registry != NULL))
    {
      weir_fail (error, WEIR_ERROR_INVALID, "cannot read %s with another schema than the writer's",
                 config->is_for_messages ? "a registry's messages" : "an Avro file");
      weir_hint (error, "Remove the schema, and reshape the rows in processors.");
      return NULL;
    }
  if (!config->is_for_messages)
    decoder.file = weir_avro_file_reader_new (config);
  else if ((decoder.messages = weir_avro_message_reader_new (config, error)) == NULL)
    return NULL;
  return g_memdup2 (&decoder, sizeof decoder);
}

static void
decoder_free (gpointer data)
{
  Decoder *decoder = data;

  g_clear_pointer (&decoder->file, weir_avro_file_reader_free);
  g_clear_pointer (&decoder->messages, weir_avro_message_reader_free);
  g_free (decoder);
}

static WeirDecoded
decode (gpointer decoder, const WeirFormatInput *input, gsize *used, WeirRecord **record,
        GError **error)
{
  return weir_avro_file_decode (((Decoder *) decoder)->file, input, used, record, error);
}

static WeirRecord *
take_more (gpointer decoder)
{
  return weir_avro_file_take_more (((Decoder *) decoder)->file);
}

static GError *
take_fault (gpointer decoder)
{
  return weir_avro_file_take_fault (((Decoder *) decoder)->file);
}

static gboolean
decode_message (gpointer decoder, const WeirMessage *message, const WeirFormatInput *input,
                GPtrArray *records, GError **error)
{
  return weir_avro_message_decode (((Decoder *) decoder)->messages, message, input, records, error);
}

static gpointer
encoder_new (const WeirFormatConfig *config, const char *state, GError **error)
{
  Encoder encoder = { 0 };

  if (config->is_for_messages)
    encoder.messages = weir_avro_message_writer_new (config, error);
  else
    encoder.file = weir_avro_file_writer_new (config, state, error);
  return encoder.file != NULL || encoder.messages != NULL ? g_memdup2 (&encoder, sizeof encoder)
                                                          : NULL;
}

static void
encoder_free (gpointer data)
{
  Encoder *encoder = data;

  g_clear_pointer (&encoder->file, weir_avro_file_writer_free);
  g_clear_pointer (&encoder->messages, weir_avro_message_writer_free);
  g_free (encoder);
}

static gboolean
encode (gpointer encoder, const WeirRecord *record, WeirArena *arena, GString *out, GError **error)
{
  return weir_avro_file_encode (((Encoder *) encoder)->file, record, arena, out, error);
}

static gboolean
encode_held (gpointer encoder, GString *out, GError **error)
{
  return weir_avro_file_flush (((Encoder *) encoder)->file, out, error);
}

static void
encode_end (gpointer encoder, GString *out)
{
  weir_avro_file_end (((Encoder *) encoder)->file, out);
}

static char *
encoder_save (gpointer encoder)
{
  return weir_avro_file_save (((Encoder *) encoder)->file);
}

static gboolean
encode_key (gpointer encoder, const WeirRecord *record, const char *topic, WeirArena *arena,
            GString *out, GError **error)
{
  return weir_avro_message_encode_key (((Encoder *) encoder)->messages, record, topic, arena, out,
                                       error);
}

static gboolean
encode_value (gpointer encoder, const WeirRecord *record, const char *topic, WeirArena *arena,
              GString *out, GError **error)
{
  return weir_avro_message_encode_value (((Encoder *) encoder)->messages, record, topic, arena, out,
                                         error);
}

static const WeirFormatDescriptor avro_format = {
  WEIR_DESCRIPTOR (WeirFormatDescriptor, WEIR_KIND_FORMAT, "avro"),
  .extensions = (const char *const[]){ "avro", NULL },
  .flags = WEIR_FORMAT_BINARY,
  .decoder_new = decoder_new,
  .decode = decode,
  .take_more = take_more,
  .take_fault = take_fault,
  .decode_message = decode_message,
  .decoder_free = decoder_free,
  .encoder_new = encoder_new,
  .encode = encode,
  .encode_held = encode_held,
  .encode_end = encode_end,
  .encoder_save = encoder_save,
  .find_state = weir_avro_file_find_state,
  .encode_key = encode_key,
  .encode_value = encode_value,
  .encoder_free = encoder_free,
};

WEIR_PLUGIN_DEFINE (&avro_format)
