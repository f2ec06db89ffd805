/* The processor sql_tee: the applier, with a commit after each batch. It can hold no lock from one
 * batch to the next, as a destination might wait for that lock and hold back the next batch. */
#include "applier-private.h"
#include "processors.h"
#include "receipts.h"

#define PRUNE_INTERVAL G_TIME_SPAN_SECOND

typedef struct
{
  WeirSqlConfig sql; /* First, where the applier looks. */
  GPtrArray *generated_columns;
} TeeConfig;

typedef struct
{
  WeirSqlApplier *applier; /* Likewise. NULL in a preview. */
  WeirSqlReturning returning;
  WeirSqlReceipts *receipts; /* NULL in a trial. */
  WeirSqlFields fields;
  gint64 next_prune;
} Tee;

static const WeirOption tee_options[] = {
  { .type = WEIR_OPTION_GROUP, .members = weir_sql_table_options },
  { .name = "generated_columns",
    .type = WEIR_OPTION_STRING,
    .flags = WEIR_OPTION_MAP,
    .offset = G_STRUCT_OFFSET (TeeConfig, generated_columns),
    .summary = "Columns to read back from each row, and the fields to put them in, each a name or "
               "a path." },
  { 0 },
};

static void
tee_check (WeirContext *context)
{
  const TeeConfig *config = weir_context_get_config (context);

  weir_sql_check_tables (context);
  weir_sql_fields_check (context, config->generated_columns, "generated_columns");
}

static gboolean
tee_open (WeirContext *context, GError **error)
{
  const TeeConfig *config = weir_context_get_config (context);
  g_autoptr (WeirCheckpoint) unused = weir_checkpoint_new ();
  Tee *tee = weir_context_get_state (context);

  weir_sql_returning_init (&tee->returning, config->generated_columns);
  weir_sql_fields_init (&tee->fields);
  for (guint i = 0; i < config->generated_columns->len; i++)
    g_ptr_array_add (
        tee->fields.paths,
        weir_field_path_parse_name (
            ((const WeirOptionEntry *) config->generated_columns->pdata[i])->value, NULL));
  if (weir_context_is_trial (context) && !weir_context_is_offline (context))
    return TRUE;

  if (!weir_sql_open (context, 0, error) || !weir_sql_recover (context, unused, error))
    return FALSE;
  tee->applier->returning = &tee->returning;
  if (weir_context_is_trial (context))
    return TRUE;
  tee->receipts = weir_sql_receipts_open (tee->applier, error);
  return tee->receipts != NULL;
}

static void
tee_close (WeirContext *context)
{
  Tee *tee = weir_context_get_state (context);
  g_autoptr (GError) ignored = NULL; /* The next run prunes what is left. */

  if (tee->receipts != NULL && !tee->applier->session->is_in_transaction)
    weir_sql_receipts_prune (tee->receipts, &ignored);
  g_clear_pointer (&tee->receipts, weir_sql_receipts_free);
  weir_sql_close (context);
  weir_sql_returning_clear (&tee->returning);
  weir_sql_fields_clear (&tee->fields);
}

static gboolean
tee_tick (WeirContext *context, GError **error)
{
  Tee *tee = weir_context_get_state (context);

  if (tee->receipts == NULL || g_get_monotonic_time () < tee->next_prune)
    return TRUE;
  tee->next_prune = g_get_monotonic_time () + PRUNE_INTERVAL;
  return weir_sql_receipts_prune (tee->receipts, error);
}

/* Writes those of the @resolved that have no receipt. Some may be NULL. */
static gboolean
write_new (WeirContext *context, const WeirRecord *const *resolved, guint count, GError **error)
{
  Tee *tee = weir_context_get_state (context);
  g_autofree const WeirRecord **records = g_new (const WeirRecord *, count);
  g_autofree const char **digests = g_new0 (const char *, count);
  g_autoptr (WeirCheckpoint) nothing = weir_checkpoint_new ();
  guint n_new = 0;

  for (guint i = 0; i < count; i++)
    {
      gboolean was_written = FALSE;

      if (resolved[i] != NULL && tee->receipts != NULL
          && !weir_sql_receipts_find (tee->receipts, resolved[i], &digests[n_new], &was_written,
                                      error))
        return FALSE;
      if (resolved[i] != NULL && !was_written)
        records[n_new++] = resolved[i];
    }
  return n_new == 0
         || (weir_sql_write_records (tee->applier, records, n_new, error)
             && (tee->receipts == NULL
                 || weir_sql_receipts_add (tee->receipts, records, digests, n_new, error))
             && weir_sql_store_and_commit (context, nothing, error));
}

static gboolean
describe (Tee *tee, WeirRecord *record, const WeirRecord *resolved, GError **error)
{
  const WeirTable *table = weir_record_get_table (record);
  g_autofree WeirType *types = NULL;

  if (!g_hash_table_contains (tee->fields.tables, table))
    {
      types = g_new0 (WeirType, tee->fields.paths->len);
      if (tee->applier != NULL
          && !weir_sql_returning_describe (tee->applier, resolved != NULL ? resolved : record,
                                           types, error))
        return FALSE;
    }
  weir_record_set_table (record, weir_sql_fields_describe (&tee->fields, table, types));
  return TRUE;
}

/* A preview has no values to give, and shows nulls. */
static const WeirValue *
make_nulls (const Tee *tee, WeirArena *arena)
{
  WeirValue *nulls = weir_arena_alloc (arena, tee->fields.paths->len * sizeof *nulls);

  for (guint i = 0; i < tee->fields.paths->len; i++)
    nulls[i] = weir_value_null ();
  return nulls;
}

static gboolean
set_fields (Tee *tee, WeirRecord *record, const WeirRecord *resolved, WeirArena *arena,
            GError **error)
{
  const WeirSqlOutcome *outcome = weir_sql_returning_get (&tee->returning, resolved);
  const WeirMap *row, *old = weir_record_get_old (record);
  const WeirValue *values = weir_record_get_operation (resolved) == WEIR_OPERATION_DELETE
                                ? outcome->before
                                : outcome->after;

  row = weir_sql_fields_set (&tee->fields, weir_record_get_row (record),
                             tee->applier != NULL ? values : make_nulls (tee, arena), arena, error);
  if (row == NULL)
    return FALSE;
  weir_record_set_row (record, row);
  if (old != NULL)
    {
      row = weir_sql_fields_set (&tee->fields, old, outcome->before, arena, NULL);
      weir_record_set_old (record, row != NULL ? row : old);
    }
  return TRUE;
}

static gboolean
pass_on (WeirContext *context, const WeirRecord *record, const WeirRecord *resolved,
         WeirArena *arena, GError **error)
{
  Tee *tee = weir_context_get_state (context);
  const WeirSqlOutcome *outcome =
      g_hash_table_lookup (tee->returning.outcomes, resolved != NULL ? resolved : record);
  g_autoptr (GError) cause = NULL;
  WeirRecord *copy;

  if (outcome != NULL && outcome->refusal != NULL)
    return weir_context_reject (context, resolved != NULL ? resolved : record, outcome->refusal,
                                error);
  if (tee->fields.paths->len > 0)
    {
      record = copy = weir_record_copy (arena, record);
      if (!describe (tee, copy, resolved, error))
        return FALSE;
      if (resolved != NULL && weir_record_get_event (record) == WEIR_EVENT_NONE
          && !set_fields (tee, copy, resolved, arena, &cause))
        return weir_context_reject (context, resolved, cause, error);
    }
  weir_context_emit (context, WEIR_DEFAULT_LANE, record);
  return TRUE;
}

static gboolean
tee_process (WeirContext *context, const WeirBatch *batch, GError **error)
{
  Tee *tee = weir_context_get_state (context);
  const WeirRecord *const *records = weir_batch_get_records (batch);
  guint count = weir_batch_get_count (batch);
  WeirArena *arena = weir_batch_get_arena (batch);
  g_autofree const WeirRecord **resolved = g_new0 (const WeirRecord *, count);

  weir_sql_returning_start (&tee->returning, arena);
  for (guint i = 0; i < count; i++)
    {
      GError *cause = NULL;

      if (weir_context_resolve (context, records[i], arena, &resolved[i], &cause))
        continue;
      if (!g_error_matches (cause, WEIR_ERROR, WEIR_ERROR_RECORD))
        {
          g_propagate_error (error, cause);
          return FALSE;
        }
      weir_sql_returning_get (&tee->returning, records[i])->refusal = cause;
    }
  if (tee->applier != NULL && !write_new (context, resolved, count, error))
    return FALSE;
  for (guint i = 0; i < count; i++)
    if (!pass_on (context, records[i], resolved[i], arena, error))
      return FALSE;
  return TRUE;
}

static gboolean
reset (WeirContext *context, GError **error)
{
  const TeeConfig *config = weir_context_get_config (context);
  g_autoptr (WeirSqlSession) session =
      weir_sql_session_open (context, &config->sql.endpoint, FALSE, error);

  return session != NULL
         && (session->connection == NULL
             || (weir_sql_receipts_reset (session, error)
                 && weir_sql_offsets_reset (session, error)));
}

static gconstpointer
tee_get_interface (const char *name)
{
  static const WeirResetInterface reset_interface = { reset };

  if (strcmp (name, WEIR_INTERFACE_STAND_IN) == 0)
    return &weir_sql_stand_in_interface;
  return strcmp (name, WEIR_INTERFACE_RESET) == 0 ? &reset_interface : NULL;
}

const WeirStageDescriptor weir_sql_tee_processor = {
  WEIR_DESCRIPTOR (WeirStageDescriptor, WEIR_KIND_PROCESSOR, "sql_tee"),
  .head.aliases = (const char *const[]){ "jdbc_tee", NULL },
  .summary = "Applies changes to a SQL database, and passes them on with generated columns.\n\nIt "
             "commits each batch before the destinations get it. A record that comes again after a "
             "crash is not written twice, and gets the same values.",
  .flags = WEIR_STAGE_SIDE_EFFECTS | WEIR_STAGE_CHANGING_RESULTS | WEIR_STAGE_REPLACES_ROWS,
  .operations = WEIR_SUPPORTS (INSERT) | WEIR_SUPPORTS (UPDATE) | WEIR_SUPPORTS (DELETE),
  .options = tee_options,
  .config_size = sizeof (TeeConfig),
  .state_size = sizeof (Tee),
  .check = tee_check,
  .open = tee_open,
  .close = tee_close,
  .process = tee_process,
  .tick = tee_tick,
  .get_interface = tee_get_interface,
};
