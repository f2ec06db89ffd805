#include "attributes.h"
#include "fuzz.h"

/* What is read can be written, and then reads the same. */
int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  g_autofree char *text = g_strndup (size > 0 ? (const char *) data : "", size);
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autoptr (GError) error = NULL;
  g_autoptr (GArray) first = weir_odbc_attributes_parse (text, arena, &error);
  g_autofree char *joined = first != NULL ? weir_odbc_attributes_join (first) : NULL;
  g_autoptr (GArray) second = NULL;

  g_assert ((first == NULL) == (error != NULL));
  if (first == NULL)
    return 0;
  second = weir_odbc_attributes_parse (joined, arena, NULL);
  g_assert (second != NULL && second->len == first->len);
  for (guint i = 0; i < first->len; i++)
    g_assert_cmpstr (g_array_index (first, WeirOdbcAttribute, i).value, ==,
                     g_array_index (second, WeirOdbcAttribute, i).value);
  return 0;
}
