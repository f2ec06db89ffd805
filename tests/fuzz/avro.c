#include "fuzz.h"

#define MAX_RECORD_SIZE (1 << 20)

static char marker[] = "__debezium_unavailable_value";

/* Every id has the schema that the input starts with. */
typedef struct
{
  WeirSchemaRegistry head;
  WeirSpan schema;
} Registry;

static char *
fetch (WeirSchemaRegistry *registry, guint32 id, GError **error)
{
  return g_strndup (((Registry *) registry)->schema.data, ((Registry *) registry)->schema.length);
}

static gboolean
decode (const WeirFormatDescriptor *format, const WeirFormatConfig *config,
        const WeirMessage *message, WeirArena *arena, GPtrArray *records)
{
  WeirFormatInput input = { .max_record_size = MAX_RECORD_SIZE, .arena = arena };
  gpointer decoder = format->decoder_new (config, NULL);
  g_autoptr (GError) error = NULL;
  gboolean is_decoded = format->decode_message (decoder, message, &input, records, &error);

  format->decoder_free (decoder);
  if (is_decoded)
    g_assert_no_error (error);
  else
    g_assert_error (error, WEIR_ERROR, WEIR_ERROR_RECORD);
  return is_decoded;
}

/* A record is written with a schema made for it, or refused; and what is written can be read. */
static void
write_back (const WeirFormatDescriptor *format, const WeirRecord *record, WeirArena *arena)
{
  const WeirFormatConfig config = { .is_for_messages = TRUE };
  gpointer encoder = format->encoder_new (&config, NULL, NULL);
  g_autoptr (GPtrArray) records = g_ptr_array_new ();
  g_autoptr (GString) out = g_string_new (NULL);
  g_autoptr (GError) error = NULL;

  if (!format->encode_value (encoder, record, "topic", arena, out, &error))
    g_assert_error (error, WEIR_ERROR, WEIR_ERROR_RECORD);
  else if (out->len > 0 && out->len < 4096)
    g_assert_true (decode (format, &config,
                           &(WeirMessage){ "topic", .value = { out->str, out->len } }, arena,
                           records));
  format->encoder_free (encoder);
}

/* The input is a container file, or a schema, a line break and a message in the wire format. */
int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  const WeirFormatDescriptor *format = weir_format_find ("avro", NULL, NULL);
  WeirSpan input = { (const char *) data, size };
  const char *line_end = size > 0 && *data != 'O' ? memchr (data, '\n', size) : NULL;
  Registry registry = { { fetch }, { input.data, line_end != NULL ? line_end - input.data : 0 } };
  const WeirFormatConfig config = { .unavailable_value = marker,
                                    .is_for_messages = TRUE,
                                    .registry = &registry.head };
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autoptr (GPtrArray) records = g_ptr_array_new ();
  WeirMessage message = { "topic", .value = input };

  if (size == 0)
    return 0;
  if (line_end != NULL)
    message.key = message.value = (WeirSpan){ line_end + 1, size - registry.schema.length - 1 };
  else
    fuzz_decoder ("avro", &(WeirFormatConfig){ .unavailable_value = marker }, input);
  if (decode (format, &config, &message, arena, records) && records->len > 0)
    write_back (format, records->pdata[0], arena);
  return 0;
}
