/* For `weir verify`: a value in one form, whether it is about to be written to a column or has been
 * read from it. */
#pragma once

#include "sql-dialect.h"

/* What a column does to the values that it takes. */
typedef struct
{
  WeirType type;
  gboolean is_enforced; /* Otherwise it keeps a value of any type as it comes. */
  gboolean is_single;   /* A float of four bytes. */
  gboolean ignores_trailing_spaces, ignores_case;
  int scale;     /* The digits that it rounds to; WEIR_SQL_NO_SCALE if it does not. */
  guint padding; /* The length to which it fills bytes with zeros. */
} WeirSqlStoredForm;

#define WEIR_SQL_NO_SCALE G_MININT

WeirSqlStoredForm weir_sql_find_stored_form (const WeirSqlDialect *dialect,
                                             const WeirSqlColumn *column);
WeirValue weir_sql_to_stored_form (const WeirSqlStoredForm *form, WeirValue value,
                                   WeirArena *arena);

/* Whether only the database knows what it would make of the value. */
gboolean weir_sql_needs_respelling (const WeirSqlColumn *column, const WeirValue *value);
/* Has the database spell each of the @values (WeirValue *) as the column would. One that it refuses
 * stays as it is. */
gboolean weir_sql_respell (WeirSqlConnection *connection, const WeirSqlDialect *dialect,
                           const WeirSqlColumn *column, WeirValue *const *values, guint count,
                           WeirArena *arena, GError **error);
