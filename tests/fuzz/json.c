#include "fuzz.h"

static void
check_round_trip (WeirSpan text)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autoptr (GString) written = g_string_new (NULL);
  WeirValue first, second;

  if (!weir_json_parse (text, arena, &first, NULL))
    return;
  weir_json_append (written, &first);
  g_assert_true (weir_json_parse ((WeirSpan){ written->str, written->len }, arena, &second, NULL));
  g_assert_true (weir_value_equal (&first, &second));
}

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  WeirSpan text = { (const char *) data, size };
  WeirFormatConfig config = { 0 };

  check_round_trip (text);
  fuzz_decoder ("json", &config, text);
  fuzz_decoder ("jsonl", &config, text);
  return 0;
}
