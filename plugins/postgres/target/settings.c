/* A target's session and its errors, whichever driver carries them. */
#include "target.h"

/* Triggers and operators need the user's search_path. An acknowledged change must survive the
 * target's crash, whatever its own default. */
static const char session_sql[] =
    "SELECT pg_postmaster_start_time() || ' ' || current_database(),"
    " coalesce(current_schema(), 'public'), CASE WHEN current_setting('synchronous_commit') = 'off'"
    " THEN set_config('synchronous_commit', 'on', false) END";

gboolean
weir_pg_start_session (WeirSqlConnection *connection, GError **error)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  WeirSqlRows session;

  if (!connection->driver->execute (connection, "RESET search_path", error)
      || !weir_sql_ask (connection, session_sql, NULL, arena, &session, error))
    return FALSE;
  connection->identity = g_strdup (session.cells[0]);
  connection->default_schema = g_strdup (session.cells[1]);
  return TRUE;
}

gboolean
weir_pg_set_up (WeirSqlConnection *connection, gboolean may_create, GError **error)
{
  return connection->driver->execute (connection, weir_pg_pinned_settings, error)
         && weir_pg_start_session (connection, error);
}

/* The user is asked for first, since a refusal ends the transaction. */
gboolean
weir_pg_bypass_rules (WeirSqlConnection *connection, gboolean bypass, GError **error)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autoptr (GString) quoted = g_string_new (NULL);
  WeirSqlRows user;

  if (!bypass)
    return connection->driver->execute (connection, "RESET session_replication_role", error);
  if (!weir_sql_ask (connection, "SELECT session_user", NULL, arena, &user, error))
    return FALSE;
  if (connection->driver->execute (connection, "SET session_replication_role = replica", error))
    return TRUE;
  if (g_strcmp0 (weir_error_get_sqlstate (*error), "42501") != 0)
    return FALSE;

  weir_pg_append_identifier (quoted, user.cells[0]);
  return weir_hint (error,
                    "From PostgreSQL 15, a superuser can run: GRANT SET ON PARAMETER "
                    "session_replication_role TO %s; before that, only a superuser has the right. "
                    "To leave them on, set \"target_rules: enforce\".",
                    quoted->str);
}

/* Without libpq's fields, only the words tell a missing partition from a failed CHECK. */
gboolean
weir_pg_classify_any (const char *sqlstate, int number, const char *message, GError **error)
{
  if (strcmp (sqlstate, "08001") == 0)
    weir_fail (error, weir_pg_classify_refusal (message), "%s", message);
  else if (strcmp (sqlstate, "23514") == 0
           && (g_str_has_prefix (message, "no partition of")
               || strstr (message, "violates partition constraint") != NULL))
    weir_fail_record (error, "no_partition", "%s", message);
  else
    weir_pg_classify (sqlstate, message, error);
  weir_error_set_sqlstate (error, sqlstate);
  return FALSE;
}
