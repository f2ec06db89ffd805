/* What a line of `changes` says of its values beyond what their JSON shows. A value's detail is the
 * name of its type or subtype or, for a map or a list, an object with the details of its members.
 */
#pragma once

#include <weir/value.h>

/* The type that the JSON alone would not tell; else absent. @value may be NULL. */
WeirType weir_changes_find_hidden_type (const WeirValue *value);
/* Gives a value from the JSON the type that its column has. */
gboolean weir_changes_restore_type (WeirValue *value, WeirType type, WeirArena *arena);

/* Whether @value, which may be NULL, needs a detail though it is said to have the type @told. */
gboolean weir_changes_needs_detail (const WeirValue *value, WeirType told);
void weir_changes_append_detail (GString *out, const WeirValue *value);
/* Changes a field that was just parsed, and what it holds. Returns FALSE if @detail does not fit.
 */
gboolean weir_changes_restore_detail (WeirValue *value, const WeirValue *detail, WeirArena *arena);
