/* Follows statements for tests/e2e/test_mysql_ddl.py. A request is three texts, each with a NUL
 * after it: "is_mariadb version sql_mode has_explicit_timestamps is_shown"; a stored layout, or
 * nothing for a CREATE; and the statement. The answer is a line of JSON. */
#include "ddl/statement.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void
append_text (GString *out, const char *lead, const char *text)
{
  g_string_append (out, lead);
  if (text != NULL)
    weir_json_append_string (out, (WeirSpan){ text, strlen (text) });
  else
    g_string_append (out, "null");
}

static void
append_layout (GString *out, const WeirMysqlLayout *layout)
{
  g_autofree char *stored = weir_mysql_layout_format (layout);

  append_text (out, ",\"stored\":", stored);
  append_text (out, ",\"charset\":", layout->charset);
  g_string_append (out, ",\"key\":[");
  for (guint i = 0; i < layout->key->len; i++)
    append_text (out, i > 0 ? "," : "", layout->key->pdata[i]);
  g_string_append (out, "],\"columns\":[");
  for (guint i = 0; i < layout->columns->len; i++)
    {
      const WeirMysqlColumn *column = layout->columns->pdata[i];
      g_autoptr (GString) type = g_string_new (NULL);

      weir_mysql_column_append_type (column, type);
      append_text (out, i > 0 ? ",[" : "[", column->name);
      append_text (out, ",", type->str);
      append_text (out, ",", column->charset);
      append_text (out, ",", (column->flags & WEIR_MYSQL_NOT_NULL) != 0 ? "NO" : "YES");
      g_string_append_printf (out, ",%u", column->flags);
      append_text (out, ",", column->fill);
      g_string_append (out, column->has_known_default ? ",true" : ",false");
      append_text (out, ",", column->default_value);
      g_string_append_c (out, ']');
    }
  g_string_append_c (out, ']');
}

static void
answer (char *settings, const char *stored, const char *sql)
{
  WeirMysqlSyntax syntax = { .database = "db" };
  g_autoptr (WeirMysqlStatement) statement = NULL;
  g_autoptr (WeirMysqlLayout) old = NULL, layout = NULL;
  g_autoptr (GString) out = g_string_new (NULL);
  g_autoptr (GError) error = NULL;
  g_autofree char *rewrite = NULL;

  syntax.is_mariadb = strtoul (settings, &settings, 10) != 0;
  syntax.version = strtoul (settings, &settings, 10);
  syntax.sql_mode = strtoull (settings, &settings, 10);
  syntax.has_explicit_timestamps = strtoul (settings, &settings, 10) != 0;
  syntax.is_shown = strtoul (settings, &settings, 10) != 0;
  statement = weir_mysql_statement_parse ((WeirSpan){ sql, strlen (sql) }, &syntax);
  if (stored[0] == '\0')
    layout = weir_mysql_statement_create (statement, "utf8mb4", &error);
  else if ((old = weir_mysql_layout_parse (stored, &error)) != NULL)
    layout = weir_mysql_statement_alter (statement, old, &rewrite, &error);

  append_text (out, "{\"error\":", error != NULL ? error->message : NULL);
  append_text (out, ",\"rewrite\":", rewrite);
  if (layout != NULL)
    append_layout (out, layout);
  printf ("%s}\n", out->str);
  fflush (stdout);
}

int
main (void)
{
  char *texts[3] = { 0 };
  size_t sizes[3] = { 0 };

  for (int i = 0; getdelim (&texts[i], &sizes[i], '\0', stdin) > 0; i = (i + 1) % 3)
    if (i == 2)
      answer (texts[0], texts[1], texts[2]);
  for (int i = 0; i < 3; i++)
    free (texts[i]);
  return 0;
}
