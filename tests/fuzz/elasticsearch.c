#include "codec.h"
#include "fuzz.h"

/* Whatever a result holds, an item is refused only with a reason, and a document that was read
 * makes two lines. */
int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  WeirValue result =
      weir_http_read_json (&(WeirHttpReply){ .body = { (const char *) data, size } }, arena);

  for (guint is_read = 0; is_read < 2; is_read++)
    {
      WeirKeyedItem item = { WEIR_KEYED_MERGE, .name = "a", .id = { "1", 1 },
                             .row = weir_map_empty () };
      WeirSearchAction action = { &item };
      g_autoptr (GString) lines = g_string_new (NULL);
      g_autoptr (GError) error = NULL;
      gboolean succeeded = is_read ? weir_search_take_read (&action, &result, arena, &error)
                                   : weir_search_take_write (&action, &result, arena, &error);

      g_assert_true (succeeded == (error == NULL));
      g_assert_true ((item.outcome == WEIR_KEYED_REFUSED)
                     == g_error_matches (item.error, WEIR_ERROR, WEIR_ERROR_RECORD));
      g_clear_error (&item.error);
      if (!action.was_read)
        continue;
      g_assert_true (weir_search_append_write (lines, &action, arena, NULL));
      g_assert_true (strchr (strchr (lines->str, '\n') + 1, '\n') == lines->str + lines->len - 1);
    }
  return 0;
}
