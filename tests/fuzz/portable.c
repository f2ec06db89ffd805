#include "portable.h"
#include "fuzz.h"

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  static const char *const types[] = { "text[]", "integer[]", "boolean[]", "vector(3)" };
  g_autoptr (WeirArena) arena = weir_arena_new ();
  WeirValue text = weir_value_text (WEIR_TYPE_STRING, (const char *) data, size), time = text;

  for (gsize i = 0; i < G_N_ELEMENTS (types); i++)
    {
      WeirValue read =
          weir_portable_read_array (&(WeirColumn){ .native_type = types[i] }, text, TRUE, arena);

      g_assert (read.type == WEIR_TYPE_LIST ? read.length < size : weir_value_equal (&read, &text));
    }
  time.type = WEIR_TYPE_ZONED_TIMESTAMP;
  g_assert (weir_portable_spell_time (time, arena).length <= size + strlen (":00"));
  return 0;
}
