/* What `validate --connect` asks of a target. The catalog does not show the rights that come from
 * roles, so each is tried with a statement that cannot succeed: rights are checked first. */
#include "dialect.h"

static gboolean
is_allowed (WeirSqlConnection *connection, const char *start, const char *quoted, const char *rest,
            GError **error)
{
  g_autofree char *sql = g_strconcat (start, quoted, rest, NULL);
  g_autoptr (GError) cause = NULL;
  const char *sqlstate;

  if (connection->driver->execute (connection, sql, &cause))
    return TRUE;

  /* The class 42S is about tables and columns that are missing or doubled. */
  sqlstate = weir_error_get_sqlstate (cause);
  if (sqlstate != NULL && g_str_has_prefix (sqlstate, "42S"))
    return TRUE;
  g_propagate_error (error, g_steal_pointer (&cause));
  return g_strcmp0 (sqlstate, "42000") == 0
         && weir_hint (error,
                       "Grant this user SELECT, INSERT, UPDATE, DELETE, CREATE and ALTER on "
                       "database \"%s\".",
                       connection->default_schema);
}

gboolean
weir_mysql_check_rights (WeirSqlConnection *connection, const char *quoted, gboolean exists,
                         GError **error)
{
  return (exists || is_allowed (connection, "CREATE TABLE ", quoted, " (a int, a int)", error))
         && is_allowed (connection, "INSERT INTO ", quoted, " (missing) VALUES (0)", error)
         && is_allowed (connection, "UPDATE ", quoted, " SET missing = 0", error)
         && is_allowed (connection, "SELECT missing FROM ", quoted, "", error);
}
