/* For a stage that passes on what it writes: the applier notes what became of each record, in place
 * of rejecting any, and reads back the columns that the database filled in. */
#pragma once

#include "applier.h"

typedef struct
{
  GError *refusal;
  /* A value for each wanted column after the change, and before it; or NULL. The second is read
   * only for a delete and for a record with an old row. */
  const WeirValue *after, *before;
} WeirSqlOutcome;

typedef struct
{
  const GPtrArray *columns; /* WeirOptionEntry, whose keys are the wanted columns. */
  WeirArena *arena;         /* For one batch's outcomes. */
  GHashTable *outcomes;     /* By record. */
} WeirSqlReturning;

void weir_sql_returning_init (WeirSqlReturning *returning, const GPtrArray *columns);
void weir_sql_returning_clear (WeirSqlReturning *returning);
/* Forgets the last batch. */
void weir_sql_returning_start (WeirSqlReturning *returning, WeirArena *arena);
/* Adds an empty one if need be. */
WeirSqlOutcome *weir_sql_returning_get (WeirSqlReturning *returning, const WeirRecord *record);

/* Sets the type of each wanted column in the record's target, or leaves it where that is not known.
 */
gboolean weir_sql_returning_describe (WeirSqlApplier *applier, const WeirRecord *record,
                                      WeirType *types, GError **error);
