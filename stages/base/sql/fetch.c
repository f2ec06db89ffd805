#include "sql-driver.h"

static gboolean
add_row (WeirSqlFetch *fetch, const WeirSqlCursor *cursor, GError **error)
{
  for (guint i = 0; i < cursor->n_columns; i++)
    if (!weir_sql_fetch_add (fetch, cursor->row[i], error))
      return FALSE;
  return TRUE;
}

gboolean
weir_sql_fetch_by_cursor (WeirSqlConnection *connection, const char *sql, WeirSqlFetch *fetch,
                          GError **error)
{
  const WeirSqlDriver *driver = connection->driver;
  WeirSqlCursor cursor = { fetch->parameters, fetch->n_parameters, fetch->arena };
  g_autoptr (GError) refusal = NULL;

  if (!driver->open_cursor (connection, sql, &cursor, error))
    return FALSE;
  fetch->n_columns = cursor.n_columns;
  fetch->names = weir_sql_alloc0 (fetch->arena, cursor.n_columns, sizeof *fetch->names);
  for (guint i = 0; i < cursor.n_columns; i++)
    fetch->names[i] = cursor.columns[i].name;

  do
    if (!driver->next_row (connection, &cursor, error))
      return FALSE;
  while (!cursor.has_ended && add_row (fetch, &cursor, &refusal));

  fetch->affected = cursor.affected;
  if (refusal != NULL && driver->drop_cursor (connection, error))
    g_propagate_error (error, g_steal_pointer (&refusal));
  return cursor.has_ended;
}
