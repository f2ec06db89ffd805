#include "sql-text.h"
#include "fuzz.h"

#include <string.h>

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  g_autofree char *sql = g_strndup (size > 0 ? (const char *) data : "", size);
  g_auto (WeirSqlText) text = weir_sql_text_scan (sql, "$");
  g_auto (GStrv) statements = weir_sql_text_split (sql);

  g_assert (strchr (sql, '?') != NULL || (text.n_placeholders == 0 && strcmp (text.sql, sql) == 0));
  g_assert (g_strv_length (statements) <= text.n_statements);
  return 0;
}
