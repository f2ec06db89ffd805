/* Results in single-row mode, so that a large one is never held. */
#include "origin/types.h"
#include "target.h"

/* A row for each column: its type's name as a table's column has it, and its table. The server
 * takes no query while it sends rows, so the statement is described before it runs. Returns NULL on
 * an error. */
static PGresult *
name_types (WeirPgConnection *pg, const char *sql, GError **error)
{
  g_autoptr (GString) naming = g_string_new ("SET search_path = ''; VALUES ");
  g_autoptr (PGresult) prepared = NULL, described = NULL;

  if (PQsendPrepare (pg->conn, "", sql, 0, NULL) || weir_pg_fail (pg, NULL, error))
    prepared = weir_pg_finish (pg, error);
  if (prepared != NULL && (PQsendDescribePrepared (pg->conn, "") || weir_pg_fail (pg, NULL, error)))
    described = weir_pg_finish (pg, error);
  if (described == NULL)
    return NULL;

  for (int i = 0; i < PQnfields (described); i++)
    g_string_append_printf (naming,
                            "(format_type(%u, %d), (SELECT relname FROM pg_class WHERE oid = %u)),",
                            PQftype (described, i), PQfmod (described, i), PQftable (described, i));
  g_string_append (naming, "(NULL, NULL)");
  PQclear (prepared);
  prepared = weir_pg_query (pg, naming->str, NULL, error);
  return prepared != NULL && weir_pg_execute (pg, "RESET search_path", error)
             ? g_steal_pointer (&prepared)
             : NULL;
}

gboolean
weir_pg_drop_cursor (WeirSqlConnection *connection, GError **error)
{
  WeirPgTarget *target = (WeirPgTarget *) connection;

  while (target->row != NULL)
    {
      g_clear_pointer (&target->row, PQclear);
      if (!weir_pg_await_result (target->pg, error))
        return FALSE;
      target->row = PQgetResult (target->pg->conn);
    }
  return TRUE;
}

static gboolean
take_result (WeirPgTarget *target, GError **error)
{
  ExecStatusType status;

  g_clear_pointer (&target->row, PQclear);
  if (!weir_pg_await_result (target->pg, error))
    return FALSE;
  target->row = PQgetResult (target->pg->conn);
  status = PQresultStatus (target->row);
  if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT)
    return weir_fail (error, WEIR_ERROR_INVALID, "cannot run COPY from or to the client here");
  if (status != PGRES_FATAL_ERROR)
    return TRUE;

  /* If the connection is lost too, the next statement finds out. */
  weir_pg_fail (target->pg, target->row, error);
  weir_pg_drop_cursor (&target->base, NULL);
  return FALSE;
}

gboolean
weir_pg_open_cursor (WeirSqlConnection *connection, const char *sql, WeirSqlCursor *cursor,
                     GError **error)
{
  WeirPgTarget *target = (WeirPgTarget *) connection;
  WeirPgConnection *pg = target->pg;
  const char **texts =
      weir_pg_spell_parameters (cursor->parameters, cursor->n_parameters, cursor->arena, error);
  g_autoptr (PGresult) names = NULL;

  if (texts == NULL || !weir_pg_run_deferred (pg, error)
      || (cursor->wants_native_types && (names = name_types (pg, sql, error)) == NULL))
    return FALSE;
  if (!PQsendQueryParams (pg->conn, sql, (int) cursor->n_parameters, NULL, texts, NULL, NULL, 0)
      || !PQsetSingleRowMode (pg->conn))
    return weir_pg_fail (pg, NULL, error);
  if (!weir_pg_flush (pg, error) || !take_result (target, error))
    return FALSE;

  target->row_is_new = TRUE;
  weir_sql_cursor_set_width (cursor, (guint) PQnfields (target->row));
  for (int i = 0; i < PQnfields (target->row); i++)
    cursor->columns[i] = (WeirColumn){
      .name = weir_arena_strdup (cursor->arena, PQfname (target->row, i)),
      .type = weir_pg_map_type (PQftype (target->row, i)),
      .flags = PQftable (target->row, i) == InvalidOid ? WEIR_COLUMN_DERIVED : 0,
    };
  for (int i = 0; i < MIN (PQntuples (names), PQnfields (target->row)); i++)
    {
      cursor->columns[i].native_type = weir_arena_strdup (cursor->arena, PQgetvalue (names, i, 0));
      if (!PQgetisnull (names, i, 1))
        cursor->tables[i] = weir_arena_strdup (cursor->arena, PQgetvalue (names, i, 1));
    }
  return TRUE;
}

gboolean
weir_pg_next_row (WeirSqlConnection *connection, WeirSqlCursor *cursor, GError **error)
{
  WeirPgTarget *target = (WeirPgTarget *) connection;

  if (!target->row_is_new && !take_result (target, error))
    return FALSE;
  target->row_is_new = FALSE;

  if (PQresultStatus (target->row) != PGRES_SINGLE_TUPLE)
    {
      cursor->affected = g_ascii_strtoull (PQcmdTuples (target->row), NULL, 10);
      cursor->has_ended = TRUE;
      return weir_pg_drop_cursor (connection, error);
    }
  for (int i = 0; i < (int) cursor->n_columns; i++)
    cursor->row[i] = PQgetisnull (target->row, 0, i)
                         ? weir_value_null ()
                         : weir_pg_value (cursor->columns[i].type, PQgetvalue (target->row, 0, i),
                                          (gsize) PQgetlength (target->row, 0, i));
  return TRUE;
}
