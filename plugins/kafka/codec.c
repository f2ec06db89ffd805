#include "codec.h"

#define CODEC_OPTIONS(format_options)                                                              \
  {                                                                                                \
    { .type = WEIR_OPTION_GROUP,                                                                   \
      .offset = G_STRUCT_OFFSET (WeirKafkaCodecConfig, format),                                    \
      .members = (format_options) },                                                               \
        { .name = "schema_registry",                                                               \
          .type = WEIR_OPTION_OBJECT,                                                              \
          .flags = WEIR_OPTION_SHORT_FORM,                                                         \
          .offset = G_STRUCT_OFFSET (WeirKafkaCodecConfig, registry),                              \
          .members = weir_kafka_registry_options,                                                  \
          .size = sizeof (WeirKafkaRegistryConfig),                                                \
          .summary = "Avro: the schema registry, or just its URL." },                              \
        { 0 },                                                                                     \
  }

const WeirOption weir_kafka_read_options[] = CODEC_OPTIONS (weir_format_read_options);
const WeirOption weir_kafka_write_options[] = CODEC_OPTIONS (weir_format_write_options);

static const WeirFormatDescriptor *
find_format (const char *name, gboolean writes, GError **error)
{
  /* A message is to hold an object, and not a file's array of them. */
  const WeirFormatDescriptor *format =
      weir_format_find (writes && strcmp (name, "json") == 0 ? "jsonl" : name, NULL, error);

  if (format == NULL || !writes || format->encoder_new != NULL)
    return format;
  weir_fail (error, WEIR_ERROR_INVALID, "format \"%s\" can be read, but not written", name);
  weir_hint (error, "For changes, write \"changes\", \"debezium\" or \"maxwell\".");
  return NULL;
}

WeirKafkaCodec *
weir_kafka_codec_new (WeirContext *context, const WeirKafkaCodecConfig *config, gboolean writes,
                      GError **error)
{
  g_autoptr (WeirKafkaCodec) codec = g_new0 (WeirKafkaCodec, 1);

  codec->config = config->format;
  codec->config.context = context;
  codec->config.is_for_messages = TRUE;
  codec->config.sender = weir_context_get_pipeline_name (context);
  codec->format = find_format (config->format.format, writes, error);
  if (codec->format == NULL)
    return NULL;
  if (config->registry != NULL)
    {
      codec->config.registry = weir_kafka_registry_new (context, config->registry, error);
      if (codec->config.registry == NULL)
        return NULL;
    }

  if (writes)
    codec->encoder = codec->format->encoder_new (&codec->config, NULL, error);
  else
    codec->decoder = codec->format->decoder_new (&codec->config, error);
  return codec->encoder != NULL || codec->decoder != NULL ? g_steal_pointer (&codec) : NULL;
}

void
weir_kafka_codec_free (WeirKafkaCodec *codec)
{
  if (codec->decoder != NULL)
    codec->format->decoder_free (codec->decoder);
  if (codec->encoder != NULL)
    codec->format->encoder_free (codec->encoder);
  weir_kafka_registry_free (codec->config.registry);
  g_free (codec);
}

void
weir_kafka_check_codec (WeirContext *context, const WeirKafkaCodecConfig *config, gboolean writes)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (WeirKafkaCodec) codec = weir_kafka_codec_new (context, config, writes, &error);

  if (codec != NULL && config->registry != NULL && strcmp (codec->format->head.name, "avro") != 0)
    {
      weir_fail (&error, WEIR_ERROR_INVALID, "format \"%s\" uses no schema registry",
                 config->format.format);
      weir_hint (&error, "Set \"format: avro\".");
    }
  else if (codec != NULL && config->registry != NULL && weir_context_may_connect (context))
    weir_kafka_registry_check (codec->config.registry, &error);
  if (error != NULL)
    weir_context_report (context, config->registry != NULL ? "schema_registry" : "format", error);
}

/* A plain row's key is an object of its key fields, or the text of the only one. */
static void
decode_tombstone (WeirSpan key, const WeirFormatInput *input, GPtrArray *records)
{
  WeirTable draft = *input->table;
  WeirValue parsed = { 0 };
  WeirRecord *record;

  if (weir_json_parse (key, input->arena, &parsed, NULL) && parsed.type == WEIR_TYPE_MAP
      && parsed.as.map->count > 0)
    {
      const char **names = weir_arena_alloc (input->arena, parsed.as.map->count * sizeof *names);

      for (gsize i = 0; i < parsed.as.map->count; i++)
        names[i] = weir_shape_get_names (parsed.as.map->shape)[i].data;
      if (draft.n_key == 0)
        {
          draft.key = names;
          draft.n_key = parsed.as.map->count;
        }
    }
  else if (draft.n_key == 1 && key.length > 0 && weir_utf8_validate (key))
    {
      WeirSpan name = { draft.key[0], strlen (draft.key[0]) };
      WeirMap *row = weir_map_new (input->arena, weir_shape_get (NULL, &name, 1));

      row->values[0] = parsed.type == WEIR_TYPE_INTEGER && parsed.length == key.length
                           ? parsed
                           : weir_value_text (WEIR_TYPE_STRING, key.data, key.length);
      parsed = weir_value_map (row);
    }
  else
    return;

  record = weir_record_new (input->arena, weir_table_intern (&draft), WEIR_OPERATION_DELETE,
                            parsed.as.map);
  weir_record_set_flags (record, WEIR_RECORD_FROM_LOG);
  g_ptr_array_add (records, record);
}

static gboolean
decode_as_file (WeirKafkaCodec *codec, WeirSpan value, WeirFormatInput input, GPtrArray *records,
                GError **error)
{
  const WeirFormatDescriptor *format = codec->format;
  gpointer decoder = format->decoder_new (&codec->config, error);
  WeirDecoded decoded = decoder != NULL ? WEIR_DECODED_NOTHING : WEIR_DECODED_FAILED;

  input.data = value.data;
  input.length = value.length;
  input.at_end = TRUE;
  while (decoded == WEIR_DECODED_NOTHING || decoded == WEIR_DECODED_RECORD)
    {
      WeirRecord *record = NULL;
      gsize used = 0;

      decoded = format->decode (decoder, &input, &used, &record, error);
      for (; decoded == WEIR_DECODED_RECORD && record != NULL;
           record = format->take_more != NULL ? format->take_more (decoder) : NULL)
        g_ptr_array_add (records, record);
      input.data += used;
      input.length -= used;
    }
  if (decoder == NULL)
    return FALSE;

  /* What would end a file ends only this message. */
  format->decoder_free (decoder);
  if (decoded == WEIR_DECODED_FAILED)
    (*error)->code = WEIR_ERROR_RECORD;
  return decoded == WEIR_DECODED_NEED_MORE;
}

gboolean
weir_kafka_decode (WeirKafkaCodec *codec, const WeirMessage *message, const WeirFormatInput *input,
                   GPtrArray *records, GError **error)
{
  if (codec->format->decode_message != NULL)
    return codec->format->decode_message (codec->decoder, message, input, records, error);
  if (message->value.data != NULL)
    return decode_as_file (codec, message->value, *input, records, error);
  if (message->key.data != NULL)
    decode_tombstone (message->key, input, records);
  return TRUE;
}

gboolean
weir_kafka_encode_key (WeirKafkaCodec *codec, const WeirRecord *record, const char *topic,
                       WeirArena *arena, GString *out, GError **error)
{
  if (codec->format->encode_key != NULL)
    return codec->format->encode_key (codec->encoder, record, topic, arena, out, error);
  weir_json_append_key (out, record);
  return TRUE;
}

gboolean
weir_kafka_encode_value (WeirKafkaCodec *codec, const WeirRecord *record, const char *topic,
                         WeirArena *arena, GString *out, GError **error)
{
  const WeirFormatDescriptor *format = codec->format;
  gsize start = out->len;
  gpointer encoder;
  gboolean succeeded;

  if (format->encode_value != NULL)
    return format->encode_value (codec->encoder, record, topic, arena, out, error);

  /* Each message stands alone, with its own header. */
  encoder = format->encoder_new (&codec->config, NULL, error);
  if (encoder == NULL)
    return FALSE;
  succeeded = format->encode (encoder, record, arena, out, error);
  if (succeeded && format->encode_end != NULL)
    format->encode_end (encoder, out);
  format->encoder_free (encoder);
  if (out->len > start && out->str[out->len - 1] == '\n')
    g_string_truncate (out, out->len - 1);
  return succeeded;
}

static gboolean
starts_like_hex (WeirSpan text)
{
  return text.length >= 2 && memcmp (text.data, "\\x", 2) == 0;
}

WeirSpan
weir_kafka_read_bytes (const char *shown, WeirArena *arena)
{
  WeirSpan text = { shown, strlen (shown) }, bytes;

  return starts_like_hex (text)
                 && weir_position_parse ((WeirSpan){ shown + 2, text.length - 2 }, arena, &bytes)
             ? bytes
             : text;
}

const char *
weir_kafka_show_bytes (WeirSpan bytes, WeirArena *arena)
{
  WeirValue value = weir_value_bytes (bytes.data, bytes.length);

  if (!g_utf8_validate_len (bytes.data, bytes.length, NULL) || starts_like_hex (bytes))
    bytes = weir_value_get_text (&value, arena);
  return weir_arena_copy (arena, bytes.data, bytes.length);
}
