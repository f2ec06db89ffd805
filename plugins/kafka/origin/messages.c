/* A message's records. Each message is a transaction, whose position is the offset after it. */
#include "origin.h"

#include <xxhash.h>

#define HEADER_PREFIX "kafka.header."

typedef struct
{
  const char *topic;
  gint32 partition;
  gint64 offset, timestamp;
  WeirSpan key;
} Place;

enum
{
  TOPIC,
  PARTITION,
  OFFSET,
  TIMESTAMP,
  KEY
};

static const char *
get_attribute (const WeirRecord *record, guint index, WeirArena *arena)
{
  const Place *place = weir_record_get_transaction (record)->data;
  gint64 number = index == PARTITION ? place->partition
                  : index == OFFSET  ? place->offset
                                     : place->timestamp;

  if (index == TOPIC)
    return place->topic;
  if (index == KEY)
    return place->key.data != NULL ? weir_kafka_show_bytes (place->key, arena) : NULL;
  return number >= 0 ? weir_arena_printf (arena, "%" G_GINT64_FORMAT, number) : NULL;
}

static const WeirOriginAttributes attributes = {
  .names =
      (const char *const[]){ "topic", "partition", "offset", "timestamp", "kafkaMessageKey", NULL },
  .get = get_attribute,
  .incidental = TRUE,
};

static gboolean
find_stamp (const rd_kafka_headers_t *headers, WeirKafkaStamp *stamp)
{
  const void *data;
  size_t size;

  return headers != NULL
         && rd_kafka_header_get_last (headers, WEIR_KAFKA_STAMP_HEADER, &data, &size)
                == RD_KAFKA_RESP_ERR_NO_ERROR
         && weir_kafka_stamp_parse ((WeirSpan){ data, size }, stamp);
}

static void
add_headers (const rd_kafka_headers_t *headers, WeirRecord *record, WeirArena *arena)
{
  const char *name;
  const void *data;
  size_t size;

  for (size_t i = 0;
       rd_kafka_header_get_all (headers, i, &name, &data, &size) == RD_KAFKA_RESP_ERR_NO_ERROR; i++)
    if (data != NULL && strcmp (name, WEIR_KAFKA_STAMP_HEADER) != 0)
      weir_record_set_attribute (
          record, arena,
          weir_arena_printf (arena, HEADER_PREFIX "%s",
                             weir_kafka_show_bytes ((WeirSpan){ name, strlen (name) }, arena)),
          weir_kafka_show_bytes ((WeirSpan){ data, size }, arena));
}

static WeirSpan
copy_part (const void *data, gsize length, WeirArena *arena)
{
  return (WeirSpan){ data != NULL ? weir_arena_copy (arena, data, length) : NULL, length };
}

static guint64
hash_key (const rd_kafka_message_t *message)
{
  return XXH3_64bits (message->key, message->key != NULL ? message->key_len : 0) | 1;
}

/* Compaction may have left only the tombstone, which then has to stand for the delete. */
static gboolean
is_echo (const WeirKafkaPartition *partition, const rd_kafka_message_t *message,
         const WeirKafkaStamp *stamp)
{
  return message->payload == NULL
         && ((stamp->is_echo && message->offset == partition->next)
             || hash_key (message) == partition->deleted_key);
}

static gboolean
decode (WeirKafkaOrigin *origin, const WeirMessage *message, const WeirFormatInput *input,
        GError **error)
{
  g_ptr_array_set_size (origin->records, 0);
  if (message->value.length > input->max_record_size)
    {
      weir_fail_record (error, "too_large", "the message is larger than max_record_size");
      return weir_hint (error, "Raise the pipeline's max_record_size.");
    }
  if (!weir_kafka_decode (origin->codec, message, input, origin->records, error))
    return FALSE;
  if (origin->records->len > 0 || message->value.data != NULL || origin->has_warned_of_tombstone)
    return TRUE;

  origin->has_warned_of_tombstone = TRUE;
  weir_context_log (origin->context, WEIR_LOG_WARNING,
                    "topic %s has tombstones whose key names no row, so they delete nothing; if "
                    "that key is one field's value, name the field in \"key\"",
                    message->topic);
  return TRUE;
}

static void
begin (const WeirKafkaPartition *partition, const rd_kafka_message_t *message, WeirSpan key,
       const WeirRecord *first, WeirBatch *batch)
{
  Place *place = weir_arena_alloc (weir_batch_get_arena (batch), sizeof *place);
  gint64 source_time = weir_record_get_first_transaction (first)->time;
  WeirTransaction *transaction;
  guint64 position;

  *place = (Place){ partition->topic, partition->number, message->offset,
                    rd_kafka_message_timestamp (message, NULL), key };
  transaction = weir_batch_begin (batch, partition->name,
                                  weir_kafka_write_offset (message->offset + 1, &position));
  transaction->time =
      source_time != 0 ? source_time
                       : CLAMP (place->timestamp, 0, G_MAXINT64 / 1000) * G_TIME_SPAN_MILLISECOND;
  transaction->attributes = &attributes;
  transaction->data = place;
}

static gboolean
deliver (WeirKafkaOrigin *origin, WeirKafkaPartition *partition, const rd_kafka_message_t *message,
         const rd_kafka_headers_t *headers, WeirBatch *batch, GError **error)
{
  WeirArena *arena = weir_batch_get_arena (batch);
  WeirMessage parts = { partition->topic, copy_part (message->key, message->key_len, arena),
                        copy_part (message->payload, message->len, arena) };
  WeirFormatInput input = { .max_record_size = weir_context_get_max_record_size (origin->context),
                            .table = partition->table,
                            .arena = arena };
  GPtrArray *records = origin->records;
  g_autoptr (GError) cause = NULL;

  if (!decode (origin, &parts, &input, &cause))
    {
      g_prefix_error (&cause, "%s offset %" G_GINT64_FORMAT ": ", partition->name,
                      (gint64) message->offset);
      g_ptr_array_set_size (records, 0);
      g_ptr_array_add (records,
                       weir_format_make_raw_record (
                           &input, (WeirSpan){ parts.value.data != NULL ? parts.value.data : "",
                                               parts.value.length }));
    }
  if (records->len == 0)
    return TRUE;

  begin (partition, message, parts.key, records->pdata[0], batch);
  for (guint i = 0; i < records->len; i++)
    {
      if (headers != NULL)
        add_headers (headers, records->pdata[i], arena);
      weir_batch_add (batch, records->pdata[i]);
    }
  weir_batch_end (batch);
  if (parts.value.data != NULL
      && weir_record_get_operation (records->pdata[0]) == WEIR_OPERATION_DELETE)
    partition->deleted_key = hash_key (message);
  return cause == NULL || weir_context_reject (origin->context, records->pdata[0], cause, error);
}

gboolean
weir_kafka_take_message (WeirKafkaOrigin *origin, WeirKafkaPartition *partition,
                         const rd_kafka_message_t *message, WeirBatch *batch, GError **error)
{
  rd_kafka_headers_t *headers = NULL;
  WeirKafkaStamp stamp = { 0 };
  gboolean is_repeat, is_news;

  rd_kafka_message_headers (message, &headers);
  is_repeat =
      find_stamp (headers, &stamp) && !weir_kafka_repeats_admit (partition->repeats, &stamp);
  is_news = !is_repeat && !is_echo (partition, message, &stamp);

  origin->n_repeats += is_repeat;
  weir_kafka_advance (origin, partition, message->offset, message->offset + 1);
  partition->deleted_key = 0;
  return !is_news || deliver (origin, partition, message, headers, batch, error);
}
