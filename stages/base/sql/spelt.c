/* Names and numbers that come from no database. */
#include "applier-private.h"

int
weir_sql_find_alike (const WeirSqlTable *table, const char *name)
{
  int found = WEIR_SQL_NO_COLUMN;

  for (guint i = 0; i < table->n_columns; i++)
    {
      if (!weir_names_are_alike (table->columns[i].name, name))
        continue;
      if (found != WEIR_SQL_NO_COLUMN)
        return WEIR_SQL_NO_COLUMN;
      found = (int) i;
    }
  return found;
}

/* A long whole number is most likely an id, which is of no use once it is rounded. */
gboolean
weir_sql_check_digits (const WeirSqlColumn *column, const WeirValue *sent, const WeirValue *bound,
                       GError **error)
{
  gint64 integer;

  if (column->type != WEIR_TYPE_DOUBLE && bound->type != WEIR_TYPE_DOUBLE)
    return TRUE;
  for (guint i = *sent->as.text == '-'; i < sent->length; i++)
    if (!g_ascii_isdigit (sent->as.text[i]))
      return TRUE;
  if (weir_value_get_integer (sent, &integer) && integer <= WEIR_SQL_MAX_EXACT_INTEGER
      && integer >= -WEIR_SQL_MAX_EXACT_INTEGER)
    return TRUE;
  weir_sql_refuse_value (column, sent, error);
  return weir_hint (error, "The database would round it. A text column keeps every digit.");
}
