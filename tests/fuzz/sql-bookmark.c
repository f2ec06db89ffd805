#include "bookmark.h"
#include "fuzz.h"

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  g_autofree char *state = g_strndup (size > 0 ? (const char *) data : "", size);
  g_autoptr (GError) error = NULL;
  g_autoptr (WeirSqlBookmark) first = NULL, second = NULL;
  g_autofree char *written = NULL, *rewritten = NULL;

  first = weir_sql_bookmark_read (&(WeirMark){ .partition = "p", .state = state }, &error);
  if (first == NULL)
    return 0;
  written = weir_sql_bookmark_write (first);
  second = weir_sql_bookmark_read (&(WeirMark){ .partition = "p", .state = written }, &error);
  g_assert_no_error (error);
  rewritten = weir_sql_bookmark_write (second);
  g_assert_cmpstr (written, ==, rewritten);
  return 0;
}
