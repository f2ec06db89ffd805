/* The newest error records without their rows, which are as the origin made them and so hold what
 * processors would have masked. */
#pragma once

#include "state.h"

/* Sets @list to a map for each, newest first: id, time, stage, code, message, hint, op, schema and
 * table. */
gboolean weir_recent_errors_list (WeirState *state, guint count, WeirArena *arena, WeirValue *list,
                                  GError **error);
