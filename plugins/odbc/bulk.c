/* Inserts and deletes of many rows in one statement. ODBC's arrays of parameters are no way to do
 * that: drivers differ in which rows they keep, and report, when one is refused. */
#include "odbc.h"

/* The pieces of a load are a multiple of this. */
#define MAX_ROWS 128
/* Well within what servers take in one message. A larger row goes alone. */
#define MAX_BYTES ((gsize) 512 * 1024)

typedef struct
{
  WeirSqlConnection *connection;
  const WeirSqlDialect *dialect;
  const WeirSqlSet *set;
  const guint *columns;
  guint n_columns, full_count;
  gpointer full; /* The statement for that many rows, once it is needed. */
} Bulk;

gboolean
weir_odbc_takes_set (const WeirSqlSet *set)
{
  return set->verb == WEIR_SQL_INSERT || set->verb == WEIR_SQL_DELETE;
}

static void
append_name (const Bulk *bulk, GString *sql, const char *before, guint i)
{
  bulk->dialect->append_identifier (g_string_append (sql, before),
                                    bulk->set->table->columns[bulk->columns[i]].name);
}

static void
spell_insert (const Bulk *bulk, guint n_rows, GString *sql)
{
  gboolean overrides = FALSE;

  g_string_printf (sql, "%s %s", bulk->dialect->insert_into, bulk->set->table->quoted);
  for (guint i = 0; i < bulk->n_columns; i++)
    {
      append_name (bulk, sql, i == 0 ? " (" : ", ", i);
      overrides |= bulk->set->table->columns[bulk->columns[i]].refuses_updates;
    }
  g_string_append_printf (sql, ")%s VALUES (", overrides ? bulk->dialect->overriding : "");
  for (guint i = 0; i < n_rows * bulk->n_columns; i++)
    g_string_append_printf (sql, "%s?%u",
                            i == 0                     ? ""
                            : i % bulk->n_columns == 0 ? "),("
                                                       : ",",
                            i + 1);
}

static void
spell_delete (const Bulk *bulk, guint n_rows, GString *sql)
{
  const WeirSqlTable *table = bulk->set->table;

  g_string_printf (sql, "DELETE FROM %s%s WHERE ", table->is_partitioned ? "" : bulk->dialect->only,
                   table->quoted);
  if (bulk->n_columns == 1)
    append_name (bulk, sql, "", 0);
  for (guint i = 0; i < n_rows * bulk->n_columns; i++)
    if (bulk->n_columns == 1)
      g_string_append_printf (sql, "%s?%u", i == 0 ? " IN (" : ",", i + 1);
    else
      {
        append_name (bulk, sql,
                     i == 0                     ? "("
                     : i % bulk->n_columns == 0 ? ") OR ("
                                                : " AND ",
                     i % bulk->n_columns);
        g_string_append_printf (sql, " = ?%u", i + 1);
      }
}

/* Returns: (transfer full) */
static char *
spell (const Bulk *bulk, guint n_rows)
{
  GString *sql = g_string_new (NULL);

  (bulk->set->verb == WEIR_SQL_INSERT ? spell_insert : spell_delete) (bulk, n_rows, sql);
  return g_string_free (g_string_append_c (sql, ')'), FALSE);
}

/* Appends the values of the next statement's rows, and returns how many rows that is. */
static guint
gather (const Bulk *bulk, guint first, GArray *values)
{
  gsize n_bytes = 0;
  guint count = 0;

  for (; count < bulk->full_count && first + count < bulk->set->n_rows; count++)
    {
      const WeirValue *row = bulk->set->rows[first + count];

      for (guint i = 0; i < bulk->n_columns; i++)
        n_bytes += row[bulk->columns[i]].length;
      if (count > 0 && n_bytes > MAX_BYTES)
        break;
      for (guint i = 0; i < bulk->n_columns; i++)
        g_array_append_val (values, row[bulk->columns[i]]);
    }
  return count;
}

/* A statement of fewer rows is run without being prepared. */
static gboolean
write_rows (Bulk *bulk, guint count, const GArray *values, guint64 *affected, GError **error)
{
  const WeirSqlDriver *driver = bulk->connection->driver;
  gboolean is_full = count == bulk->full_count, succeeded;
  g_autofree char *sql = !is_full || bulk->full == NULL ? spell (bulk, count) : NULL;
  WeirSqlStep step = { NULL, (const WeirValue *) values->data, values->len };
  guint n_done;

  if (is_full && bulk->full == NULL)
    bulk->full = driver->prepare (bulk->connection, sql, error);
  step.prepared = is_full ? bulk->full : weir_odbc_statement_new (bulk->connection, sql);
  succeeded = step.prepared != NULL && driver->run (bulk->connection, &step, 1, &n_done, error);
  if (!is_full)
    driver->unprepare (bulk->connection, step.prepared);
  *affected += step.affected;
  return succeeded;
}

gboolean
weir_odbc_write_set (WeirSqlConnection *connection, WeirSqlSet *set, guint64 *affected,
                     GError **error)
{
  g_autoptr (GArray) values = g_array_new (FALSE, FALSE, sizeof (WeirValue));
  gboolean inserts = set->verb == WEIR_SQL_INSERT, succeeded = TRUE;
  Bulk bulk = { connection, ((WeirOdbcConnection *) connection)->dialect, set,
                inserts ? set->columns : set->key, inserts ? set->n_columns : set->n_key };

  bulk.full_count = CLAMP (bulk.dialect->max_parameters / MAX (bulk.n_columns, 1), 1, MAX_ROWS);
  do
    for (guint at = 0, count; succeeded && at < set->n_rows; at += count)
      {
        count = gather (&bulk, at, g_array_set_size (values, 0));
        succeeded = write_rows (&bulk, count, values, affected, error);
      }
  while (succeeded && set->refill != NULL && set->refill (set));

  if (bulk.full != NULL)
    connection->driver->unprepare (connection, bulk.full);
  return succeeded;
}
