/* What a script may do in the destination's transaction. Each call that fails is undone whole, so
 * that the script can carry on alike on every database. */
#pragma once

#include "applier-private.h"

/* Around each call of the script. Without @keep, all that it did is undone. */
gboolean weir_sql_enter_script (WeirSqlApplier *applier, GError **error);
gboolean weir_sql_leave_script (WeirSqlApplier *applier, gboolean keep, GError **error);

/* Both set @refusal for an error that the script may deal with, and fail on any other. */
gboolean weir_sql_write_for_script (WeirSqlApplier *applier, const WeirRecord *const *records,
                                    guint count, GError **refusal, GError **error);
gboolean weir_sql_fetch_for_script (WeirSqlApplier *applier, const char *sql, WeirSqlFetch *fetch,
                                    GError **refusal, GError **error);
