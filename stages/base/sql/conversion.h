/* From a field's value to one that the driver can bind. Each value passes here, so it is inline. */
#pragma once

#include "applier-private.h"

/* A double holds every whole number of this many digits. */
#define WEIR_SQL_EXACT_DIGITS 15

/* weir_sql_convert() for a long value from no database, which a column might cut short. */
gboolean weir_sql_convert_long (WeirSqlApplier *applier, const WeirSqlColumn *column,
                                WeirValue *value, GError **error);

static inline gboolean
weir_sql_convert (WeirSqlApplier *applier, const WeirSqlColumn *column, WeirValue *value,
                  GError **error)
{
  return value->type == WEIR_TYPE_NULL
         || applier->session->dialect->convert (
             column, value, (applier->demands & WEIR_SQL_TYPED) != 0, applier->arena, error);
}

/* Left to itself, each database would read "1,5" or "01/02/03" in a way of its own. */
static inline gboolean
weir_sql_convert_input (WeirSqlApplier *applier, const WeirRecord *record,
                        const WeirSqlInput *input, const WeirSqlColumn *column, WeirValue *value,
                        GError **error)
{
  if (!input->is_spelt)
    return (input->is_verbatim && !applier->session->dialect->converts_always)
           || weir_sql_convert (applier, column, value, error);
  if (value->type == WEIR_TYPE_STRING
      && !weir_spelling_read_field (input->spelling, record, column->type, value, applier->arena,
                                    error))
    {
      g_prefix_error (error, "column \"%s\" of type %s: ", column->name, column->native_type);
      return FALSE;
    }
  return value->length > WEIR_SQL_EXACT_DIGITS || value->type == WEIR_TYPE_TIME
             ? weir_sql_convert_long (applier, column, value, error)
             : weir_sql_convert (applier, column, value, error);
}
