/* An advisory lock tells which session last wrote a partition. A role may end its own sessions. */
#include "target.h"

static const char lock_sql[] = "SELECT pg_try_advisory_lock($1::bigint)::int";
static const char evict_sql[] =
    "SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory' AND granted"
    " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
    " AND objsubid = 1 AND (classid::bigint << 32 | objid::bigint) = $1::bigint";

gboolean
weir_pg_seize (WeirSqlConnection *connection, gint64 number, gboolean *has_it, GError **error)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  const char *lock = weir_arena_printf (arena, "%" G_GINT64_FORMAT, number);
  WeirSqlRows answer;

  if (!weir_sql_ask (connection, lock_sql, lock, arena, &answer, error))
    return FALSE;
  *has_it = *answer.cells[0] == '1';
  return *has_it || weir_sql_ask (connection, evict_sql, lock, arena, &answer, error);
}
