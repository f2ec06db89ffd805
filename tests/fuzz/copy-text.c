#include "copy-text.h"
#include "fuzz.h"

static const WeirColumn columns[] = { { "a", WEIR_TYPE_STRING }, { "b", WEIR_TYPE_STRING } };

static void
append_escaped (GString *line, WeirSpan text)
{
  for (gsize i = 0; i < text.length; i++)
    if (text.data[i] == '\t')
      g_string_append (line, "\\t");
    else if (text.data[i] == '\\')
      g_string_append (line, "\\\\");
    else
      g_string_append_c (line, text.data[i]);
}

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  const WeirTable *table =
      weir_table_intern (&(WeirTable){ .columns = columns, .n_columns = G_N_ELEMENTS (columns) });
  WeirSpan text = { size > 0 ? (const char *) data : "", size };
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autoptr (GString) line = g_string_new ("\\N\t");
  const WeirMap *row;

  weir_pg_decode_copy_row (text, table, arena, NULL);

  /* Any bytes come back as they were. */
  append_escaped (line, text);
  g_string_append_c (line, '\n');
  row = weir_pg_decode_copy_row ((WeirSpan){ line->str, line->len }, table, arena, NULL);
  g_assert_nonnull (row);
  g_assert_cmpmem (row->values[1].as.text, row->values[1].length, text.data, text.length);
  return 0;
}
