/* The offsets that the group keeps. They are the marks of destinations that store none with their
 * data, and what monitoring sees. Each has the mark's state after "weir " as its metadata. */
#include "origin.h"

#define OWN_PREFIX "weir "
#define WAS_RESET OWN_PREFIX "reset"

/* Brokers refuse more than 4096 bytes by default. */
#define MAX_METADATA 4000

#define COMMIT_INTERVAL G_TIME_SPAN_SECOND
#define LAST_COMMIT_PATIENCE (2 * G_TIME_SPAN_SECOND)

static rd_kafka_resp_err_t
find_first_error (const WeirKafkaList *list, rd_kafka_resp_err_t code)
{
  for (int i = 0; code == RD_KAFKA_RESP_ERR_NO_ERROR && i < list->cnt; i++)
    code = list->elems[i].err;
  return code;
}

static rd_kafka_resp_err_t
ask_for_commits (rd_kafka_t *handle, gpointer list, int patience)
{
  return find_first_error (list, rd_kafka_committed (handle, list, patience));
}

static char *
copy_metadata (const rd_kafka_topic_partition_t *item)
{
  return g_strndup (item->metadata != NULL ? item->metadata : "", item->metadata_size);
}

/* Leaves a negative offset where there is none. */
static gboolean
fetch_commits (WeirKafkaClient *client, WeirKafkaList *list, GError **error)
{
  if (list->cnt > 0
      && !weir_kafka_ask (client, "could not read the group's offsets", ask_for_commits, list,
                          error))
    return FALSE;
  for (int i = 0; i < list->cnt; i++)
    {
      g_autofree char *metadata = copy_metadata (&list->elems[i]);

      if (strcmp (metadata, WAS_RESET) == 0)
        list->elems[i].offset = RD_KAFKA_OFFSET_INVALID;
    }
  return TRUE;
}

gboolean
weir_kafka_load_commits (WeirKafkaOrigin *origin, GError **error)
{
  g_autoptr (WeirKafkaList) list = rd_kafka_topic_partition_list_new (0);

  for (guint i = 0; i < origin->partitions->len; i++)
    {
      const WeirKafkaPartition *partition = origin->partitions->pdata[i];

      rd_kafka_topic_partition_list_add (list, partition->topic, partition->number);
    }
  if (!fetch_commits (origin->reader, list, error))
    return FALSE;

  for (int i = 0; i < list->cnt; i++)
    {
      const rd_kafka_topic_partition_t *item = &list->elems[i];
      WeirKafkaPartition *partition = g_hash_table_lookup (
          origin->by_name, weir_kafka_name_partition (item->topic, item->partition));
      g_autofree char *metadata = copy_metadata (item);
      guint64 position;

      if (item->offset < 0)
        continue;
      partition->committed = item->offset;
      partition->was_committed_by_weir = g_str_has_prefix (metadata, OWN_PREFIX);
      weir_context_add_shared_mark (
          origin->context,
          &(WeirMark){ .partition = partition->name,
                       .position = weir_kafka_write_offset (item->offset, &position),
                       .state = partition->was_committed_by_weir ? metadata + strlen (OWN_PREFIX)
                                                                 : NULL });
    }
  return TRUE;
}

/* The list frees it with free(). */
static void
set_metadata (rd_kafka_topic_partition_t *item, const char *text)
{
  item->metadata = strdup (text);
  item->metadata_size = item->metadata != NULL ? strlen (text) : 0;
}

static void
note_commit (rd_kafka_t *handle, rd_kafka_resp_err_t code, WeirKafkaList *list, void *opaque)
{
  WeirKafkaClient *client = opaque;

  client->n_commits--;
  client->commit_error = find_first_error (list, code);
}

static void
start_commit (WeirKafkaClient *client, const WeirKafkaList *list)
{
  g_autoptr (rd_kafka_queue_t) queue = rd_kafka_queue_get_main (client->handle);

  client->commit_error = rd_kafka_commit_queue (client->handle, list, queue, note_commit, client);
  client->n_commits += client->commit_error == RD_KAFKA_RESP_ERR_NO_ERROR;
}

static WeirKafkaList *
list_durable (const WeirKafkaOrigin *origin)
{
  WeirKafkaList *list = rd_kafka_topic_partition_list_new (0);

  for (guint i = 0; i < origin->partitions->len; i++)
    {
      const WeirKafkaPartition *partition = origin->partitions->pdata[i];
      const WeirMark *mark = weir_checkpoint_lookup (origin->durable, partition->name);
      g_autofree char *metadata = NULL;
      rd_kafka_topic_partition_t *item;

      if (mark == NULL)
        continue;
      metadata = g_strconcat (OWN_PREFIX, mark->state, NULL);
      item = rd_kafka_topic_partition_list_add (list, partition->topic, partition->number);
      item->offset = weir_kafka_read_offset (mark->position);
      set_metadata (item, strlen (metadata) <= MAX_METADATA ? metadata : OWN_PREFIX);
    }
  return list;
}

/* A failed commit loses nothing, so it is only tried again. */
static void
heed_failure (WeirKafkaOrigin *origin, WeirKafkaClient *client)
{
  rd_kafka_resp_err_t code = client->commit_error;

  client->commit_error = RD_KAFKA_RESP_ERR_NO_ERROR;
  origin->has_news |= code != RD_KAFKA_RESP_ERR_NO_ERROR && origin->partitions->len > 0;
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR || origin->has_warned_of_commit
      || (origin->member != NULL && !weir_kafka_member_is_settled (origin->member))
      || code == RD_KAFKA_RESP_ERR_REBALANCE_IN_PROGRESS)
    return;
  origin->has_warned_of_commit = TRUE;
  weir_context_log (origin->context, WEIR_LOG_WARNING, "could not commit the group's offsets: %s",
                    rd_kafka_err2str (code));
}

void
weir_kafka_commit (WeirKafkaOrigin *origin, gboolean is_last)
{
  WeirKafkaClient *client =
      origin->member != NULL ? weir_kafka_member_get_client (origin->member) : origin->reader;
  gint64 now = g_get_monotonic_time ();

  heed_failure (origin, client);
  if (origin->has_news && (is_last || (now >= origin->next_commit && client->n_commits == 0)))
    {
      g_autoptr (WeirKafkaList) list = list_durable (origin);

      if (list->cnt > 0)
        start_commit (client, list);
      origin->has_news = FALSE;
      origin->next_commit = now + COMMIT_INTERVAL;
    }
  while (is_last && client->n_commits > 0 && g_get_monotonic_time () < now + LAST_COMMIT_PATIENCE)
    weir_kafka_client_serve (client, 20, NULL);
  if (is_last && origin->member != NULL && client->commit_error != RD_KAFKA_RESP_ERR_NO_ERROR)
    weir_context_log (
        origin->context, WEIR_LOG_WARNING,
        "the group refused the last offsets (%s), so a destination other than SQL may "
        "get some messages again",
        rd_kafka_err2str (client->commit_error));
  heed_failure (origin, client);
}

/* Connects, and lists every partition with the group's offset. */
static WeirKafkaList *
list_commits (WeirKafkaOrigin *origin, WeirContext *context, GError **error)
{
  g_autoptr (WeirKafkaList) list = NULL;

  origin->reader = weir_kafka_connect_reader (context, error);
  if (origin->reader != NULL)
    list = weir_kafka_list_partitions (origin->reader, NULL, error);
  return list != NULL && fetch_commits (origin->reader, list, error) ? g_steal_pointer (&list)
                                                                     : NULL;
}

static rd_kafka_resp_err_t
await_commit (rd_kafka_t *handle, gpointer data, int patience)
{
  const WeirKafkaClient *client = data;

  if (client->n_commits > 0)
    rd_kafka_poll (handle, patience);
  return client->n_commits > 0 ? RD_KAFKA_RESP_ERR__TIMED_OUT : client->commit_error;
}

/* Not every broker can delete offsets, so they are replaced with one that stands for none. */
gboolean
weir_kafka_reset_group (WeirContext *context, GError **error)
{
  WeirKafkaOrigin *origin = weir_context_get_state (context);
  g_autoptr (WeirKafkaList) found = list_commits (origin, context, error);
  g_autoptr (WeirKafkaList) list = rd_kafka_topic_partition_list_new (0);

  for (int i = 0; found != NULL && i < found->cnt; i++)
    if (found->elems[i].offset >= 0)
      {
        rd_kafka_topic_partition_t *item = rd_kafka_topic_partition_list_add (
            list, found->elems[i].topic, found->elems[i].partition);

        item->offset = 0;
        set_metadata (item, WAS_RESET);
      }
  if (list->cnt == 0)
    return found != NULL;

  start_commit (origin->reader, list);
  if (weir_kafka_ask (origin->reader, "could not reset the group's offsets", await_commit,
                      origin->reader, error))
    return TRUE;
  return weir_error_get_hint (*error) == NULL
         && weir_hint (error,
                       "Stop the group's workers first, and wait for their sessions to end.");
}

gboolean
weir_kafka_measure_lag (WeirContext *context, WeirLag *lag, GError **error)
{
  WeirKafkaOrigin *origin = weir_context_get_state (context);
  g_autoptr (WeirKafkaList) list = list_commits (origin, context, error);
  gint64 behind = 0;

  if (list == NULL)
    return FALSE;
  for (int i = 0; i < list->cnt; i++)
    {
      const rd_kafka_topic_partition_t *item = &list->elems[i];
      gint64 low, high;

      if (!weir_kafka_find_ends (origin->reader, item->topic, item->partition, &low, &high, error))
        return FALSE;
      behind += MAX (high - MAX (low, item->offset), 0);
    }
  lag->messages_behind = behind;
  return TRUE;
}
