#include "fuzz.h"
#include "text.h"

static const char document[] = "{\"a\": {\"b\": [1, {\"c\": null}, []]}, \"km/h\": 2, \"\": 3}";

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  g_autofree char *text = g_utf8_make_valid (size > 0 ? (const char *) data : "", (gssize) size);
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autoptr (WeirFieldPath) path = weir_field_path_parse (text, NULL);
  g_autoptr (WeirFieldPath) pattern = weir_field_path_parse_pattern (text, NULL);
  g_autoptr (WeirFieldPath) named = weir_field_path_new (text);
  g_autoptr (WeirFieldPath) reread = weir_field_path_parse (weir_field_path_get_text (named), NULL);
  WeirValue row, found, marker = weir_value_integer (42);
  const WeirMap *changed;

  /* Any name can be written as a path. */
  g_assert_nonnull (reread);
  g_assert_cmpstr (weir_field_path_get_column (reread), ==, text);
  g_assert_true (weir_field_path_matches_name (reread, 0, weir_span (text)));

  /* A pattern is a plain path unless it has a wildcard, and each name in it matches itself. */
  g_assert_true ((path != NULL) == (pattern != NULL && !weir_field_path_has_wildcards (pattern)));
  for (guint i = 0; pattern != NULL && i < weir_field_path_get_depth (pattern); i++)
    {
      const char *name = weir_field_path_get_step (pattern, i).name;

      g_assert_true (weir_field_path_matches_name (pattern, i, weir_span (name != NULL ? name : ""))
                     == (name != NULL));
    }
  if (path == NULL)
    return 0;

  g_assert_true (weir_json_parse (weir_span (document), arena, &row, NULL));
  weir_field_path_remove (path, arena, row.as.map);
  changed = weir_field_path_set (path, arena, row.as.map, marker, NULL);
  found = weir_field_path_get (path, changed != NULL ? changed : row.as.map);
  g_assert_true (weir_value_equal (&found, &marker) == (changed != NULL));
  return 0;
}
