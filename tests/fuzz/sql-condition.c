/* The input is the condition of a MOLT filter, in each dialect. */
#include "sql-condition.h"

#include "compile.h"
#include "fuzz.h"

/* A name in the result would be text that had got out of its quotes. */
static const char *
look_up (const char *name, gpointer data)
{
  g_error ("the expression reads the parameter %s", name);
  return NULL;
}

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  g_autofree char *sql = g_utf8_make_valid (size > 0 ? (const char *) data : "", (gssize) size);

  for (int dialect = WEIR_CONDITION_POSTGRES; dialect <= WEIR_CONDITION_MYSQL; dialect++)
    {
      g_autoptr (WeirArena) arena = weir_arena_new ();
      g_autoptr (GPtrArray) columns = g_ptr_array_new ();
      g_autoptr (GError) error = NULL;
      WeirTerms terms = { arena, dialect, columns };
      const char *text = weir_condition_translate (&terms, sql, &error);
      g_autoptr (WeirExpression) expression = NULL;
      gsize at;

      g_assert_true ((text == NULL) == (error != NULL));
      g_assert_true (g_utf8_validate (text != NULL ? text : error->message, -1, NULL));
      if (text != NULL)
        expression = weir_expression_compile (text, &(WeirParameters){ look_up }, &at, &error);
    }
  return 0;
}
