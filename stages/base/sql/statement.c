/* Spells and prepares the statements that write rows. Every value in them is a parameter. */
#include "applier-private.h"

typedef struct
{
  WeirSqlForm form; /* First, as it is the key. */
  gpointer prepared;
  guint n_parameters;
} Statement;

typedef struct
{
  const WeirSqlDialect *dialect;
  const WeirSqlTable *table;
  const WeirSqlForm *form;
  GString *sql;
  guint n_parameters;
} Speller;

guint
weir_sql_form_hash (gconstpointer key)
{
  const WeirSqlForm *form = key;

  return (g_direct_hash (form->columns) * 31 + g_direct_hash (form->where)) * 31
         + g_direct_hash (form->nulls) + form->verb + form->n_rows * 4;
}

gboolean
weir_sql_form_equal (gconstpointer left, gconstpointer right)
{
  const WeirSqlForm *a = left, *b = right;

  return a->verb == b->verb && a->columns == b->columns && a->where == b->where
         && a->nulls == b->nulls && a->resets == b->resets && a->rewrites == b->rewrites
         && a->is_lax == b->is_lax && a->n_rows == b->n_rows;
}

static void
append_name (Speller *speller, const char *before, guint column)
{
  speller->dialect->append_identifier (g_string_append (speller->sql, before),
                                       speller->table->columns[column].name);
}

static void
append_parameter (Speller *speller, const char *before)
{
  g_string_append_printf (speller->sql, "%s%s%u", before, speller->dialect->placeholder,
                          ++speller->n_parameters);
}

static void
append_table (Speller *speller, const char *before)
{
  g_string_append_printf (speller->sql, "%s %s%s", before,
                          speller->table->is_partitioned ? "" : speller->dialect->only,
                          speller->table->quoted);
}

static void
append_conditions (Speller *speller)
{
  const WeirSqlForm *form = speller->form;

  for (guint i = 0; i < form->where->count; i++)
    {
      guint column = form->where->columns[i];

      g_string_append (speller->sql, i == 0 ? " WHERE " : " AND ");
      if (form->nulls != NULL)
        {
          g_autofree char *parameter = form->nulls->has[column]
                                           ? NULL
                                           : g_strdup_printf ("%s%u", speller->dialect->placeholder,
                                                              ++speller->n_parameters);

          speller->dialect->append_is_exactly (speller->sql, &speller->table->columns[column],
                                               parameter);
          continue;
        }
      append_name (speller, "", column);
      append_parameter (speller, " = ");
    }
}

static void
append_where (Speller *speller)
{
  const char *address = speller->dialect->row_address;

  if (speller->form->nulls == NULL || address == NULL)
    {
      append_conditions (speller);
      g_string_append (speller->sql, speller->form->nulls != NULL ? " LIMIT 1" : "");
      return;
    }
  g_string_append_printf (speller->sql, " WHERE (%s) = (SELECT %s", address, address);
  append_table (speller, " FROM");
  append_conditions (speller);
  g_string_append (speller->sql, " LIMIT 1)");
}

/* Such a column is given NULL, so that the row is refused and not the statement. */
static gboolean
is_demanded (const Speller *speller, const WeirSqlColumn *column)
{
  return speller->dialect->demands_columns && column->is_required && !column->has_default;
}

static void
spell_insert (Speller *speller)
{
  const WeirSqlForm *form = speller->form;
  gboolean overrides = FALSE;
  guint n_nulls = 0;

  g_string_append_printf (speller->sql, "%s %s",
                          form->is_lax ? speller->dialect->lax_insert_into
                                       : speller->dialect->insert_into,
                          speller->table->quoted);
  for (guint i = 0; i < form->columns->count; i++)
    {
      append_name (speller, i == 0 ? " (" : ", ", form->columns->columns[i]);
      overrides |= speller->table->columns[form->columns->columns[i]].refuses_updates;
    }
  for (guint i = 0; form->verb == WEIR_SQL_INSERT_MISSING && i < speller->table->n_columns; i++)
    if (!form->columns->has[i] && is_demanded (speller, &speller->table->columns[i]))
      {
        append_name (speller, ", ", i);
        n_nulls++;
      }
  g_string_append_printf (speller->sql, ")%s", overrides ? speller->dialect->overriding : "");

  if (form->verb == WEIR_SQL_INSERT_MISSING)
    {
      for (guint i = 0; i < form->columns->count; i++)
        append_parameter (speller, i == 0 ? " SELECT " : ", ");
      for (guint i = 0; i < n_nulls; i++)
        g_string_append (speller->sql, ", NULL");
      append_table (speller, " WHERE NOT EXISTS (SELECT 1 FROM");
      append_conditions (speller);
    }
  else
    for (guint i = 0; i < MAX (form->n_rows, 1) * form->columns->count; i++)
      append_parameter (speller, i == 0                          ? " VALUES ("
                                 : i % form->columns->count == 0 ? "), ("
                                                                 : ", ");
  g_string_append_c (speller->sql, ')');
}

static void
spell_update (Speller *speller)
{
  const WeirSqlForm *form = speller->form;
  const char *separator = " SET ";

  append_table (speller, form->is_lax ? speller->dialect->lax_update : speller->dialect->update);
  for (guint i = 0; i < speller->table->n_columns; i++)
    {
      const WeirSqlColumn *column = &speller->table->columns[i];

      if (!form->columns->has[i]
          && (!form->resets || form->where->has[i] || column->is_generated
              || column->refuses_updates))
        continue;
      append_name (speller, separator, i);
      separator = ", ";
      if (form->columns->has[i])
        append_parameter (speller, " = ");
      else
        g_string_append_printf (speller->sql, " = %s",
                                is_demanded (speller, column) ? "NULL" : column->reset_sql);
    }
  if (*separator == ' ')
    {
      g_string_truncate (speller->sql, 0);
      append_table (speller, "SELECT 1 FROM");
    }
  append_where (speller);
}

/* Parameters are numbered as in an update, though the conditions come first here. */
static void
spell_rewrite (Speller *speller)
{
  const WeirSqlTable *table = speller->table;
  const WeirSqlColumns *columns = speller->form->columns;
  g_autoptr (GString) values = g_string_new (NULL);
  guint number = 0;

  speller->n_parameters = columns->count;
  append_table (speller, "WITH gone AS (DELETE FROM");
  append_where (speller);
  g_string_append_printf (speller->sql, " RETURNING *) %s %s", speller->dialect->insert_into,
                          table->quoted);
  for (guint i = 0; i < table->n_columns; i++)
    {
      if (table->columns[i].is_generated)
        continue;
      append_name (speller, values->len == 0 ? " (" : ", ", i);
      g_string_append (values, values->len == 0 ? " SELECT " : ", ");
      if (columns->has[i])
        g_string_append_printf (values, "%s%u", speller->dialect->placeholder, ++number);
      else
        speller->dialect->append_identifier (values, table->columns[i].name);
    }
  g_string_append_printf (speller->sql, ")%s%s FROM gone", speller->dialect->overriding,
                          values->str);
}

static const Statement *
get_statement (WeirSqlApplier *applier, WeirSqlTarget *target, const WeirSqlForm *form,
               GError **error)
{
  const Statement *known = g_hash_table_lookup (target->statements, form);
  WeirSqlSession *session = target->session;
  g_autoptr (GString) sql = NULL;
  Speller speller = { session->dialect, target->table, form };
  Statement *statement;

  if (known != NULL)
    return known;

  speller.sql = sql = g_string_new (NULL);
  if (form->verb == WEIR_SQL_UPDATE)
    (form->rewrites ? spell_rewrite : spell_update) (&speller);
  else if (form->verb == WEIR_SQL_DELETE)
    {
      append_table (&speller, "DELETE FROM");
      append_where (&speller);
    }
  else
    spell_insert (&speller);

  statement = weir_arena_alloc (target->arena, sizeof *statement);
  *statement = (Statement){ *form, session->driver->prepare (session->connection, sql->str, error),
                            speller.n_parameters };
  if (statement->prepared == NULL)
    {
      weir_sql_escalate (error, "could not write to table %s", target->table->quoted);
      return NULL;
    }
  g_hash_table_add (target->statements, statement);
  return statement;
}

char *
weir_sql_spell_returning (const WeirSqlTarget *target, const WeirSqlForm *form, const char *list)
{
  Speller speller = { target->session->dialect, target->table, form, g_string_new (NULL) };

  if (form->verb == WEIR_SQL_INSERT)
    {
      spell_insert (&speller);
      g_string_append_printf (speller.sql, " RETURNING %s", list);
    }
  else
    {
      g_string_append_printf (speller.sql, "SELECT %s", list);
      append_table (&speller, " FROM");
      append_where (&speller);
    }
  return g_string_free (speller.sql, FALSE);
}

gboolean
weir_sql_make_step (WeirSqlApplier *applier, WeirSqlTarget *target, const WeirSqlForm *form,
                    const WeirValue *const *rows, const WeirValue *match, WeirArena *arena,
                    WeirSqlStep *step, GError **error)
{
  const Statement *statement = get_statement (applier, target, form, error);
  WeirValue *next;

  if (statement == NULL)
    return FALSE;

  next = weir_arena_alloc (arena, statement->n_parameters * sizeof *next);
  *step = (WeirSqlStep){ statement->prepared, next, statement->n_parameters };
  for (guint row = 0; form->columns != NULL && row < MAX (form->n_rows, 1); row++)
    for (guint i = 0; i < form->columns->count; i++)
      *next++ = rows[row][form->columns->columns[i]];
  for (guint i = 0; form->where != NULL && i < form->where->count; i++)
    if (form->nulls == NULL || !form->nulls->has[form->where->columns[i]])
      *next++ = match[form->where->columns[i]];
  return TRUE;
}

const WeirSqlColumns *
weir_sql_columns_to_set (WeirSqlTarget *target, const WeirSqlColumns *present,
                         const WeirSqlColumns *unchanged, gboolean rewrites)
{
  g_autofree guint8 *has = g_malloc (present->width + 1);

  for (guint i = 0; i < present->width; i++)
    has[i] = present->has[i] && (!unchanged->has[i] || target->table->columns[i].is_stamped)
             && (rewrites || !target->table->columns[i].refuses_updates);
  return weir_sql_columns_get (target, has);
}

void
weir_sql_forget_statements (WeirSqlApplier *applier, WeirSqlTarget *target)
{
  GHashTableIter each;
  gpointer statement;

  g_hash_table_iter_init (&each, target->statements);
  while (g_hash_table_iter_next (&each, &statement, NULL))
    target->session->driver->unprepare (target->session->connection,
                                        ((Statement *) statement)->prepared);
  g_hash_table_remove_all (target->statements);
}
