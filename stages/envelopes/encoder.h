/* What the two writers share. */
#pragma once

#include "members.h"

/* Makes any operation an insert, an update or a delete. A snapshot's row is an upsert, and a
 * truncate is WEIR_OPERATION_UNSUPPORTED. */
gboolean weir_envelope_get_operation (const WeirRecord *record, WeirArena *arena,
                                      WeirOperation *operation, GError **error);

/* When the change was made, in microseconds since 1970; or else now. */
gint64 weir_envelope_get_time (const WeirRecord *record);

/* The value of a key column, or NULL with @error set. */
const WeirValue *weir_envelope_get_key_value (const WeirRecord *record, const char *name,
                                              GError **error);
