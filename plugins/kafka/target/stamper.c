/* Numbers each table's records within a transaction, so that a message has the same ordinal in a
 * later run even if that leaves out other tables. */
#include "target.h"

typedef struct
{
  guint64 hash;
  guint64 transaction; /* The one in which it has had @n_records. */
  guint64 n_records;
} Tally;

struct WeirKafkaStamper
{
  WeirKafkaStamp stamp;
  gboolean has_stable_positions, is_stamped;
  GString *partition, *position, *hex, *text;
  guint64 n_transactions;
  GHashTable *by_hash, *by_table; /* Tally */
};

WeirKafkaStamper *
weir_kafka_stamper_new (const WeirKafkaLedger *ledger)
{
  WeirKafkaStamper *stamper = g_new (WeirKafkaStamper, 1);

  *stamper = (WeirKafkaStamper){
    .stamp = { .producer = ledger->producer, .run = ledger->run },
    .has_stable_positions = weir_context_has_stable_positions (ledger->context),
    .partition = g_string_new (NULL),
    .position = g_string_new (NULL),
    .hex = g_string_new (NULL),
    .text = g_string_new (NULL),
    .by_hash = g_hash_table_new_full (g_int64_hash, g_int64_equal, g_free, NULL),
    .by_table = g_hash_table_new (NULL, NULL),
  };
  return stamper;
}

void
weir_kafka_stamper_free (WeirKafkaStamper *stamper)
{
  g_string_free (stamper->partition, TRUE);
  g_string_free (stamper->position, TRUE);
  g_string_free (stamper->hex, TRUE);
  g_string_free (stamper->text, TRUE);
  g_hash_table_unref (stamper->by_table);
  g_hash_table_unref (stamper->by_hash);
  g_free (stamper);
}

static WeirSpan
span_of (const GString *text)
{
  return (WeirSpan){ text->str, text->len };
}

/* One table may have several descriptors in a transaction. */
static Tally *
find_tally (WeirKafkaStamper *stamper, const WeirTable *table, gboolean is_for_notices)
{
  Tally *tally = is_for_notices ? NULL : g_hash_table_lookup (stamper->by_table, table);
  Tally wanted = { 0 };

  if (tally != NULL)
    return tally;
  wanted.hash = (guint32) (weir_kafka_hash_table (table) + is_for_notices);
  tally = g_hash_table_lookup (stamper->by_hash, &wanted);
  if (tally == NULL)
    {
      tally = g_memdup2 (&wanted, sizeof wanted);
      g_hash_table_add (stamper->by_hash, tally);
    }
  if (!is_for_notices)
    g_hash_table_insert (stamper->by_table, (gpointer) table, tally);
  return tally;
}

static gboolean
enter (WeirKafkaStamper *stamper, const WeirTransaction *transaction, WeirArena *arena)
{
  if (weir_span_compare (transaction->position, span_of (stamper->position)) == 0
      && strcmp (transaction->partition, stamper->partition->str) == 0)
    return FALSE;
  g_string_assign (stamper->partition, transaction->partition);
  g_string_append_len (g_string_truncate (stamper->position, 0), transaction->position.data,
                       (gssize) transaction->position.length);
  g_string_assign (stamper->hex, weir_position_format (transaction->position, arena));
  stamper->n_transactions++;
  return TRUE;
}

gboolean
weir_kafka_stamper_advance (WeirKafkaStamper *stamper, const WeirRecord *record, WeirArena *arena)
{
  const WeirTransaction *transaction = weir_record_get_transaction (record);
  WeirKafkaStamp *stamp = &stamper->stamp;
  gboolean is_first;
  Tally *tally;

  /* With no position, no later run would send a record again. */
  stamper->is_stamped = transaction->partition != NULL;
  if (!stamper->is_stamped)
    return TRUE;
  is_first = enter (stamper, transaction, arena);

  /* A copy that is taken again has other rows at the same position. */
  stamp->partition = (WeirSpan){ 0 };
  stamp->is_in_copy = weir_record_is_in_copy (record);
  if (!stamper->has_stable_positions || stamp->is_in_copy)
    return is_first;

  /* An origin may describe a table in one run and not in the next. */
  tally = find_tally (stamper, weir_record_get_source_table (record),
                      weir_record_get_event (record) == WEIR_EVENT_TABLE);
  if (tally->transaction != stamper->n_transactions)
    *tally = (Tally){ tally->hash, stamper->n_transactions };
  stamp->table = tally->hash;
  stamp->ordinal = WEIR_KAFKA_MAX_MESSAGES * tally->n_records++;
  stamp->position = span_of (stamper->hex);
  stamp->partition = span_of (stamper->partition);
  return is_first;
}

WeirSpan
weir_kafka_stamper_stamp (WeirKafkaStamper *stamper, gboolean is_echo)
{
  if (!stamper->is_stamped)
    return (WeirSpan){ 0 };
  stamper->stamp.number++;
  stamper->stamp.ordinal++;
  stamper->stamp.is_echo = is_echo;
  weir_kafka_stamp_append (g_string_truncate (stamper->text, 0), &stamper->stamp);
  return span_of (stamper->text);
}
