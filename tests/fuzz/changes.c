#include "formats.h"
#include "fuzz.h"

/* Returns: (transfer full) (nullable): the line as weir writes it, if it is a record. */
static char *
rewrite (WeirSpan line)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autoptr (WeirJsonReader) json = weir_json_reader_new ();
  g_autoptr (GError) error = NULL;
  const WeirRecord *record = weir_changes_parse (json, line, NULL, arena, &error);
  GString *written;

  if (record == NULL)
    return NULL;
  written = g_string_new (NULL);
  weir_changes_append (written, record, arena);
  return g_string_free (written, FALSE);
}

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  WeirSpan text = { (const char *) data, size };
  WeirFormatConfig config = { 0 };
  g_autofree char *once = rewrite (text);
  g_autofree char *twice = once != NULL ? rewrite ((WeirSpan){ once, strlen (once) }) : NULL;

  g_assert_cmpstr (twice, ==, once);
  fuzz_decoder ("changes", &config, text);
  return 0;
}
