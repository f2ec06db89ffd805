#include "copy-text.h"
#include "support.h"

static const WeirMap *
decode (const char *line, guint n_columns)
{
  static const WeirColumn columns[] = { { "a", WEIR_TYPE_STRING },
                                        { "b", WEIR_TYPE_STRING },
                                        { "c", WEIR_TYPE_BOOLEAN } };
  const WeirTable *table =
      weir_table_intern (&(WeirTable){ .columns = columns, .n_columns = n_columns });
  g_autoptr (GError) error = NULL;
  const WeirMap *row = weir_pg_decode_copy_row (weir_span (line), table, test_arena (), &error);

  g_assert_true ((row == NULL) == (error != NULL));
  return row;
}

static void
test_null_differs_from_empty_and_from_its_own_spelling (void)
{
  assert_row (decode ("\\N\t\tt\n", 3), "{'a':null,'b':'','c':true}");
  assert_row (decode ("\\\\N\tN\t\\N\n", 3), "{'a':'\\\\N','b':'N','c':null}");
}

static void
test_escapes_are_undone (void)
{
  const WeirMap *row = decode ("x\\b\\f\\n\\r\\t\\v\\\\\ty\\\\z\n", 2);

  g_assert_cmpmem (row->values[0].as.text, row->values[0].length, "x\b\f\n\r\t\v\\", 8);
  g_assert_cmpmem (row->values[1].as.text, row->values[1].length, "y\\z", 3);
}

static void
test_empty_line_is_one_empty_field_or_none (void)
{
  assert_row (decode ("\n", 1), "{'a':''}");
  assert_row (decode ("\n", 0), "{}");
}

static void
test_malformed_row_is_refused (void)
{
  const char *const lines[] = {
    "", "x\ty", "x\n", "x\ty\tz\n", "x\\\ty\n", "x\ty\\\n", "x\\N\ty\n"
  };

  for (gsize i = 0; i < G_N_ELEMENTS (lines); i++)
    g_assert_null (decode (lines[i], 2));
  g_assert_null (decode ("x\n", 0));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/copy-text/null-differs-from-empty-and-from-its-own-spelling",
                   test_null_differs_from_empty_and_from_its_own_spelling);
  g_test_add_func ("/copy-text/escapes-are-undone", test_escapes_are_undone);
  g_test_add_func ("/copy-text/empty-line-is-one-empty-field-or-none",
                   test_empty_line_is_one_empty_field_or_none);
  g_test_add_func ("/copy-text/malformed-row-is-refused", test_malformed_row_is_refused);
  return g_test_run ();
}
