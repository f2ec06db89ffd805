#include "shape-private.h"
#include "support.h"

static const WeirShape *
shape_of (WeirArena *arena, const char *first, const char *second)
{
  return weir_shape_get (arena, (WeirSpan[]){ weir_span (first), weir_span (second) }, 2);
}

static void
test_equal_names_share_a_shape (void)
{
  const WeirShape *shape = shape_of (NULL, "a", "b");

  g_assert_true (shape_of (test_arena (), "a", "b") == shape);
  g_assert_cmpuint (weir_shape_get_id (shape_of (NULL, "b", "a")), !=, weir_shape_get_id (shape));
  g_assert_true (shape_of (NULL, "ab", "") != shape);
}

static void
test_every_field_of_a_wide_shape_is_found (void)
{
  WeirSpan names[1000];
  const WeirShape *shape;

  for (guint i = 0; i < G_N_ELEMENTS (names); i++)
    names[i] = weir_span (weir_arena_printf (test_arena (), "c%u", i));
  shape = weir_shape_get (NULL, names, G_N_ELEMENTS (names));
  for (guint i = 0; i < G_N_ELEMENTS (names); i++)
    g_assert_cmpint (weir_shape_find (shape, names[i]), ==, i);
  g_assert_cmpint (weir_shape_find (shape, weir_span ("C1")), ==, -1);
  g_assert_null (weir_map_lookup (weir_map_empty (), "c1"));
}

static void
test_a_repeated_name_is_told (void)
{
  g_assert_true (shape_of (NULL, "a", "a")->has_repeats);
  g_assert_cmpstr (weir_shape_get_repeat (shape_of (NULL, "a", "a")), ==, "a");
  g_assert_false (shape_of (NULL, "a", "A")->has_repeats);
}

static void
test_an_absent_value_is_not_found (void)
{
  WeirMap *map = weir_map_new (test_arena (), shape_of (NULL, "a", "b"));

  map->values[1] = weir_value_null ();
  g_assert_null (weir_map_lookup (map, "a"));
  g_assert_true (weir_map_lookup (map, "b") == &map->values[1]);
  assert_row (map, "{'b':null}");
}

static void
spend_shared_budget (void)
{
  gboolean is_shared = TRUE;

  for (guint i = 0; is_shared; i++)
    {
      g_autoptr (WeirArena) arena = weir_arena_new ();

      g_assert_cmpuint (i, <, 1000000);
      is_shared = shape_of (arena, weir_arena_printf (arena, "%u", i), "")->is_shared;
    }
}

static void
test_past_the_budget_only_shapes_from_data_go_unshared (void)
{
  const WeirShape *early = shape_of (test_arena (), "early", "shape");

  spend_shared_budget ();
  g_assert_false (shape_of (test_arena (), "late", "from data")->is_shared);
  g_assert_true (shape_of (NULL, "late", "from a table")->is_shared);
  g_assert_true (shape_of (test_arena (), "early", "shape") == early);
}

static void
test_a_path_is_not_misled_by_a_freed_shape (void)
{
  g_autoptr (WeirFieldPath) wanted = weir_field_path_new ("wanted");
  g_autoptr (WeirFieldPath) added = weir_field_path_new ("added");

  spend_shared_budget ();
  for (guint i = 0; i < 100; i++)
    {
      g_autoptr (WeirArena) arena = weir_arena_new ();
      WeirMap *row = weir_map_new (arena, i % 3 == 0 ? shape_of (arena, "wanted", "other")
                                                     : shape_of (arena, "other", "wanted"));

      row->values[i % 3 != 0] = weir_value_integer (1);
      assert_json (weir_field_path_get (wanted, row), "1");
      assert_row (weir_field_path_set (added, arena, row, weir_value_integer (2), NULL),
                  "{'wanted':1,'added':2}");
    }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/shape/equal-names-share-a-shape", test_equal_names_share_a_shape);
  g_test_add_func ("/shape/every-field-of-a-wide-shape-is-found",
                   test_every_field_of_a_wide_shape_is_found);
  g_test_add_func ("/shape/a-repeated-name-is-told", test_a_repeated_name_is_told);
  g_test_add_func ("/shape/an-absent-value-is-not-found", test_an_absent_value_is_not_found);
  g_test_add_func ("/shape/past-the-budget-only-shapes-from-data-go-unshared",
                   test_past_the_budget_only_shapes_from_data_go_unshared);
  g_test_add_func ("/shape/a-path-is-not-misled-by-a-freed-shape",
                   test_a_path_is_not_misled_by_a_freed_shape);
  return g_test_run ();
}
