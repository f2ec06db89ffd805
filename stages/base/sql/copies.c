/* What a source's snapshot asks of its target table. */
#include "applier-private.h"

gboolean
weir_sql_is_in_copy (const WeirRecord *record)
{
  const char *partition = weir_record_get_source_table (record)->copy_partition;

  return partition != NULL
         && g_strcmp0 (partition, weir_record_get_transaction (record)->partition) == 0;
}

/* In the scope that @change has. */
static gboolean
has_rows (WeirSqlApplier *applier, const WeirSqlChange *change, gboolean *has, GError **error)
{
  const WeirSqlSession *session = applier->session;
  const WeirSqlTable *table = change->route->target->table;
  const GPtrArray *scope = applier->config->scope;
  const char **parameters = weir_sql_alloc0 (applier->arena, scope->len + 1, sizeof *parameters);
  g_autoptr (GString) sql = g_string_new (NULL);
  guint count = 0;
  WeirSqlRows rows;

  g_string_printf (sql, "SELECT 1 FROM %s%s", table->is_partitioned ? "" : session->dialect->only,
                   table->quoted);
  for (guint i = 0; i < scope->len; i++)
    {
      int column = weir_sql_find_column (table, ((const WeirOptionEntry *) scope->pdata[i])->key);
      const char *parameter = NULL;

      if (change->row[column].type > WEIR_TYPE_NULL)
        {
          WeirSpan text = weir_value_get_text (&change->row[column], applier->arena);

          parameters[count++] = weir_arena_copy (applier->arena, text.data, text.length);
          parameter =
              weir_arena_printf (applier->arena, "%s%u", session->dialect->placeholder, count);
        }
      session->dialect->append_is_exactly (g_string_append (sql, i == 0 ? " WHERE " : " AND "),
                                           &table->columns[column], parameter);
    }
  if (!session->driver->query (session->connection, g_string_append (sql, " LIMIT 1")->str,
                               parameters, applier->arena, &rows, error))
    return weir_sql_escalate (error, "could not read table %s", table->quoted);
  *has = rows.n_rows > 0;
  return TRUE;
}

gboolean
weir_sql_check_first_copy (WeirSqlApplier *applier, const WeirSqlChange *change, GError **error)
{
  WeirSqlTarget *target = change->route->target;
  const WeirTable *source = g_steal_pointer (&target->first_copy);
  const WeirSqlColumns *key = change->route->key;
  g_autofree char *name = weir_table_describe (source);
  const char *other = NULL;
  gboolean has = FALSE;

  if (source != weir_record_get_source_table (change->record)
      || !weir_sql_is_in_copy (change->record) || weir_context_appends (applier->context)
      || (key->count > 0 && weir_sql_columns_contain (change->present, key)))
    return TRUE;
  if (!has_rows (applier, change, &has, error)
      || (has
          && !weir_sql_offsets_find_other_feed (applier->offsets, source, target->table,
                                                applier->arena, &other, error)))
    return FALSE;
  if (other != NULL)
    weir_context_log (applier->context, WEIR_LOG_WARNING,
                      "table %s has rows from %s, and no key: a row that table \"%s\" has too will "
                      "be there twice",
                      target->table->quoted, other, name);
  if (!has || other != NULL)
    return TRUE;

  weir_fail (
      error, WEIR_ERROR_FATAL,
      "cannot copy table \"%s\": table %s has rows already, and with no key they could be doubled",
      name, target->table->quoted);
  return weir_hint (error,
                    "Replace them with `weir snapshot P.yaml '%s'`, or empty the table. To keep "
                    "them, set \"key\" or \"scope\", or \"snapshot: never\" on the origin.",
                    name);
}

static gboolean
retype_column (WeirSqlApplier *applier, WeirSqlTarget *target, const WeirTable *source,
               const WeirSqlInput *input, GError **error)
{
  const WeirSqlSession *session = applier->session;
  const WeirSqlTable *table = target->table;
  const WeirSqlColumn *column = &table->columns[input->column];
  WeirSqlWanted wanted = weir_sql_want_column (applier, source, input->source);
  const char *type =
      session->dialect->choose_type (session->connection, wanted, applier->arena, error);
  const char *sql = NULL;

  if (type == NULL || strcmp (type, column->native_type) == 0)
    return type != NULL;

  /* Under a scope, the table still has the rows of other sources. */
  if (weir_sql_may_alter (applier, table) && applier->config->scope->len == 0)
    sql = session->dialect->retype (table, column, wanted, type, applier->arena);
  if (sql != NULL)
    return weir_sql_alter_table (applier, target, sql, error)
           || weir_hint (error, "Give the column its new type yourself, and run again.");

  weir_context_log (
      applier->context, WEIR_LOG_WARNING,
      "column \"%s\" of table %s stays %s, though the source's type is now %s; rows that "
      "do not fit are record errors until you alter it and run `weir snapshot`",
      column->name, table->quoted, column->native_type, type);
  return TRUE;
}

gboolean
weir_sql_retype_columns (WeirSqlApplier *applier, WeirSqlTarget *target, const WeirTable *source,
                         GError **error)
{
  for (guint i = 0; i < source->n_columns; i++)
    {
      g_autoptr (GArray) inputs = NULL;

      if ((source->columns[i].flags & WEIR_COLUMN_RETYPED) == 0)
        continue;

      /* An ancestor's ALTER may have seen to it, and in SQLite each one moves the columns. */
      if (!weir_sql_reload_target (applier, target, error))
        return FALSE;
      inputs =
          weir_sql_plan_inputs (applier, source, source->shape, source->n_columns, target->table);
      for (guint j = 0; j < inputs->len; j++)
        {
          const WeirSqlInput *input = &g_array_index (inputs, WeirSqlInput, j);

          if (input->source != &source->columns[i] || input->column == WEIR_SQL_NO_COLUMN)
            continue;
          if (!retype_column (applier, target, source, input, error))
            return FALSE;
          break;
        }
    }
  return TRUE;
}
