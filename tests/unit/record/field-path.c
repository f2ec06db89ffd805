#include "support.h"

#define ROW "{'a':{'b':[1,{'c':null}]},'km/h':2}"

static WeirValue
get (const char *text)
{
  g_autoptr (WeirFieldPath) path = weir_field_path_parse (text, NULL);

  return weir_field_path_get (path, test_row (ROW));
}

/* Removes the field if @json is NULL. */
static const WeirMap *
edit (const char *text, const char *json, GError **error)
{
  g_autoptr (WeirFieldPath) path = weir_field_path_parse (text, NULL);
  const WeirMap *row = test_row (ROW);
  const WeirMap *edited =
      json != NULL ? weir_field_path_set (path, test_arena (), row, test_value (json), error)
                   : weir_field_path_remove (path, test_arena (), row);

  assert_row (row, ROW);
  return edited;
}

static void
test_steps_lead_into_maps_and_lists (void)
{
  assert_json (get ("/"), ROW);
  assert_json (get ("/a/b[0]"), "1");
  assert_json (get ("/a/b[1]/c"), "null");
  assert_json (get ("/'km/h'"), "2");
  assert_json (get ("/\"km/h\""), "2");
}

static void
test_a_missing_step_gives_absent (void)
{
  static const char *const texts[] = { "/A", "/a/b[2]", "/a[0]", "/a/b/c", "/a/b[1]/c/d", "[0]" };

  for (gsize i = 0; i < G_N_ELEMENTS (texts); i++)
    g_assert_cmpint (get (texts[i]).type, ==, WEIR_TYPE_ABSENT);
}

static void
test_malformed_paths_are_refused (void)
{
  static const char *const texts[] = {
    "a", "/a/", "//a", "/a[", "/a[-1]", "/a[x]", "/a[9999999999]", "/'a", "/'a'b", "/a*"
  };

  for (gsize i = 0; i < G_N_ELEMENTS (texts); i++)
    {
      g_autoptr (GError) error = NULL;

      g_assert_null (weir_field_path_parse (texts[i], &error));
      g_assert_nonnull (strstr (error->message, texts[i]));
      g_assert_nonnull (weir_error_get_hint (error));
    }
}

static void
test_set_replaces_or_adds_the_last_step (void)
{
  assert_row (edit ("/a", "5", NULL), "{'a':5,'km/h':2}");
  assert_row (edit ("/a/b[1]/d", "5", NULL), "{'a':{'b':[1,{'c':null,'d':5}]},'km/h':2}");
  assert_row (edit ("/a/b[2]", "5", NULL), "{'a':{'b':[1,{'c':null},5]},'km/h':2}");
  assert_row (edit ("/", "{'z':1}", NULL), "{'z':1}");
}

static void
test_set_needs_the_parent (void)
{
  static const char *const texts[] = { "/x/y", "/a/b[3]", "/'km/h'/x", "/" };

  for (gsize i = 0; i < G_N_ELEMENTS (texts); i++)
    {
      g_autoptr (GError) error = NULL;

      g_assert_null (edit (texts[i], "5", &error));
      g_assert_error (error, WEIR_ERROR, WEIR_ERROR_RECORD);
    }
}

static void
test_remove_takes_out_a_field_or_an_item (void)
{
  assert_row (edit ("/a", NULL, NULL), "{'km/h':2}");
  assert_row (edit ("/a/b[0]", NULL, NULL), "{'a':{'b':[{'c':null}]},'km/h':2}");
  assert_row (edit ("/a/x/y", NULL, NULL), ROW);
}

static void
test_any_name_reads_back_from_its_path (void)
{
  static const char *const names[] = { "plain name", "km/h", "", "'", "a\\'[0]", "*", "\\" };

  for (gsize i = 0; i < G_N_ELEMENTS (names); i++)
    {
      g_autoptr (WeirFieldPath) path = weir_field_path_new (names[i]);
      g_autoptr (WeirFieldPath) read =
          weir_field_path_parse (weir_field_path_get_text (path), NULL);

      g_assert_cmpstr (weir_field_path_get_column (read), ==, names[i]);
      g_assert_cmpuint (weir_field_path_get_depth (read), ==, 1);
    }
}

static void
test_one_path_serves_many_shapes (void)
{
  g_autoptr (WeirFieldPath) path = weir_field_path_new ("x");

  for (int i = 0; i < 200; i++)
    assert_json (
        weir_field_path_get (
            path, test_row (weir_arena_printf (
                      test_arena (), i % 7 < 3 ? "{'x':1,'f%d':0}" : "{'f%d':0,'x':1}", i % 50))),
        "1");
}

static void
test_wildcards_match_names_and_items (void)
{
  g_autoptr (WeirFieldPath) path = weir_field_path_parse_pattern ("/ssn_*[*]/a?/'*'", NULL);

  g_assert_true (weir_field_path_has_wildcards (path));
  g_assert_null (weir_field_path_get_column (path));
  g_assert_true (weir_field_path_matches_name (path, 0, (WeirSpan){ "ssn_", 4 }));
  g_assert_true (weir_field_path_matches_name (path, 0, (WeirSpan){ "ssn_a b", 7 }));
  g_assert_false (weir_field_path_matches_name (path, 0, (WeirSpan){ "my_ssn_1", 8 }));
  g_assert_true (weir_field_path_get_step (path, 1).is_wild);
  g_assert_false (weir_field_path_matches_name (path, 1, (WeirSpan){ "0", 1 }));
  g_assert_true (weir_field_path_matches_name (path, 2, (WeirSpan){ "aé", 3 }));
  g_assert_false (weir_field_path_matches_name (path, 2, (WeirSpan){ "a", 1 }));
  g_assert_false (weir_field_path_matches_name (path, 3, (WeirSpan){ "x", 1 }));
  g_assert_cmpstr (weir_field_path_get_name (path, 3), ==, "*");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/field-path/steps-lead-into-maps-and-lists",
                   test_steps_lead_into_maps_and_lists);
  g_test_add_func ("/field-path/a-missing-step-gives-absent", test_a_missing_step_gives_absent);
  g_test_add_func ("/field-path/malformed-paths-are-refused", test_malformed_paths_are_refused);
  g_test_add_func ("/field-path/set-replaces-or-adds-the-last-step",
                   test_set_replaces_or_adds_the_last_step);
  g_test_add_func ("/field-path/set-needs-the-parent", test_set_needs_the_parent);
  g_test_add_func ("/field-path/remove-takes-out-a-field-or-an-item",
                   test_remove_takes_out_a_field_or_an_item);
  g_test_add_func ("/field-path/any-name-reads-back-from-its-path",
                   test_any_name_reads_back_from_its_path);
  g_test_add_func ("/field-path/one-path-serves-many-shapes", test_one_path_serves_many_shapes);
  g_test_add_func ("/field-path/wildcards-match-names-and-items",
                   test_wildcards_match_names_and_items);
  return g_test_run ();
}
