#include "fuzz.h"

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  g_autoptr (GPtrArray) columns = g_ptr_array_new ();
  WeirSpan text = { (const char *) data, size };

  fuzz_decoder ("csv", &(WeirFormatConfig){ .header = TRUE }, text);
  g_ptr_array_add (columns, (gpointer) "a");
  g_ptr_array_add (columns, (gpointer) "b");
  fuzz_decoder ("csv", &(WeirFormatConfig){ .columns = columns }, text);
  return 0;
}
