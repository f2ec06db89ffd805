#include "support.h"

static const WeirTable *
orders (const char *native_type)
{
  const WeirColumn columns[] = { { .name = "shop" },
                                 { .name = "id" },
                                 { .name = "qty", .native_type = native_type } };

  return weir_table_intern (&(WeirTable){ .schema = "sales",
                                          .name = "orders",
                                          .columns = columns,
                                          .n_columns = 3,
                                          .key = (const char *[]){ "shop", "id" },
                                          .n_key = 2 });
}

static void
test_equal_drafts_share_a_descriptor (void)
{
  char native_type[] = "int8";
  const WeirTable *table = orders (native_type);

  native_type[3] = '4';
  g_assert_true (orders ("int8") == table);
  g_assert_true (orders ("int4") != table);
  g_assert_cmpstr (weir_table_find_column (table, "qty")->native_type, ==, "int8");
}

static void
test_a_column_is_replaced_in_place_or_added_last (void)
{
  const WeirTable *replaced = weir_table_with_column (
      orders (NULL), &(WeirColumn){ .name = "id", .type = WEIR_TYPE_STRING });
  const WeirTable *added = weir_table_with_column (orders (NULL), &(WeirColumn){ .name = "x" });

  g_assert_cmpuint (replaced->n_columns, ==, 3);
  g_assert_cmpint (replaced->columns[1].type, ==, WEIR_TYPE_STRING);
  g_assert_cmpuint (replaced->n_key, ==, 2);
  g_assert_cmpstr (added->columns[3].name, ==, "x");
  g_assert_true (weir_table_without_column (added, "x") == orders (NULL));
}

static void
test_part_of_a_key_is_no_key (void)
{
  g_assert_cmpuint (weir_table_without_column (orders (NULL), "qty")->n_key, ==, 2);
  g_assert_cmpuint (weir_table_without_column (orders (NULL), "shop")->n_key, ==, 0);
}

static void
test_a_key_column_is_added_once (void)
{
  const WeirTable *table = weir_table_with_key_column (orders (NULL), "qty");

  g_assert_cmpuint (table->n_key, ==, 3);
  g_assert_cmpstr (table->key[2], ==, "qty");
  g_assert_true (weir_table_with_key_column (table, "qty") == table);
}

static void
test_a_glob_needs_a_dot_to_match_the_schema (void)
{
  g_assert_true (weir_table_matches (orders (NULL), "ord?rs"));
  g_assert_true (weir_table_matches (orders (NULL), "sales.*"));
  g_assert_true (weir_table_matches (orders (NULL), "*.orders"));
  g_assert_false (weir_table_matches (orders (NULL), "sales*"));
  g_assert_false (weir_table_matches (orders (NULL), "Orders"));
  g_assert_false (weir_table_matches (orders (NULL), "public.orders"));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/table/equal-drafts-share-a-descriptor", test_equal_drafts_share_a_descriptor);
  g_test_add_func ("/table/a-column-is-replaced-in-place-or-added-last",
                   test_a_column_is_replaced_in_place_or_added_last);
  g_test_add_func ("/table/part-of-a-key-is-no-key", test_part_of_a_key_is_no_key);
  g_test_add_func ("/table/a-key-column-is-added-once", test_a_key_column_is_added_once);
  g_test_add_func ("/table/a-glob-needs-a-dot-to-match-the-schema",
                   test_a_glob_needs_a_dot_to_match_the_schema);
  return g_test_run ();
}
