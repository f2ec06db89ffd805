/* The input is a column's type, a line break, and a value for it. */
#include "fuzz.h"
#include "target/dialect.h"

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autofree char *text = g_utf8_make_valid (size > 0 ? (const char *) data : "", (gssize) size);
  g_auto (GStrv) parts = g_strsplit (text, "\n", 2);
  g_autoptr (GError) error = NULL;
  WeirMysqlDetails details = { 0 };
  WeirSqlColumn column = { "c", .details = &details };
  WeirMysqlColumn again, joined;
  WeirValue value;

  if (g_strv_length (parts) < 2 || !weir_mysql_parse_type (parts[0], arena, &details.type))
    return 0;
  column.type = weir_mysql_column_get_value_type (&details.type);
  column.native_type = weir_mysql_spell_type (&details.type, arena);
  g_assert (weir_mysql_parse_type (column.native_type, arena, &again));
  g_assert (strcmp (weir_mysql_spell_type (&again, arena), column.native_type) == 0);
  g_assert (weir_mysql_join_types (&details.type, &again, arena, &joined));

  /* What goes into a statement with no quotes is a number and nothing more. */
  value = weir_value_string (parts[1]);
  if (weir_mysql_convert (&column, &value, FALSE, arena, &error) && value.type <= WEIR_TYPE_DECIMAL)
    g_assert (weir_mysql_is_number (weir_value_get_text (&value, arena)));
  return 0;
}
