#include "snapshot.h"

#include "cursor.h"
#include "records.h"

/* With nothing read in between. */
#define MAX_RENEWALS 3

struct WeirMongodbSnapshot
{
  WeirMongodbSource *source;
  WeirMongodbCopy *copy;
  guint64 number;
  guint64 *time, covers;
  gboolean has_begun;
  WeirMongodbCursor *cursor;
  GByteArray *last_id; /* Of the last document that was handed on; see weir_mongodb_get_id(). */
  guint n_renewals;
  gint64 n_rows;
};

/* With no query, `count` answers from the collection's metadata. */
static gint64
estimate_rows (WeirMongodbSource *source, const WeirTable *table)
{
  g_autoptr (bson_t) command = BCON_NEW ("count", BCON_UTF8 (table->name));
  g_autoptr (GError) ignored = NULL;
  /* The copy meets whatever this fails on, and says it better. */
  g_autoptr (GBytes) reply = weir_mongodb_source_run (source, table->schema, command, &ignored);
  bson_t view;

  return reply != NULL
             ? weir_bson_get_integer (weir_mongodb_view (weir_mongodb_get_span (reply), &view), "n")
             : 0;
}

void
weir_mongodb_snapshot_plan_all (const WeirMongodbLedger *ledger)
{
  for (guint i = 0; i < ledger->copies->len; i++)
    {
      const WeirMongodbCopy *copy = ledger->copies->pdata[i];

      if (weir_mongodb_ledger_plan_copy (ledger, copy) != 0)
        weir_context_plan_copy (
            ledger->source->context, copy->table->schema, copy->table->name,
            ledger->source->is_lost ? 0 : estimate_rows (ledger->source, copy->table));
    }
}

WeirMongodbSnapshot *
weir_mongodb_snapshot_new (WeirMongodbLedger *ledger, WeirMongodbCopy *copy, guint64 *time)
{
  WeirMongodbSnapshot *snapshot = g_new (WeirMongodbSnapshot, 1);

  *snapshot = (WeirMongodbSnapshot){ .source = ledger->source,
                                     .copy = copy,
                                     .number = weir_mongodb_ledger_plan_copy (ledger, copy),
                                     .time = time,
                                     .last_id = g_byte_array_new () };
  return snapshot;
}

void
weir_mongodb_snapshot_free (WeirMongodbSnapshot *snapshot)
{
  g_clear_pointer (&snapshot->cursor, weir_mongodb_cursor_close);
  g_byte_array_unref (snapshot->last_id);
  g_free (snapshot);
}

/* Unlike $gte, a bound on the index goes on to the values of other types. */
static void
append_bound (bson_t *command, const GByteArray *id)
{
  g_autoptr (GByteArray) bytes = g_byte_array_new ();
  guint32 length = GUINT32_TO_LE (sizeof length + id->len + 1);
  bson_t bound;

  g_byte_array_append (bytes, (const guint8 *) &length, sizeof length);
  g_byte_array_append (bytes, id->data, id->len);
  g_byte_array_append (bytes, (const guint8 *) "", 1);
  BSON_APPEND_DOCUMENT (
      command, "min",
      weir_mongodb_view ((WeirSpan){ (const char *) bytes->data, bytes->len }, &bound));
}

static gboolean
open_cursor (WeirMongodbSnapshot *snapshot, GError **error)
{
  const WeirTable *table = snapshot->copy->table;
  const WeirContext *context = snapshot->source->context;
  guint limit = weir_context_wants_rows (context, table->schema, table->name)
                    ? weir_context_get_sample_size (context)
                    : 1;
  g_autoptr (bson_t) command =
      BCON_NEW ("find", BCON_UTF8 (table->name), "sort", "{", WEIR_MONGODB_ID, BCON_INT32 (1), "}",
                "hint", "{", WEIR_MONGODB_ID, BCON_INT32 (1), "}", "limit", BCON_INT64 (limit));

  if (*snapshot->time != 0)
    weir_mongodb_read_at (command, *snapshot->time);
  if (snapshot->last_id->len > 0)
    append_bound (command, snapshot->last_id);
  else
    snapshot->covers = *snapshot->time;
  snapshot->cursor = weir_mongodb_cursor_open (snapshot->source, table->schema, command, error);
  return snapshot->cursor != NULL;
}

static gboolean
next_document (WeirMongodbSnapshot *snapshot, WeirSpan *document, GError **error)
{
  WeirMongodbSource *source = snapshot->source;

  while ((snapshot->cursor == NULL && !open_cursor (snapshot, error))
         || !weir_mongodb_cursor_next (snapshot->cursor, document, error))
    {
      if ((!weir_mongodb_was_too_old (source) && source->refusal != WEIR_MONGODB_CURSOR_NOT_FOUND)
          || ++snapshot->n_renewals > MAX_RENEWALS)
        return FALSE;
      g_clear_error (error);
      g_clear_pointer (&snapshot->cursor, weir_mongodb_cursor_close);
      if (!weir_mongodb_source_get_time (source, snapshot->time, error))
        return FALSE;
    }
  return TRUE;
}

/* What an earlier copy and its changes left in the targets is out of date. */
static gboolean
truncates (const WeirMongodbSnapshot *snapshot)
{
  return snapshot->number > 1 || snapshot->copy->is_requested || snapshot->copy->is_stale;
}

static void
finish (WeirMongodbSnapshot *snapshot, WeirBatch *batch)
{
  WeirMongodbCopy *copy = snapshot->copy;

  /* Otherwise some destination has an older copy, or the remains of one. */
  copy->skips_to = truncates (snapshot) && snapshot->number > copy->number ? snapshot->covers : 0;
  weir_batch_end (batch);
  weir_mongodb_copy_mark (copy, batch, snapshot->number, snapshot->covers);
}

gboolean
weir_mongodb_snapshot_read (WeirMongodbSnapshot *snapshot, WeirBatch *batch, gboolean *is_done,
                            GError **error)
{
  const WeirTable *table = snapshot->copy->table;
  GByteArray *last_id = snapshot->last_id;

  weir_mongodb_begin_copy (snapshot->source, batch, table, snapshot->number);
  if (!snapshot->has_begun && snapshot->copy->is_listed)
    weir_mongodb_add_event (batch, table, WEIR_EVENT_TABLE);
  if (!snapshot->has_begun && truncates (snapshot))
    weir_mongodb_add_event (batch, table, WEIR_EVENT_TRUNCATE);
  snapshot->has_begun = TRUE;

  for (*is_done = FALSE; !*is_done && !weir_batch_is_full (batch);)
    {
      WeirSpan document, id;

      if (!next_document (snapshot, &document, error))
        {
          g_prefix_error (error, "could not copy collection \"%s.%s\": ", table->schema,
                          table->name);
          return FALSE;
        }
      id = weir_mongodb_get_id (document);
      *is_done = document.length == 0;

      /* A cursor that takes over starts with the last document again. */
      if (*is_done
          || weir_span_compare (id, (WeirSpan){ (const char *) last_id->data, last_id->len }) == 0)
        continue;
      g_byte_array_append (g_byte_array_set_size (last_id, 0), (const guint8 *) id.data,
                           (guint) id.length);
      snapshot->n_renewals = 0;
      snapshot->n_rows++;
      if (!weir_mongodb_add_copy (snapshot->source, batch, table, document, *snapshot->time, error))
        return FALSE;
    }
  weir_context_advance_copy (snapshot->source->context, table->schema, table->name,
                             snapshot->n_rows, *is_done);
  if (*is_done)
    finish (snapshot, batch);
  return TRUE;
}
