/* A named lock tells which session last wrote a partition. A user may end its own sessions. */
#include "dialect.h"

#define LOCK_NAME "'weir %" G_GINT64_FORMAT "'"

static gboolean
find_holder (WeirSqlConnection *connection, gint64 number, WeirArena *arena, gint64 *holder,
             GError **error)
{
  WeirSqlRows answer;

  if (!weir_sql_ask (connection,
                     weir_arena_printf (arena, "SELECT IS_USED_LOCK(" LOCK_NAME ")", number), NULL,
                     arena, &answer, error))
    return FALSE;
  *holder = answer.cells[0] != NULL ? g_ascii_strtoll (answer.cells[0], NULL, 10) : 0;
  return TRUE;
}

gboolean
weir_mysql_seize (WeirSqlConnection *connection, gint64 number, gboolean *has_it, GError **error)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autoptr (GError) cause = NULL;
  gint64 holder, holder_after;
  WeirSqlRows answer;

  if (!weir_sql_ask (connection,
                     weir_arena_printf (arena, "SELECT GET_LOCK(" LOCK_NAME ", 0)", number), NULL,
                     arena, &answer, error))
    return FALSE;
  *has_it = g_strcmp0 (answer.cells[0], "1") == 0;
  if (*has_it)
    return TRUE;
  if (!find_holder (connection, number, arena, &holder, error))
    return FALSE;
  if (holder == 0
      || connection->driver->execute (
          connection, weir_arena_printf (arena, "KILL %" G_GINT64_FORMAT, holder), &cause))
    return TRUE;

  /* The session may have ended by itself. */
  if (find_holder (connection, number, arena, &holder_after, NULL) && holder_after != holder)
    return TRUE;
  g_propagate_error (error, g_steal_pointer (&cause));
  return FALSE;
}
