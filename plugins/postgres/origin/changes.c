#include "changes.h"

#include "attributes.h"
#include "definitions.h"
#include "describe.h"
#include "signature.h"

/* Counted with g_rc_box_acquire(), as partitions share it. */
typedef struct
{
  WeirPgLayout layout;
  WeirPgCopy *copy;
  gboolean is_passed_on;
  GSList *missing; /* Copies of this table that do not get its changes, being under other names. */
  guint64 log_end; /* The catalog was read after the transactions before this. */
} Relation;

static void
relation_clear (gpointer data)
{
  Relation *relation = data;

  g_free (relation->layout.places);
  g_slist_free (relation->missing);
}

static void
relation_release (gpointer relation)
{
  g_rc_box_release_full (relation, relation_clear);
}

void
weir_pg_changes_init (WeirPgChanges *changes, const WeirPgSource *source, WeirPgLedger *ledger)
{
  GHashTableIter copies;

  *changes = (WeirPgChanges){
    source,
    ledger,
    .relations = g_hash_table_new_full (NULL, NULL, NULL, relation_release),
    .names = g_hash_table_new_full (NULL, NULL, NULL, g_free),
    .siblings = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, relation_release),
    .copies = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) g_slist_free),
    .definitions = g_hash_table_new (NULL, NULL)
  };
  g_hash_table_iter_init (&copies, ledger->copies);
  for (gpointer copy; g_hash_table_iter_next (&copies, NULL, &copy);)
    {
      gpointer oid = GUINT_TO_POINTER (((WeirPgCopy *) copy)->oid), others = NULL;

      g_hash_table_steal_extended (changes->copies, oid, NULL, &others);
      g_hash_table_insert (changes->copies, oid, g_slist_prepend (others, copy));
    }
}

void
weir_pg_changes_clear (WeirPgChanges *changes)
{
  g_clear_pointer (&changes->relations, g_hash_table_unref);
  g_clear_pointer (&changes->names, g_hash_table_unref);
  g_clear_pointer (&changes->siblings, g_hash_table_unref);
  g_clear_pointer (&changes->copies, g_hash_table_unref);
  g_clear_pointer (&changes->definitions, g_hash_table_unref);
}

void
weir_pg_changes_begin (WeirPgChanges *changes, guint64 log_end)
{
  g_hash_table_remove_all (changes->names);
  changes->backlog_end = log_end;
}

static void
begin_piece (const WeirPgChanges *changes, WeirBatch *batch)
{
  WeirTransaction *transaction = weir_pg_begin (batch, WEIR_PG_LOG_PARTITION, changes->commit_lsn);

  transaction->time = changes->commit_time;
  transaction->id = changes->xid;
  transaction->attributes = &weir_pg_log_attributes;
}

void
weir_pg_changes_resume (WeirPgChanges *changes, WeirBatch *batch)
{
  changes->needs_mark = FALSE;
  if (changes->has_records)
    begin_piece (changes, batch);
}

static void
add_record (WeirPgChanges *changes, WeirBatch *batch, WeirRecord *record)
{
  if (!changes->has_records)
    begin_piece (changes, batch);
  changes->has_records = TRUE;
  weir_batch_add (batch, record);
}

static gboolean
takes_copies (const WeirPgChanges *changes)
{
  return changes->source->config->capture.snapshot != WEIR_SNAPSHOT_NEVER;
}

/* They are read once for all of a table's partitions, and again only for a new one. */
static gboolean
add_definitions (WeirPgChanges *changes, guint32 oid, WeirPgLayout *layout, GError **error)
{
  const char *known = g_hash_table_lookup (changes->definitions, GUINT_TO_POINTER (oid));
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autofree char *json = NULL;
  WeirPgDefinitions found;

  if (known == NULL
      && !weir_pg_read_definitions (changes->source->catalog,
                                    weir_pg_spell_number (layout->root).text, NULL, &json, error))
    return FALSE;
  layout->table = weir_pg_note_definitions (layout->table, known != NULL ? known : json);

  found = weir_pg_parse_definitions (json, arena);
  for (guint i = 0; i < found.n_partitions; i++)
    g_hash_table_insert (changes->definitions,
                         GUINT_TO_POINTER (g_ascii_strtoull (found.partitions[i].oid, NULL, 10)),
                         (gpointer) layout->table->definitions);
  return TRUE;
}

/* A table's changes are dropped until it has a copy, which is read later and so has them. Copies
 * are made only between streams, so this holds for as long as the stream does. */
static gboolean
describe_relation (WeirPgChanges *changes, const WeirPgRelation *sent, const WeirPgRoot *root,
                   Relation *relation, GError **error)
{
  const WeirTable *table;

  if (!weir_pg_describe (changes->source, changes->source->catalog, sent, root, &relation->layout,
                         error))
    return FALSE;

  relation->log_end = root->log_end;
  table = relation->layout.table;
  relation->copy = weir_pg_ledger_get_copy (changes->ledger, table->copy_partition);
  relation->layout.table = weir_pg_note_retired (table, relation->copy->retired);
  relation->is_passed_on =
      weir_selection_has (&changes->source->config->capture.selection, table->schema, table->name)
      && (relation->copy->number > 0 || !takes_copies (changes));

  for (const GSList *each = g_hash_table_lookup (changes->copies, GUINT_TO_POINTER (root->oid));
       each != NULL; each = each->next)
    if (each->data != relation->copy || !relation->is_passed_on)
      relation->missing = g_slist_prepend (relation->missing, each->data);

  if (relation->is_passed_on && relation->layout.may_have_definitions
      && !add_definitions (changes, sent->oid, &relation->layout, error))
    return FALSE;

  /* A target would refuse or misplace rows of a new layout. Starting again looks at it first. */
  return !relation->is_passed_on || !relation->copy->is_reviewed
         || weir_pg_check_signature (changes->source, relation->copy->signature, table, error);
}

/* All that a description depends on, besides the catalog. Returns: (transfer full) */
static char *
name_description (const WeirPgRelation *sent, const WeirPgRoot *root)
{
  GString *name = g_string_new (NULL);

  g_string_printf (name, "%u %zu %s %zu %s %d", root->oid, strlen (root->schema), root->schema,
                   strlen (root->name), root->name, sent->has_full_identity);
  for (const WeirPgColumn *column = sent->columns; column < sent->columns + sent->n_columns;
       column++)
    g_string_append_printf (name, " %u %d %d %zu %s", column->type, column->modifier,
                            column->is_identity, strlen (column->name), column->name);
  return g_string_free (name, FALSE);
}

/* Each of a backlog's queries tells of its tables anew. The catalog has been read since all of the
 * backlog's transactions, so it has nothing to add. */
static gboolean
is_repeated (WeirPgChanges *changes, const WeirPgRelation *sent)
{
  gpointer oid = GUINT_TO_POINTER (sent->oid);
  g_autofree char *name = NULL;

  if (changes->commit_lsn >= changes->backlog_end)
    return FALSE;
  name = name_description (sent, &(WeirPgRoot){ sent->oid, sent->schema, sent->name });
  if (g_strcmp0 (g_hash_table_lookup (changes->names, oid), name) == 0)
    return TRUE;
  g_hash_table_insert (changes->names, oid, g_steal_pointer (&name));
  return FALSE;
}

/* Describing a partition takes a look at all the others. So one description serves all that are
 * alike, in the transactions that came before it. */
static gboolean
take_relation (WeirPgChanges *changes, const WeirPgRelation *sent, GError **error)
{
  g_autofree char *siblings = NULL;
  Relation *relation = NULL;
  WeirPgRoot root;

  if (!weir_pg_find_root (changes->source, sent, &root, error))
    return FALSE;
  if (root.oid != sent->oid)
    {
      siblings = name_description (sent, &root);
      relation = g_hash_table_lookup (changes->siblings, siblings);
    }
  if (relation != NULL && changes->commit_lsn < relation->log_end)
    {
      g_hash_table_insert (changes->relations, GUINT_TO_POINTER (sent->oid),
                           g_rc_box_acquire (relation));
      return TRUE;
    }

  relation = g_rc_box_new0 (Relation);
  g_hash_table_insert (changes->relations, GUINT_TO_POINTER (sent->oid), relation);
  if (siblings != NULL)
    g_hash_table_insert (changes->siblings, g_steal_pointer (&siblings),
                         g_rc_box_acquire (relation));
  return describe_relation (changes, sent, &root, relation, error);
}

static Relation *
find_changed_relation (WeirPgChanges *changes, guint32 oid, GError **error)
{
  Relation *relation = g_hash_table_lookup (changes->relations, GUINT_TO_POINTER (oid));

  if (relation == NULL || !changes->is_in_transaction)
    {
      weir_fail (error, WEIR_ERROR_FATAL, "the server sent a change of relation %u out of turn",
                 oid);
      return NULL;
    }
  for (const GSList *each = relation->missing; each != NULL; each = each->next)
    weir_pg_ledger_miss_change (changes->ledger, each->data, changes->commit_lsn);
  return relation;
}

/* For a change that no record can tell of. @what goes on with "of table ...". */
static gboolean
copy_instead (WeirPgChanges *changes, const Relation *relation, const char *what, GError **error)
{
  g_autofree char *name = weir_table_describe (relation->layout.table);

  if (!weir_pg_ledger_miss_change (changes->ledger, relation->copy, changes->commit_lsn))
    return TRUE;
  if (!takes_copies (changes))
    {
      weir_fail (error, WEIR_ERROR_FATAL, "cannot follow %s of table \"%s\" without a snapshot",
                 what, name);
      return weir_hint (error, WEIR_COPY_HINT, name);
    }
  weir_context_log (changes->source->context, WEIR_LOG_INFO, "%s of table \"%s\" takes a copy",
                    what, name);
  changes->needs_copy = TRUE;
  return TRUE;
}

static gboolean
is_whole (const WeirMap *row)
{
  for (gsize i = 0; i < row->count; i++)
    if (row->values[i].type == WEIR_TYPE_ABSENT)
      return FALSE;
  return TRUE;
}

static gboolean
take_change (WeirPgChanges *changes, const WeirPgMessage *message, WeirBatch *batch, GError **error)
{
  const Relation *relation = find_changed_relation (changes, message->change.oid, error);
  WeirRecord *record;

  if (relation == NULL || !relation->is_passed_on)
    return relation != NULL;

  record = weir_pg_decode_change (message, relation->layout.table, relation->layout.places,
                                  weir_batch_get_arena (batch), error);
  if (record == NULL)
    return FALSE;

  /* A row filter makes an insert of an update, which lacks the large values that it left alone. */
  if (message->kind == WEIR_PG_INSERT && !is_whole (weir_record_get_row (record)))
    return copy_instead (changes, relation, "an unsent large value in a row that enters the filter",
                         error);

  /* The stream says nothing when a type is altered. */
  if (relation->layout.table->definitions != NULL
      && changes->commit_lsn >= changes->source->opened_at)
    weir_record_set_flags (record, weir_record_get_flags (record) | WEIR_RECORD_RECENT);
  add_record (changes, batch, record);
  return TRUE;
}

static gboolean
take_truncate (WeirPgChanges *changes, const WeirPgMessage *message, WeirBatch *batch,
               GError **error)
{
  g_autoptr (GPtrArray) firsts = g_ptr_array_new ();
  g_autoptr (GHashTable) counts = g_hash_table_new (NULL, NULL);

  for (guint i = 0; i < message->truncate.count; i++)
    {
      Relation *relation = find_changed_relation (changes, message->truncate.oids[i], error);
      guint count;

      if (relation == NULL)
        return FALSE;
      count = GPOINTER_TO_UINT (g_hash_table_lookup (counts, relation->copy));
      g_hash_table_insert (counts, relation->copy, GUINT_TO_POINTER (count + 1));
      if (count == 0 && relation->is_passed_on)
        g_ptr_array_add (firsts, relation);
    }

  for (guint i = 0; i < firsts->len; i++)
    {
      const Relation *relation = firsts->pdata[i];
      WeirRecord *record;

      if (GPOINTER_TO_UINT (g_hash_table_lookup (counts, relation->copy))
          < relation->layout.n_partitions)
        {
          if (!copy_instead (changes, relation, "the truncation of a partition", error))
            return FALSE;
          continue;
        }
      record = weir_record_new_event (weir_batch_get_arena (batch), relation->layout.table,
                                      WEIR_EVENT_TRUNCATE);
      weir_record_set_flags (record, WEIR_RECORD_FROM_LOG);
      add_record (changes, batch, record);
    }
  return TRUE;
}

static void
take_commit (WeirPgChanges *changes, guint64 end_lsn, WeirBatch *batch)
{
  if (changes->has_records)
    weir_batch_end (batch);
  changes->needs_mark |= changes->has_records;
  changes->is_in_transaction = changes->has_records = FALSE;
  changes->ledger->point = MAX (changes->ledger->point, end_lsn);
  changes->ledger->witness.commit_lsn = changes->commit_lsn;
  changes->ledger->witness.commit_time = changes->commit_time;
}

gboolean
weir_pg_changes_take (WeirPgChanges *changes, const WeirPgMessage *message, WeirBatch *batch,
                      GError **error)
{
  switch (message->kind)
    {
    case WEIR_PG_KEEPALIVE:
      if (!changes->is_in_transaction)
        changes->ledger->point = MAX (changes->ledger->point, message->keepalive.lsn);
      break;
    case WEIR_PG_BEGIN:
      changes->is_in_transaction = TRUE;
      changes->commit_lsn = message->begin.commit_lsn;
      changes->commit_time = message->begin.time;
      changes->xid = message->begin.xid;
      break;
    case WEIR_PG_COMMIT:
      take_commit (changes, message->commit.end_lsn, batch);
      break;
    case WEIR_PG_RELATION:
      return is_repeated (changes, &message->relation)
             || take_relation (changes, &message->relation, error);
    case WEIR_PG_INSERT:
    case WEIR_PG_UPDATE:
    case WEIR_PG_DELETE:
      return take_change (changes, message, batch, error);
    case WEIR_PG_TRUNCATE:
      return take_truncate (changes, message, batch, error);
    case WEIR_PG_ORIGIN:
    case WEIR_PG_TYPE:
      break;
    }
  return TRUE;
}

gboolean
weir_pg_changes_have_reached (const WeirPgChanges *changes, guint64 end)
{
  return !changes->is_in_transaction && (changes->ledger->point >= end || changes->needs_copy);
}
