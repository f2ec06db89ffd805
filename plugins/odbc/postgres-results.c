/* PostgreSQL's driver passes some types through ODBC's structs, and says nothing when that makes
 * infinity the year 9999 or drops a BC. So a statement with such columns is made to give text. */
#include "odbc.h"
#include "sql-text.h"

static const char *const spoilt_types[] = { "date",  "timestamp", "timestamptz",
                                            "money", "uuid",      NULL };

static gboolean
matches (const char *sql, const char *pattern)
{
  return g_regex_match_simple (pattern, sql, G_REGEX_CASELESS | G_REGEX_DOTALL, 0);
}

/* A word that writes, even as a name, only costs memory. */
gboolean
weir_odbc_only_selects (const char *sql)
{
  g_auto (WeirSqlText) text = weir_sql_text_scan (WEIR_SQL_LEXICON_POSTGRES, sql, "?");

  return g_strv_contains ((const char *const[]){ "select", "with", "(", NULL }, text.words[0])
         && !matches (sql, "\\b(into|update|delete)\\b");
}

/* PostgreSQL lets only the outermost WITH write. */
static gboolean
can_be_nested (const char *sql)
{
  return matches (sql, "^(select|values|table|\\(|(insert|update|delete)\\b.*\\breturning\\b)")
         || weir_odbc_only_selects (sql);
}

static void
nest (WeirOdbcStatement *statement, const char *sql, const WeirOdbcColumn *columns, guint count)
{
  g_autoptr (GString) names = g_string_new (NULL), values = g_string_new (NULL);

  for (guint i = 0; i < count; i++)
    {
      g_string_append_printf (names, "%sc%u", i > 0 ? ", " : "", i);
      g_string_append_printf (values, "%sc%u%s", i > 0 ? ", " : "", i,
                              g_strv_contains (spoilt_types, columns[i].type_name) ? "::text" : "");
    }
  g_free (statement->sql);
  statement->sql = g_strdup_printf ("WITH weir_result (%s) AS (%s\n) SELECT %s FROM weir_result",
                                    names->str, sql, values->str);
}

gboolean
weir_odbc_postgres_open (WeirOdbcJob *job, GError **error)
{
  WeirOdbcStatement *statement = job->calls[0].statement;
  g_auto (GStrv) parts = weir_sql_text_split (WEIR_SQL_LEXICON_POSTGRES, statement->sql);
  gboolean is_spoilt = FALSE, is_described;

  if (g_strv_length (parts) != 1 || !can_be_nested (parts[0]))
    return weir_odbc_make_calls (job, error);

  is_described = weir_odbc_prepare (job, error) && weir_odbc_watch (job, statement->handle, error)
                 && weir_odbc_describe_result (job, statement->handle, error);
  weir_odbc_watch (job, NULL, NULL);
  /* Unless it is closed first, the driver leaks the description. */
  SQLFreeStmt (statement->handle, SQL_CLOSE);
  if (!is_described)
    return FALSE;
  SQLFreeHandle (SQL_HANDLE_STMT, g_steal_pointer (&statement->handle));

  for (guint i = 0; i < job->n_columns; i++)
    is_spoilt |= g_strv_contains (spoilt_types, job->columns[i].type_name);
  if (is_spoilt)
    nest (statement, parts[0], job->columns, job->n_columns);
  return weir_odbc_make_calls (job, error);
}
