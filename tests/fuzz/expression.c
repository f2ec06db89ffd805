#include "compile.h"
#include "formats.h"
#include "fuzz.h"
#include "text.h"

static const char change[] =
    "{\"op\": 3, \"table\": \"t\", \"key\": [\"i\"], \"attributes\": {\"a\": \"b\"},"
    "\"row\": {\"i\": 7, \"d\": 1.50, \"s\": \"x\", \"n\": null, \"l\": [1, {\"b\": true}]},"
    "\"old\": {\"i\": -9223372036854775808}}";

static const char *
look_up (const char *name, gpointer data)
{
  return g_str_equal (name, "p") ? "12" : NULL;
}

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  g_autofree char *text = g_utf8_make_valid (size > 0 ? (const char *) data : "", (gssize) size);
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autoptr (WeirJsonReader) json = weir_json_reader_new ();
  g_autoptr (WeirExpression) expression = NULL;
  g_autoptr (GError) error = NULL;
  const WeirRecord *record = weir_changes_parse (json, weir_span (change), NULL, arena, NULL);
  WeirParameters parameters = { .lookup = look_up };
  gsize problem_at = 0;
  WeirValue value;

  g_free (weir_expression_substitute (text, &parameters, &problem_at, NULL));
  expression = weir_expression_compile (text, &parameters, &problem_at, &error);
  if (expression == NULL)
    {
      g_assert_nonnull (error);
      g_assert_cmpuint (problem_at, <=, strlen (text));
    }
  else if (weir_expression_evaluate (expression, record, arena, &value, &error))
    g_assert_true (weir_utf8_validate (weir_value_get_text (&value, arena)));
  else
    g_assert_error (error, WEIR_ERROR, WEIR_ERROR_RECORD);
  return 0;
}
