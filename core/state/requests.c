#include "requests.h"

#include "database.h"

/* No table's name holds it. */
#define SEPARATOR "\x1f"

gint64
weir_requests_add (WeirState *state, WeirRequestKind kind, const char *const *tables,
                   GError **error)
{
  g_autofree char *joined = g_strjoinv (SEPARATOR, (char **) tables);
  gint64 id;

  weir_database_begin (state, WEIR_DATABASE_WRITE_DURABLY);
  id = weir_database_run (state, "INSERT INTO requests (kind, argument) VALUES (?, ?) RETURNING id",
                          "tt", kind == WEIR_REQUEST_REPLAY ? "replay" : "snapshot", joined);
  return weir_database_end (state, error) ? id : 0;
}

static void
request_clear (gpointer request)
{
  g_strfreev (((WeirRequest *) request)->tables);
}

GArray *
weir_requests_list (WeirState *state, GError **error)
{
  g_autoptr (GArray) requests = g_array_new (FALSE, FALSE, sizeof (WeirRequest));
  sqlite3_stmt *rows;

  g_array_set_clear_func (requests, request_clear);
  weir_database_begin (state, WEIR_DATABASE_READ);
  rows = weir_database_query (state,
                              "SELECT id, argument, kind = 'replay' FROM requests WHERE kind IN "
                              "('snapshot', 'replay') AND refusal IS NULL ORDER BY id",
                              "");
  while (weir_database_step (state, rows))
    {
      WeirRequest request = { sqlite3_column_int64 (rows, 0),
                              sqlite3_column_int (rows, 2) ? WEIR_REQUEST_REPLAY
                                                           : WEIR_REQUEST_SNAPSHOT,
                              g_strsplit (weir_database_text (rows, 1), SEPARATOR, -1) };

      g_array_append_val (requests, request);
    }
  return weir_database_end (state, error) ? g_steal_pointer (&requests) : NULL;
}

gboolean
weir_requests_close (WeirState *state, gint64 id, const GError *refusal, GError **error)
{
  weir_database_begin (state, WEIR_DATABASE_WRITE_DURABLY);
  if (refusal == NULL)
    weir_database_run (state, "DELETE FROM requests WHERE id = ?", "i", id);
  else
    weir_database_run (state, "UPDATE requests SET refusal = ?, hint = ? WHERE id = ?", "tti",
                       refusal->message, weir_error_get_hint (refusal), id);
  return weir_database_end (state, error);
}

gboolean
weir_requests_poll (WeirState *state, gint64 id, gboolean *is_open, GError **error)
{
  g_autoptr (GError) refusal = NULL;
  sqlite3_stmt *row;

  weir_database_begin (state, WEIR_DATABASE_READ);
  row = weir_database_query (state, "SELECT refusal, hint FROM requests WHERE id = ?", "i", id);
  *is_open = weir_database_step (state, row);
  if (*is_open && weir_database_text (row, 0) != NULL)
    {
      weir_fail (&refusal, WEIR_ERROR_INVALID, "%s", weir_database_text (row, 0));
      if (weir_database_text (row, 1) != NULL)
        weir_hint (&refusal, "%s", weir_database_text (row, 1));
    }
  if (!weir_database_end (state, error))
    return FALSE;
  if (refusal == NULL)
    return TRUE;

  weir_requests_close (state, id, NULL, NULL);
  g_propagate_error (error, g_steal_pointer (&refusal));
  return FALSE;
}
