/* Keeps each row's changes in one partition, however its key is spelt and from run to run. */
#include "target.h"

#include <xxhash.h>

/* To fold too much only puts some more rows together. */
static void
append_folded (GString *out, WeirSpan text)
{
  g_autofree char *parted = NULL, *folded = NULL;
  gsize n_plain = 0;

  while (n_plain < text.length && (guchar) text.data[n_plain] < 0x80)
    n_plain++;
  if (n_plain == text.length)
    {
      for (gsize i = 0; i < text.length; i++)
        if (g_ascii_isalnum (text.data[i]))
          g_string_append_c (out, g_ascii_tolower (text.data[i]));
      return;
    }

  parted = g_utf8_normalize (text.data, (gssize) text.length, G_NORMALIZE_ALL);
  folded = g_utf8_casefold (parted != NULL ? parted : "", -1);
  for (const char *p = folded; *p != '\0'; p = g_utf8_next_char (p))
    if (g_unichar_isalnum (g_utf8_get_char (p)))
      g_string_append_unichar (out, g_utf8_get_char (p));
}

WeirSpan
weir_kafka_fold_key (const WeirRecord *record, WeirArena *arena, GString *out)
{
  const WeirTable *table = weir_record_get_table (record);

  g_string_truncate (out, 0);
  for (guint i = 0; i < table->n_key; i++)
    {
      const WeirValue *value = weir_map_lookup (weir_record_get_row (record), table->key[i]);
      double number;

      /* Adding 0 makes one of the two zeros. */
      if (value != NULL && weir_type_is_number (value->type)
          && weir_value_get_double (value, &number))
        g_string_append_len (out, (const char *) &(double){ number + 0.0 }, sizeof number);
      else if (value != NULL)
        append_folded (out, weir_value_get_text (value, arena));
    }
  return (WeirSpan){ weir_arena_copy (arena, out->str, out->len), out->len };
}

static guint64
hash_scheme (const WeirKafkaTargetConfig *config)
{
  const WeirExpression *chooser = config->partition != NULL                   ? config->partition
                                  : config->partition_by == WEIR_KAFKA_BY_KEY ? config->key
                                                                              : NULL;
  const char *text = chooser != NULL ? weir_expression_get_text (chooser) : "";

  return XXH3_64bits_withSeed (text, strlen (text),
                               config->partition != NULL ? G_MAXUINT : config->partition_by);
}

/* A row's new changes could otherwise get ahead of its old ones, which are in another partition. */
gboolean
weir_kafka_choose_spread (WeirContext *context, const char *topic, gint32 n_partitions,
                          const WeirKafkaSpread *earlier, WeirKafkaSpread *spread, GError **error)
{
  const WeirKafkaTargetConfig *config = weir_context_get_config (context);
  gboolean is_renewed =
      earlier == NULL || (guint64) config->partitioning_version != earlier->version;

  *spread = (WeirKafkaSpread){ (guint64) config->partition_count, hash_scheme (config),
                               (guint64) config->partitioning_version };
  if (spread->count == 0)
    spread->count =
        is_renewed ? (guint64) n_partitions : MIN (earlier->count, (guint64) n_partitions);
  if (spread->count > (guint64) n_partitions)
    {
      weir_fail (error, WEIR_ERROR_FATAL, "topic \"%s\" has only %d partitions", topic,
                 n_partitions);
      return weir_hint (error, "Add some, or lower \"partition_count\".");
    }
  if (!is_renewed && (spread->scheme != earlier->scheme || spread->count != earlier->count))
    {
      weir_fail (error, WEIR_ERROR_FATAL,
                 "the messages in topic \"%s\" were spread over its partitions in another way",
                 topic);
      return weir_hint (
          error,
          "Let its readers catch up, and then set \"partitioning_version: %" G_GUINT64_FORMAT "\".",
          spread->version + 1);
    }
  if (config->partition_count == 0 && config->partition == NULL
      && spread->count < (guint64) n_partitions)
    weir_context_log (
        context, WEIR_LOG_WARNING,
        "topic \"%s\" has %d partitions, but weir keeps to the first %d, for the sake "
        "of order; to use all, stop it, let the readers catch up, and raise "
        "\"partitioning_version\"",
        topic, n_partitions, (int) spread->count);
  return TRUE;
}
