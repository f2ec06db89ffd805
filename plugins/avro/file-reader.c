#include "container.h"
#include "debezium.h"
#include "parts.h"
#include "reader.h"
#include "rows.h"

/* A schema may be far larger than its records. */
#define MAX_HEADER_SIZE ((gsize) 16 * 1024 * 1024)

typedef struct
{
  WeirRecord *record;
  GError *fault;
} Item;

struct WeirAvroFileReader
{
  const WeirFormatConfig *config;
  WeirAvroContainer container;
  WeirAvroSchema *schema;
  const WeirTable *table;
  WeirAvroDebezium *debezium; /* If the file holds its messages. */
  gboolean in_refused_block;

  GArray *items; /* Of the last block. */
  guint taken;
};

static void
item_clear (gpointer item)
{
  g_clear_error (&((Item *) item)->fault);
}

WeirAvroFileReader *
weir_avro_file_reader_new (const WeirFormatConfig *config)
{
  WeirAvroFileReader *reader = g_new0 (WeirAvroFileReader, 1);

  reader->config = config;
  reader->items = g_array_new (FALSE, FALSE, sizeof (Item));
  g_array_set_clear_func (reader->items, item_clear);
  return reader;
}

void
weir_avro_file_reader_free (WeirAvroFileReader *reader)
{
  g_clear_pointer (&reader->debezium, weir_avro_debezium_free);
  weir_avro_schema_free (reader->schema);
  g_array_unref (reader->items);
  g_free (reader);
}

static WeirDecoded
decode_header (WeirAvroFileReader *reader, const WeirFormatInput *input, gsize *used,
               GError **error)
{
  WeirSpan rest = { input->data, MIN (input->length, MAX_HEADER_SIZE) }, text;
  WeirAvroFraming framing = weir_avro_read_header (&rest, &reader->container, &text, error);

  if (framing == WEIR_AVRO_CUT_SHORT && !input->at_end && input->length < MAX_HEADER_SIZE)
    return WEIR_DECODED_NEED_MORE;
  if (framing == WEIR_AVRO_CUT_SHORT)
    {
      weir_fail_record (error, "malformed", "the Avro header has no end");
      weir_hint (error, "The file is damaged or still being written.");
    }
  if (framing == WEIR_AVRO_WHOLE)
    reader->schema = weir_avro_schema_parse (text, error);
  if (reader->schema == NULL)
    return WEIR_DECODED_FAILED;
  if (weir_avro_is_debezium (reader->schema->root))
    reader->debezium = weir_avro_debezium_new (reader->config);
  reader->table = weir_avro_describe_table (input->table, reader->schema->root, NULL, NULL);
  *used = (gsize) (rest.data - input->data);
  return WEIR_DECODED_NOTHING;
}

/* Uses all up to the end of the next marker. Without one, it leaves what may be the start of it. */
static gboolean
skip_to_marker (const WeirAvroFileReader *reader, const WeirFormatInput *input, gsize *used)
{
  const char *marker =
      memmem (input->data, input->length, reader->container.marker, WEIR_AVRO_MARKER_SIZE);

  if (marker != NULL)
    *used = (gsize) (marker - input->data) + WEIR_AVRO_MARKER_SIZE;
  else
    *used = input->length - (input->at_end ? 0 : MIN (input->length, WEIR_AVRO_MARKER_SIZE - 1));
  return marker != NULL || input->at_end;
}

static WeirDecoded
refuse_block (WeirAvroFileReader *reader, const WeirFormatInput *input, WeirAvroFraming framing,
              gsize *used, GError **error)
{
  gboolean has_ended = skip_to_marker (reader, input, used);

  if (!has_ended && *used <= input->max_record_size)
    return WEIR_DECODED_NEED_MORE;
  reader->in_refused_block = !has_ended;
  if (*used > input->max_record_size)
    weir_avro_fail_too_large ("the block", error);
  else
    {
      weir_fail_record (error, "malformed", "the block %s",
                        framing == WEIR_AVRO_CUT_SHORT && *used == input->length
                            ? "is cut short"
                            : "does not end with the file's marker where it should");
      weir_hint (error, "The file is damaged or still being written.");
    }
  return WEIR_DECODED_MALFORMED;
}

/* Takes @fault. */
static void
add_items (WeirAvroFileReader *reader, const WeirFormatInput *input, WeirValue datum, GError *fault)
{
  Item item = { .fault = fault };

  if (reader->debezium != NULL && fault == NULL)
    {
      g_autoptr (GPtrArray) changes = g_ptr_array_new ();

      weir_avro_debezium_decode (reader->debezium, NULL, &(WeirAvroPart){ 0 },
                                 &(WeirAvroPart){ reader->schema->root, datum }, input, changes,
                                 &item.fault);
      for (guint i = 0; i < changes->len; i++)
        g_array_append_vals (reader->items, &(Item){ changes->pdata[i] }, 1);
      if (item.fault == NULL)
        return;
    }
  item.record = weir_record_new (input->arena, reader->table, WEIR_OPERATION_NONE,
                                 weir_avro_make_row (datum, input->arena));
  g_array_append_val (reader->items, item);
}

/* Nothing marks where a datum ends, so damage anywhere puts all of a block in doubt. */
static gboolean
read_datums (WeirAvroFileReader *reader, const WeirFormatInput *input, WeirSpan bytes, gint64 count,
             GError **error)
{
  WeirAvroReader datums = weir_avro_reader_start (bytes, input);

  datums.ignores_logical_types = reader->debezium != NULL;
  for (gint64 i = 0; i < count; i++)
    {
      WeirValue datum;

      if (!weir_avro_read_datum (&datums, reader->schema->root, &datum, error))
        {
          g_prefix_error (error, "record %" G_GINT64_FORMAT " of the block: ", i + 1);
          return FALSE;
        }
      add_items (reader, input, datum, g_steal_pointer (&datums.fault));
    }
  return weir_avro_reader_finish (&datums, error);
}

WeirDecoded
weir_avro_file_decode (WeirAvroFileReader *reader, const WeirFormatInput *input, gsize *used,
                       WeirRecord **record, GError **error)
{
  WeirSpan rest = { input->data, MIN (input->length, input->max_record_size) }, bytes;
  WeirAvroFraming framing;
  gint64 count;

  g_array_set_size (reader->items, 0);
  reader->taken = 0;
  if (input->length == 0)
    return WEIR_DECODED_NEED_MORE;
  if (reader->schema == NULL)
    return decode_header (reader, input, used, error);
  if (reader->in_refused_block)
    {
      reader->in_refused_block = !skip_to_marker (reader, input, used);
      return *used > 0 ? WEIR_DECODED_NOTHING : WEIR_DECODED_NEED_MORE;
    }

  framing = weir_avro_read_block (&rest, &reader->container, &count, &bytes);
  if (framing == WEIR_AVRO_CUT_SHORT && !input->at_end && input->length < input->max_record_size)
    return WEIR_DECODED_NEED_MORE;
  if (framing != WEIR_AVRO_WHOLE)
    return refuse_block (reader, input, framing, used, error);

  *used = (gsize) (rest.data - input->data);
  if (!weir_avro_unpack_block (&reader->container, input, &bytes, error)
      || !read_datums (reader, input, bytes, count, error))
    return WEIR_DECODED_MALFORMED;
  *record = weir_avro_file_take_more (reader);
  return *record != NULL ? WEIR_DECODED_RECORD : WEIR_DECODED_NOTHING;
}

WeirRecord *
weir_avro_file_take_more (WeirAvroFileReader *reader)
{
  return reader->taken < reader->items->len
             ? g_array_index (reader->items, Item, reader->taken++).record
             : NULL;
}

GError *
weir_avro_file_take_fault (WeirAvroFileReader *reader)
{
  return g_steal_pointer (&g_array_index (reader->items, Item, reader->taken - 1).fault);
}
