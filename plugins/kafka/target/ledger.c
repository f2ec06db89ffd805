/* The saved state. Its first line is "1 PRODUCER RUN WAS_RESET ". The others are "1 COUNT SCHEME
 * VERSION TOPIC", and "2 NAME SOURCE " with hashes of a table's name and of the source table that
 * is sent under it. */
#include "target.h"

#include <xxhash.h>

#define VERSION 1

enum
{
  LINE_SPREAD = 1,
  LINE_FEED,
};

/* In place of a source. */
enum
{
  FED_BY_SEVERAL,
  FED_BY_NAMESAKE,
};

typedef struct
{
  guint64 name, source;
  const WeirTable *last_source;
} Feed;

guint64
weir_kafka_hash_table (const WeirTable *table)
{
  g_autofree char *name = weir_table_describe (table);

  return XXH3_64bits (name, strlen (name));
}

static Feed *
add_feed (WeirKafkaLedger *ledger, Feed feed)
{
  Feed *kept = g_memdup2 (&feed, sizeof feed);

  g_hash_table_add (ledger->feeds, kept);
  return kept;
}

static gboolean
parse_line (WeirKafkaLedger *ledger, const char *text)
{
  WeirSpan line = { text, strlen (text) };
  guint64 kind, first, second, third;

  if (!weir_kafka_take_number (&line, &kind) || !weir_kafka_take_number (&line, &first)
      || !weir_kafka_take_number (&line, &second))
    return FALSE;
  if (kind == LINE_SPREAD && first > 0 && weir_kafka_take_number (&line, &third))
    g_hash_table_insert (
        ledger->spreads, g_strdup (line.data),
        g_memdup2 (&(WeirKafkaSpread){ first, second, third }, sizeof (WeirKafkaSpread)));
  else if (kind == LINE_FEED)
    add_feed (ledger, (Feed){ first, second });
  else
    return FALSE;
  return TRUE;
}

static gboolean
parse (WeirKafkaLedger *ledger, const char *text)
{
  g_auto (GStrv) lines = g_strsplit (text, "\n", -1);
  WeirSpan head = { text, strcspn (text, "\n") };
  guint64 version, was_reset;

  if (!weir_kafka_take_number (&head, &version) || version != VERSION
      || !weir_kafka_take_number (&head, &ledger->producer)
      || !weir_kafka_take_number (&head, &ledger->run)
      || !weir_kafka_take_number (&head, &was_reset))
    return FALSE;
  ledger->was_reset = was_reset != 0;
  for (char **line = lines + 1; *line != NULL; line++)
    if (!parse_line (ledger, *line))
      return FALSE;
  return TRUE;
}

static guint64
draw_producer (void)
{
  return (guint64) g_random_int () << 32 | g_random_int ();
}

static gboolean
load (WeirKafkaLedger *ledger, WeirContext *context)
{
  const char *saved = weir_context_get_saved_state (context);

  *ledger = (WeirKafkaLedger){
    .context = context,
    .producer = draw_producer (),
    .spreads = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free),
    .feeds = g_hash_table_new_full (g_int64_hash, g_int64_equal, g_free, NULL),
    .by_table = g_hash_table_new (NULL, NULL),
    .has_news = TRUE,
  };
  return saved == NULL || parse (ledger, saved);
}

void
weir_kafka_ledger_store (WeirKafkaLedger *ledger)
{
  g_autoptr (GString) text = NULL;
  GHashTableIter each;
  gpointer key, value;

  if (!ledger->has_news)
    return;
  text = g_string_new (NULL);
  weir_kafka_append_number (text, VERSION);
  weir_kafka_append_number (text, ledger->producer);
  weir_kafka_append_number (text, ledger->run);
  weir_kafka_append_number (text, ledger->was_reset);
  for (g_hash_table_iter_init (&each, ledger->spreads);
       g_hash_table_iter_next (&each, &key, &value);)
    {
      weir_kafka_append_number (g_string_append_c (text, '\n'), LINE_SPREAD);
      weir_kafka_append_number (text, ((const WeirKafkaSpread *) value)->count);
      weir_kafka_append_number (text, ((const WeirKafkaSpread *) value)->scheme);
      weir_kafka_append_number (text, ((const WeirKafkaSpread *) value)->version);
      g_string_append (text, key);
    }
  for (g_hash_table_iter_init (&each, ledger->feeds); g_hash_table_iter_next (&each, &key, NULL);)
    {
      weir_kafka_append_number (g_string_append_c (text, '\n'), LINE_FEED);
      weir_kafka_append_number (text, ((const Feed *) key)->name);
      weir_kafka_append_number (text, ((const Feed *) key)->source);
    }
  weir_context_set_saved_state (ledger->context, text->str);
  ledger->has_news = FALSE;
}

gboolean
weir_kafka_ledger_open (WeirKafkaLedger *ledger, WeirContext *context, GError **error)
{
  if (!load (ledger, context))
    {
      weir_fail (error, WEIR_ERROR_FATAL, "cannot read what an earlier run stored for this stage");
      return weir_hint (error, "Use the weir that stored it, or start over with `weir reset`.");
    }

  /* From the clock, so that it rises even after the state was restored from a backup. */
  ledger->run = MAX (ledger->run + 1, (guint64) g_get_real_time () / G_TIME_SPAN_MILLISECOND);
  weir_kafka_ledger_store (ledger);
  return TRUE;
}

void
weir_kafka_ledger_clear (WeirKafkaLedger *ledger)
{
  g_clear_pointer (&ledger->spreads, g_hash_table_unref);
  g_clear_pointer (&ledger->feeds, g_hash_table_unref);
  g_clear_pointer (&ledger->by_table, g_hash_table_unref);
}

/* Positions start again, so it is another producer. The topics still have the old messages. */
gboolean
weir_kafka_ledger_reset (WeirContext *context, GError **error)
{
  WeirKafkaLedger ledger;

  load (&ledger, context);
  ledger.producer = draw_producer ();
  ledger.was_reset = g_hash_table_size (ledger.spreads) > 0;
  g_hash_table_remove_all (ledger.feeds);
  weir_kafka_ledger_store (&ledger);
  weir_kafka_ledger_clear (&ledger);
  return TRUE;
}

/* It is durable before any message that depends on it is sent. */
gboolean
weir_kafka_ledger_spread (WeirKafkaLedger *ledger, const char *topic, gint32 n_partitions,
                          gint32 *count, GError **error)
{
  const WeirKafkaSpread *earlier = g_hash_table_lookup (ledger->spreads, topic);
  WeirKafkaSpread spread;

  if (!weir_kafka_choose_spread (ledger->context, topic, n_partitions, earlier, &spread, error))
    return FALSE;
  *count = (gint32) spread.count;
  if (earlier != NULL && memcmp (earlier, &spread, sizeof spread) == 0)
    return TRUE;
  g_hash_table_insert (ledger->spreads, g_strdup (topic), g_memdup2 (&spread, sizeof spread));
  ledger->has_news = TRUE;
  weir_kafka_ledger_store (ledger);
  return weir_context_save_notes (ledger->context, NULL, 0, error);
}

gboolean
weir_kafka_ledger_note_feed (WeirKafkaLedger *ledger, const WeirRecord *record)
{
  const WeirTable *table = weir_record_get_table (record);
  const WeirTable *source = weir_record_get_source_table (record);
  Feed *known = g_hash_table_lookup (ledger->by_table, table);
  Feed seen;

  if (known != NULL && (known->last_source == source || known->source == FED_BY_SEVERAL))
    return known->source == FED_BY_SEVERAL;

  seen = (Feed){ weir_kafka_hash_table (table), weir_kafka_hash_table (source) };
  if (seen.source == seen.name)
    seen.source = FED_BY_NAMESAKE;
  known = g_hash_table_lookup (ledger->feeds, &seen);
  ledger->has_news |= known == NULL || known->source != seen.source;
  if (known == NULL)
    known = add_feed (ledger, seen);
  if (known->source != seen.source)
    known->source = FED_BY_SEVERAL;
  known->last_source = source;
  g_hash_table_insert (ledger->by_table, (gpointer) table, known);
  return known->source == FED_BY_SEVERAL;
}
