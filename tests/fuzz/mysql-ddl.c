#include "ddl/statement.h"
#include "fuzz.h"

#include <string.h>

static void
check_stored_form (const WeirMysqlLayout *layout)
{
  g_autofree char *stored = weir_mysql_layout_format (layout);
  g_autoptr (WeirMysqlLayout) read = weir_mysql_layout_parse (stored, NULL);
  g_autofree char *again = NULL;

  g_assert (read != NULL && g_utf8_validate (stored, -1, NULL));
  again = weir_mysql_layout_format (read);
  g_assert (strcmp (stored, again) == 0);
}

/* Returns: (transfer full): the layout after the statement, if it gives one. */
static WeirMysqlLayout *
follow (const WeirMysqlLayout *layout, WeirSpan sql, const WeirMysqlSyntax *syntax)
{
  g_autoptr (WeirMysqlStatement) statement = weir_mysql_statement_parse (sql, syntax);
  g_autofree char *text = g_strndup (sql.data, sql.length);
  g_autoptr (GError) error = NULL;
  g_autofree char *rewrite = NULL;
  WeirMysqlLayout *next = weir_mysql_statement_create (statement, "latin1", &error);

  g_assert ((next == NULL) == (error != NULL));
  g_clear_error (&error);
  if (next == NULL && layout != NULL)
    {
      next = weir_mysql_statement_alter (statement, layout, &rewrite, &error);
      g_assert (next != NULL ? error == NULL : error != NULL && rewrite != NULL);
    }
  return next != NULL ? next : weir_mysql_layout_parse (text, NULL);
}

/* The first byte has the settings, and each line after it is a statement or a stored layout. */
int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  guint bits = size > 0 ? data[0] : 0;
  WeirMysqlSyntax syntax = { .database = "db",
                             .sql_mode = (bits & 4) | (bits & 8) << 17,
                             .is_mariadb = (bits & 1) != 0,
                             .version = (bits & 1) != 0 ? 101106 : 80400,
                             .folds_names = (bits & 2) != 0,
                             .has_explicit_timestamps = (bits & 16) != 0 };
  g_autoptr (WeirMysqlLayout) layout = NULL;

  for (size_t start = 1, length; start < size; start += length + 1)
    {
      const uint8_t *end = memchr (data + start, '\n', size - start);
      WeirMysqlLayout *next;

      length = end != NULL ? (size_t) (end - data) - start : size - start;
      next = follow (layout, (WeirSpan){ (const char *) data + start, length }, &syntax);
      if (next == NULL)
        continue;
      check_stored_form (next);
      g_clear_pointer (&layout, weir_mysql_layout_free);
      layout = next;
    }
  return 0;
}
