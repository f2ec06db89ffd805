/* A reader skips what lies before the last message that it has, so a partition must never get a
 * message after one that failed. librdkafka sees to that unless it gives a message up for its age
 * or its retries. So it has no limit on either, and weir's own timeout ends the whole client. */
#include "target.h"

#define TICK_MILLISECONDS ((int) (WEIR_TICK_INTERVAL / G_TIME_SPAN_MILLISECOND))

/* A broker that creates a topic on first use takes a moment. */
#define CREATION_PATIENCE (5 * G_TIME_SPAN_SECOND)

#define NO_GAPS "A message that was given up would leave a gap; \"timeout\" limits the wait."

typedef struct
{
  rd_kafka_topic_t *handle;
  gint32 n_partitions, n_used;
} Topic;

struct WeirKafkaProducer
{
  WeirContext *context;
  WeirKafkaLedger *ledger;
  WeirKafkaClient *client;
  GHashTable *topics;
  gint64 timeout;
  guint64 n_sent, n_delivered, n_noted;
  gint64 waiting_since; /* For the next delivery; or 0. */
  GError *refusal;
};

const WeirKafkaProperty *
weir_kafka_list_producer_properties (WeirContext *context, WeirArena *arena)
{
  const WeirKafkaTargetConfig *config = weir_context_get_config (context);
  gsize queue = weir_context_get_memory_limit (context) / 8
                + weir_kafka_get_max_message_size (&config->cluster);
  const WeirKafkaProperty properties[] = {
    { "compression.type", "lz4" },
    { "queue.buffering.max.kbytes",
      weir_arena_printf (arena, "%zu", MIN (queue / 1024, G_MAXINT32)) },
    { "enable.idempotence", "true", "A retry could otherwise put messages out of order." },
    { "enable.gapless.guarantee", "true", NO_GAPS },
    { "retries", NULL, NO_GAPS },
    { "message.send.max.retries", NULL, NO_GAPS },
    { "message.timeout.ms", "0", WEIR_KAFKA_READ_BY_WEIR },
    { "delivery.timeout.ms", NULL, WEIR_KAFKA_READ_BY_WEIR },
    { "delivery.report.only.error", "false", "weir waits for each message's report." },
    { "transactional.id", NULL, "weir does not use Kafka's transactions." },
    { "partitioner", NULL, "weir chooses partitions by \"partition_by\" or \"partition\"." },
    { 0 },
  };

  return (const WeirKafkaProperty *) weir_arena_copy (arena, properties, sizeof properties);
}

static gint64
choose_timeout (const WeirKafkaCluster *cluster)
{
  gint64 milliseconds =
      weir_kafka_find_number (cluster, "message.timeout.ms",
                              weir_kafka_find_number (cluster, "delivery.timeout.ms",
                                                      cluster->timeout / G_TIME_SPAN_MILLISECOND));

  return milliseconds > 0 ? milliseconds * G_TIME_SPAN_MILLISECOND : G_MAXINT64;
}

static void
note_delivery (rd_kafka_t *handle, const rd_kafka_message_t *message, void *opaque)
{
  WeirKafkaProducer *producer = ((WeirKafkaClient *) opaque)->owner;
  g_autofree char *what = NULL;

  producer->n_delivered += message->err == RD_KAFKA_RESP_ERR_NO_ERROR;
  if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR || message->err == RD_KAFKA_RESP_ERR__PURGE_QUEUE
      || message->err == RD_KAFKA_RESP_ERR__PURGE_INFLIGHT || producer->refusal != NULL)
    return;
  what = g_strdup_printf ("could not write to %s/%d", rd_kafka_topic_name (message->rkt),
                          message->partition);
  weir_kafka_fail (producer->client, message->err, what, &producer->refusal);
}

static void
topic_free (gpointer data)
{
  rd_kafka_topic_destroy (((Topic *) data)->handle);
  g_free (data);
}

WeirKafkaProducer *
weir_kafka_producer_new (WeirContext *context, WeirKafkaLedger *ledger, GError **error)
{
  const WeirKafkaTargetConfig *config = weir_context_get_config (context);
  g_autoptr (WeirArena) arena = weir_arena_new ();
  rd_kafka_conf_t *settings = weir_kafka_configure (
      context, &config->cluster, weir_kafka_list_producer_properties (context, arena), error);
  g_autoptr (WeirKafkaProducer) producer = g_new (WeirKafkaProducer, 1);
  if (settings != NULL)
    rd_kafka_conf_set_dr_msg_cb (settings, note_delivery);
  *producer = (WeirKafkaProducer){
    .context = context,
    .ledger = ledger,
    .client = weir_kafka_client_new (context, &config->cluster, RD_KAFKA_PRODUCER, settings, error),
    .topics = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, topic_free),
    .timeout = choose_timeout (&config->cluster),
  };
  if (producer->client == NULL)
    return NULL;
  producer->client->owner = producer;
  return weir_kafka_reach (producer->client, error) ? g_steal_pointer (&producer) : NULL;
}

void
weir_kafka_producer_free (WeirKafkaProducer *producer)
{
  g_hash_table_unref (producer->topics);
  g_clear_pointer (&producer->client, weir_kafka_client_free);
  g_clear_error (&producer->refusal);
  g_free (producer);
}

gboolean
weir_kafka_producer_has_topic (WeirKafkaProducer *producer, const char *topic, gboolean *has,
                               GError **error)
{
  g_autoptr (rd_kafka_metadata_t) cluster = weir_kafka_describe (producer->client, NULL, error);

  *has = FALSE;
  for (int i = 0; cluster != NULL && i < cluster->topic_cnt; i++)
    *has |= strcmp (cluster->topics[i].topic, topic) == 0;
  return cluster != NULL;
}

static gboolean
count_partitions (WeirKafkaProducer *producer, Topic *topic, GError **error)
{
  const char *name = rd_kafka_topic_name (topic->handle);
  gint64 deadline = g_get_monotonic_time () + CREATION_PATIENCE;
  g_autofree char *what = g_strdup_printf ("could not look up topic \"%s\"", name);
  rd_kafka_resp_err_t code;

  do
    {
      g_autoptr (rd_kafka_metadata_t) cluster =
          weir_kafka_describe (producer->client, topic->handle, error);

      if (cluster == NULL)
        return FALSE;
      code = cluster->topic_cnt == 1 ? cluster->topics[0].err
                                     : RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
      topic->n_partitions =
          code == RD_KAFKA_RESP_ERR_NO_ERROR ? cluster->topics[0].partition_cnt : 0;
      if (topic->n_partitions > 0)
        return TRUE;
      if (code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED)
        break;
      if (!weir_context_wait (producer->context, -1, 0, WEIR_TICK_INTERVAL, NULL, error))
        return FALSE;
    }
  while (g_get_monotonic_time () < deadline);

  if (code != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
    return weir_kafka_fail (producer->client, code, what, error);
  weir_fail (error, WEIR_ERROR_FATAL, "there is no topic \"%s\"", name);
  return weir_hint (error, "Create it. These brokers do not do so on first use.");
}

static Topic *
find_topic (WeirKafkaProducer *producer, const char *name, GError **error)
{
  Topic *topic = g_hash_table_lookup (producer->topics, name);
  rd_kafka_topic_t *handle;

  if (topic != NULL)
    return topic;
  handle = rd_kafka_topic_new (producer->client->handle, name, NULL);
  if (handle == NULL)
    {
      weir_fail (error, WEIR_ERROR_FATAL, "librdkafka refuses topic \"%s\": %s", name,
                 rd_kafka_err2str (rd_kafka_last_error ()));
      return NULL;
    }
  topic = g_new (Topic, 1);
  topic->handle = handle;
  g_hash_table_insert (producer->topics, g_strdup (name), topic);
  return count_partitions (producer, topic, error)
                 && weir_kafka_ledger_spread (producer->ledger, name, topic->n_partitions,
                                              &topic->n_used, error)
             ? topic
             : NULL;
}

/* A fatal error comes before the report that says which message caused it. */
static gboolean
serve (WeirKafkaProducer *producer, int patience, GError **error)
{
  g_autoptr (GError) failure = NULL;
  gint64 now;

  if (!weir_kafka_client_serve (producer->client, patience, &failure) && producer->refusal == NULL)
    rd_kafka_flush (producer->client->handle, TICK_MILLISECONDS);
  if (producer->refusal != NULL || failure != NULL)
    {
      g_propagate_error (error,
                         g_error_copy (producer->refusal != NULL ? producer->refusal : failure));
      return FALSE;
    }

  now = g_get_monotonic_time ();
  if (producer->n_delivered == producer->n_sent)
    producer->waiting_since = 0;
  else if (producer->waiting_since == 0 || producer->n_delivered != producer->n_noted)
    producer->waiting_since = now;
  producer->n_noted = producer->n_delivered;
  if (producer->waiting_since != 0 && now - producer->waiting_since > producer->timeout)
    return weir_kafka_fail (producer->client, RD_KAFKA_RESP_ERR__TIMED_OUT,
                            "the brokers took no message within the timeout", error);
  return weir_context_wait (producer->context, -1, 0, 0, NULL, error);
}

gboolean
weir_kafka_producer_attend (WeirKafkaProducer *producer, gboolean flush, GError **error)
{
  do
    {
      if (flush)
        rd_kafka_flush (producer->client->handle, TICK_MILLISECONDS);
      if (!serve (producer, 0, error))
        return FALSE;
    }
  while (flush && producer->n_delivered < producer->n_sent);
  return TRUE;
}

static void
add_header (rd_kafka_headers_t *headers, WeirKafkaHeader header)
{
  if (header.name != NULL && header.value.data != NULL)
    rd_kafka_header_add (headers, header.name, -1, header.value.data,
                         (ssize_t) header.value.length);
}

static rd_kafka_resp_err_t
enqueue (WeirKafkaProducer *producer, const Topic *topic, gint32 partition,
         const WeirKafkaOutgoing *message, WeirSpan stamp)
{
  rd_kafka_headers_t *headers = rd_kafka_headers_new (message->n_headers + 2);
  rd_kafka_resp_err_t code;

  for (guint i = 0; i < message->n_headers; i++)
    add_header (headers, message->headers[i]);
  add_header (headers, message->other_key);
  add_header (headers, (WeirKafkaHeader){ WEIR_KAFKA_STAMP_HEADER, stamp });
  code = rd_kafka_producev (producer->client->handle, RD_KAFKA_V_RKT (topic->handle),
                            RD_KAFKA_V_PARTITION (partition),
                            RD_KAFKA_V_MSGFLAGS (RD_KAFKA_MSG_F_COPY),
                            RD_KAFKA_V_KEY (message->key.data, message->key.length),
                            RD_KAFKA_V_VALUE ((void *) message->value.data, message->value.length),
                            RD_KAFKA_V_HEADERS (headers), RD_KAFKA_V_END);
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR)
    rd_kafka_headers_destroy (headers);
  return code;
}

gboolean
weir_kafka_producer_send (WeirKafkaProducer *producer, const WeirKafkaOutgoing *message,
                          WeirSpan stamp, GError **error)
{
  const Topic *topic = find_topic (producer, message->topic, error);
  gint64 partition = message->partition;
  rd_kafka_resp_err_t code;

  if (topic == NULL)
    return FALSE;
  if (partition >= topic->n_partitions)
    return weir_fail_record (error, "no_partition",
                             "topic \"%s\" has no partition %" G_GINT64_FORMAT, message->topic,
                             partition);

  /* As the Java client does. */
  if (partition < 0)
    partition = rd_kafka_msg_partitioner_murmur2 (
        topic->handle, message->hashed.data, message->hashed.length, topic->n_used, NULL, NULL);
  while ((code = enqueue (producer, topic, (gint32) partition, message, stamp))
             == RD_KAFKA_RESP_ERR__QUEUE_FULL
         && producer->n_delivered < producer->n_sent)
    if (!serve (producer, TICK_MILLISECONDS, error))
      return FALSE;

  producer->n_sent += code == RD_KAFKA_RESP_ERR_NO_ERROR;
  return code == RD_KAFKA_RESP_ERR_NO_ERROR
         || (serve (producer, 0, error)
             && weir_kafka_fail (producer->client, code, "could not send a message", error));
}
