/* What `validate --connect` asks of a target. */
#include "target.h"

#define WHO "SELECT quote_ident(current_user), current_setting('transaction_read_only'), "

static const char write_sql[] = WHO "has_table_privilege(oid, 'SELECT')"
                                    " AND has_table_privilege(oid, 'INSERT')"
                                    " AND has_table_privilege(oid, 'UPDATE')"
                                    " FROM pg_class WHERE oid = $1::regclass";
static const char create_sql[] =
    WHO "coalesce((SELECT has_schema_privilege(oid, 'CREATE') FROM pg_namespace"
        " WHERE nspname = $1), has_database_privilege(current_database(), 'CREATE'))";

gboolean
weir_pg_check_rights (WeirSqlConnection *connection, const char *quoted, gboolean exists,
                      GError **error)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  WeirSqlRows found;

  if (!weir_sql_ask (connection, exists ? write_sql : create_sql,
                     exists ? quoted : connection->default_schema, arena, &found, error))
    return FALSE;
  if (strcmp (found.cells[1], "on") == 0)
    {
      weir_fail (error, WEIR_ERROR_FATAL, "the server is read-only");
      return weir_hint (error, "Name the primary, and turn off default_transaction_read_only.");
    }
  if (strchr ("t1", *found.cells[2]) != NULL)
    return TRUE;
  weir_fail (error, WEIR_ERROR_FATAL, "user %s may not %s it", found.cells[0],
             exists ? "write to" : "create");
  return exists ? weir_hint (error, "Run: GRANT SELECT, INSERT, UPDATE, DELETE ON %s TO %s;",
                             quoted, found.cells[0])
                : weir_hint (error, "Grant this user CREATE on schema \"%s\".",
                             connection->default_schema);
}
