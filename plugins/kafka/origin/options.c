/* The origin's options, and the clients that they make. */
#include "origin.h"

#define SURVEY_PROPERTY "topic.metadata.refresh.interval.ms"
#define SURVEY_MILLISECONDS 30000

/* Before this release, librdkafka rests for a second whenever its queue is full. */
#define VERSION_WITH_BACKOFF 0x02020000

const WeirOption weir_kafka_origin_options[] = {
  { .type = WEIR_OPTION_GROUP,
    .offset = G_STRUCT_OFFSET (WeirKafkaOriginConfig, cluster),
    .members = weir_kafka_cluster_options },
  { .name = "topics",
    .type = WEIR_OPTION_STRING,
    .flags = WEIR_OPTION_REQUIRED | WEIR_OPTION_LIST | WEIR_OPTION_NOT_EMPTY,
    .offset = G_STRUCT_OFFSET (WeirKafkaOriginConfig, topics),
    .summary = "Names, globs such as `shop.*`, or regular expressions, which start with `^`." },
  { .name = "group",
    .type = WEIR_OPTION_STRING,
    .offset = G_STRUCT_OFFSET (WeirKafkaOriginConfig, group),
    .summary = "The consumer group. By default `weir-` and the pipeline's name." },
  { .name = "partitions",
    .type = WEIR_OPTION_CHOICE,
    .default_value = "shared",
    .offset = G_STRUCT_OFFSET (WeirKafkaOriginConfig, partitions),
    .choices = (const char *const[]){ "shared", "all", NULL },
    .summary = "`shared` joins the group, which divides the partitions among its workers. `all` "
               "reads every one without joining, so it starts at once; it commits offsets too." },
  { .name = "start_at",
    .type = WEIR_OPTION_CHOICE,
    .default_value = "earliest",
    .offset = G_STRUCT_OFFSET (WeirKafkaOriginConfig, start_at),
    .choices = (const char *const[]){ "earliest", "latest", NULL },
    .summary = "Where to start in a partition that has no position yet." },
  { .type = WEIR_OPTION_GROUP,
    .offset = G_STRUCT_OFFSET (WeirKafkaOriginConfig, codec),
    .members = weir_kafka_read_options },
  { .type = WEIR_OPTION_GROUP,
    .offset = G_STRUCT_OFFSET (WeirKafkaOriginConfig, spelling),
    .members = weir_spelling_options },
  { .name = "table",
    .type = WEIR_OPTION_STRING,
    .offset = G_STRUCT_OFFSET (WeirKafkaOriginConfig, table),
    .summary = "The table of records that name none. By default their topic." },
  { .name = "key",
    .type = WEIR_OPTION_STRING,
    .flags = WEIR_OPTION_LIST,
    .offset = G_STRUCT_OFFSET (WeirKafkaOriginConfig, key),
    .summary = "The key fields of records that name none." },
  { 0 },
};

char *
weir_kafka_name_group (WeirContext *context)
{
  const WeirKafkaOriginConfig *config = weir_context_get_config (context);
  const char *named = weir_kafka_find_property (&config->cluster, "group.id");

  if (named == NULL)
    named = config->group;
  return named != NULL ? g_strdup (named)
                       : g_strconcat ("weir-", weir_context_get_pipeline_name (context), NULL);
}

gboolean
weir_kafka_starts_at_latest (const WeirKafkaOriginConfig *config)
{
  const char *reset = weir_kafka_find_property (&config->cluster, "auto.offset.reset");

  if (reset == NULL)
    return config->start_at == WEIR_KAFKA_START_LATEST;
  return g_strv_contains ((const char *const[]){ "latest", "largest", "end", NULL }, reset);
}

gint64
weir_kafka_get_survey_interval (const WeirKafkaOriginConfig *config)
{
  return weir_kafka_find_number (&config->cluster, SURVEY_PROPERTY, SURVEY_MILLISECONDS)
         * G_TIME_SPAN_MILLISECOND;
}

static const WeirKafkaProperty *
list_properties (WeirContext *context, WeirArena *arena)
{
  const WeirKafkaOriginConfig *config = weir_context_get_config (context);
  gint64 share = (gint64) MIN (weir_context_get_memory_limit (context) / 8, G_MAXINT32 / 2);
  gint64 largest = (gint64) weir_kafka_get_max_message_size (&config->cluster);
  g_autofree char *group = weir_kafka_name_group (context);

  /* A fetch is counted before it is unpacked, which can make it many times as large. */
  const WeirKafkaProperty properties[] = {
    { "group.id", weir_arena_strdup (arena, group) },
    { "session.timeout.ms", "10000" },
    { "partition.assignment.strategy", "roundrobin" },
    { SURVEY_PROPERTY, G_STRINGIFY (SURVEY_MILLISECONDS) },
    { "fetch.wait.max.ms", "100" },
    { "fetch.max.bytes", weir_arena_printf (arena, "%" G_GINT64_FORMAT, MAX (share / 8, largest)) },
    { "queued.max.messages.kbytes",
      weir_arena_printf (arena, "%" G_GINT64_FORMAT, MAX (share / 1024, 1)) },
    { "fetch.queue.backoff.ms", rd_kafka_version () >= VERSION_WITH_BACKOFF ? "5" : NULL },
    { "check.crcs", "true" },
    { "enable.auto.commit", "false", "weir commits an offset once its message is durable." },
    { "enable.auto.offset.store", "false", WEIR_KAFKA_READ_BY_WEIR },
    { "enable.partition.eof", "true", WEIR_KAFKA_READ_BY_WEIR },
    { "auto.offset.reset", "error", WEIR_KAFKA_READ_BY_WEIR },
    { 0 },
  };

  return (const WeirKafkaProperty *) weir_arena_copy (arena, properties, sizeof properties);
}

rd_kafka_conf_t *
weir_kafka_configure_consumer (WeirContext *context, GError **error)
{
  const WeirKafkaOriginConfig *config = weir_context_get_config (context);
  g_autoptr (WeirArena) arena = weir_arena_new ();

  return weir_kafka_configure (context, &config->cluster, list_properties (context, arena), error);
}

WeirKafkaClient *
weir_kafka_connect_reader (WeirContext *context, GError **error)
{
  const WeirKafkaOriginConfig *config = weir_context_get_config (context);

  return weir_kafka_client_new (context, &config->cluster, RD_KAFKA_CONSUMER,
                                weir_kafka_configure_consumer (context, error), error);
}

#if RD_KAFKA_VERSION >= 0x02000000
/* Returns: (transfer full) */
static char *
copy_setting (rd_kafka_t *handle, const char *name)
{
  size_t size = 0;
  char *value;

  rd_kafka_conf_get (rd_kafka_conf (handle), name, NULL, &size);
  value = g_malloc0 (size + 1);
  rd_kafka_conf_get (rd_kafka_conf (handle), name, value, &size);
  return value;
}
#endif

/* To set the credentials, to what they are, is the one call that wakes every broker's thread and
 * sends nothing. */
void
weir_kafka_wake_reader (WeirKafkaClient *reader)
{
#if RD_KAFKA_VERSION >= 0x02000000
  g_autofree char *username = NULL, *password = NULL;

  if (rd_kafka_version () >= VERSION_WITH_BACKOFF)
    return;
  username = copy_setting (reader->handle, "sasl.username");
  password = copy_setting (reader->handle, "sasl.password");
  rd_kafka_error_destroy (rd_kafka_sasl_set_credentials (reader->handle, username, password));
#endif
}

static void
check_connection (WeirContext *context)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GError) lack = NULL;
  g_autoptr (WeirKafkaClient) client = weir_kafka_connect_reader (context, &error);
  g_autoptr (WeirKafkaList) partitions =
      client != NULL ? weir_kafka_list_partitions (client, &lack, &error) : NULL;

  if (partitions == NULL)
    weir_context_report (context, "brokers", error);
  else if (lack != NULL)
    weir_context_report (context, "topics", lack);
}

void
weir_kafka_check_origin (WeirContext *context)
{
  const WeirKafkaOriginConfig *config = weir_context_get_config (context);
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autoptr (GError) spelling_error = NULL;
  g_autoptr (GError) error = NULL;

  weir_kafka_check_codec (context, &config->codec, FALSE);
  if (weir_spelling_get (&config->spelling, &spelling_error) == NULL)
    weir_context_report (context, "date_format", spelling_error);
  weir_context_set_default_table (
      context,
      weir_table_intern (&(WeirTable){ .key = (const char *const *) config->key->pdata,
                                       .n_key = config->key->len,
                                       .spelling = weir_spelling_get (&config->spelling, NULL) }));
  if (config->partitions == WEIR_KAFKA_PARTITIONS_SHARED && !weir_context_is_trial (context))
    weir_context_share_partitions (context, (const char *const[]){ NULL });
  if (weir_context_is_offline (context))
    return;
  if (!weir_kafka_check_topics (config, &error))
    weir_context_report (context, "topics", error);
  if (weir_kafka_check_cluster (context, &config->cluster, list_properties (context, arena))
      && error == NULL && weir_context_may_connect (context))
    check_connection (context);
}
