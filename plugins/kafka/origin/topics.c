/* Which topics the origin reads. Patterns are POSIX's, as librdkafka's subscriptions are. */
#include "origin.h"

#include <regex.h>

static gboolean
is_pattern (const char *item)
{
  return *item == '^' || strpbrk (item, "*?") != NULL;
}

/* A glob leaves out the brokers' own topics, which start with two underscores, unless it starts
 * with one itself. Returns: (transfer full) */
static char *
spell_regex (const char *item)
{
  GString *regex;

  if (*item == '^')
    return g_strdup (item);
  regex = g_string_new ("^");
  if (*item == '*')
    {
      g_string_append (regex, "(_?[^_].*|_?)");
      item++;
    }
  for (; *item != '\0'; item++)
    if (strchr ("*?.", *item) != NULL)
      g_string_append (regex, *item == '*' ? ".*" : *item == '?' ? "." : "\\.");
    else
      g_string_append_c (regex, *item);
  return g_string_free (g_string_append_c (regex, '$'), FALSE);
}

static gboolean
compile (const char *item, regex_t *compiled, GError **error)
{
  g_autofree char *regex = spell_regex (item);
  int code = regcomp (compiled, regex, REG_EXTENDED | REG_NOSUB);
  char problem[256];

  if (code == 0)
    return TRUE;
  regerror (code, compiled, problem, sizeof problem);
  return weir_fail (error, WEIR_ERROR_INVALID, "\"%s\" is no regular expression: %s", item,
                    problem);
}

gboolean
weir_kafka_check_topics (const WeirKafkaOriginConfig *config, GError **error)
{
  for (guint i = 0; i < config->topics->len; i++)
    {
      const char *item = config->topics->pdata[i];
      g_autofree char *example = g_strdelimit (g_strdup (item), "*?", 'x');
      regex_t compiled;

      if (*item != '^' && !weir_kafka_check_topic_name (example, NULL))
        return weir_kafka_check_topic_name (item, error);
      if (!compile (item, &compiled, error))
        return FALSE;
      regfree (&compiled);
    }
  return TRUE;
}

WeirKafkaList *
weir_kafka_list_subscription (const WeirKafkaOriginConfig *config)
{
  WeirKafkaList *list = rd_kafka_topic_partition_list_new ((int) config->topics->len);

  for (guint i = 0; i < config->topics->len; i++)
    {
      const char *item = config->topics->pdata[i];
      g_autofree char *regex = is_pattern (item) ? spell_regex (item) : NULL;

      if (rd_kafka_topic_partition_list_find (list, regex != NULL ? regex : item,
                                              RD_KAFKA_PARTITION_UA)
          == NULL)
        rd_kafka_topic_partition_list_add (list, regex != NULL ? regex : item,
                                           RD_KAFKA_PARTITION_UA);
    }
  return list;
}

static void
tell_lack (const char *item, const rd_kafka_metadata_t *cluster, GError **lack)
{
  g_autoptr (GPtrArray) names = g_ptr_array_new ();
  const char *meant;

  for (int i = 0; i < cluster->topic_cnt; i++)
    g_ptr_array_add (names, cluster->topics[i].topic);
  meant = weir_suggest (item, names);
  weir_fail (lack, WEIR_ERROR_FATAL, "%s \"%s\"",
             is_pattern (item) ? "no topic matches" : "there is no topic", item);
  if (meant != NULL)
    weir_hint (lack, "Did you mean \"%s\"?", meant);
  else
    weir_hint (lack, "Create it, or grant this user Describe on it.");
}

/* Returns whether it matches any topic. */
static gboolean
add_matches (const regex_t *compiled, const rd_kafka_metadata_t *cluster, GHashTable *added,
             WeirKafkaList *list)
{
  gboolean has_match = FALSE;

  for (int i = 0; i < cluster->topic_cnt; i++)
    {
      const rd_kafka_metadata_topic_t *topic = &cluster->topics[i];

      if (topic->partition_cnt == 0 || regexec (compiled, topic->topic, 0, NULL, 0) != 0)
        continue;
      has_match = TRUE;
      if (g_hash_table_add (added, topic->topic))
        rd_kafka_topic_partition_list_add_range (list, topic->topic, 0, topic->partition_cnt - 1);
    }
  return has_match;
}

WeirKafkaList *
weir_kafka_list_partitions (WeirKafkaClient *client, GError **lack, GError **error)
{
  const WeirKafkaOriginConfig *config = weir_context_get_config (client->context);
  g_autoptr (rd_kafka_metadata_t) cluster = weir_kafka_describe (client, NULL, error);
  g_autoptr (WeirKafkaList) list = rd_kafka_topic_partition_list_new (0);
  g_autoptr (GHashTable) added = g_hash_table_new (NULL, NULL);
  const char *missing = NULL;

  if (cluster == NULL)
    return NULL;
  for (guint i = 0; i < config->topics->len; i++)
    {
      const char *item = config->topics->pdata[i];
      regex_t compiled;

      if (!compile (item, &compiled, error))
        return NULL;
      if (!add_matches (&compiled, cluster, added, list) && !is_pattern (item))
        missing = item;
      regfree (&compiled);
    }
  if (missing != NULL || list->cnt == 0)
    tell_lack (missing != NULL ? missing : config->topics->pdata[0], cluster, lack);
  return g_steal_pointer (&list);
}
