/* A record as `weir preview` shows it and `weir test` compares it. */
#pragma once

#include "object.h"
#include "trial.h"

/* "insert", "truncate" and so on; or the text of a code that is none of these; or NULL. */
const char *weir_view_name_operation (const WeirRecord *record, WeirArena *arena);

/* A map of op, schema, table, key, row, old and attributes, where the record has them. */
WeirValue weir_view_record (const WeirRecord *record, gboolean with_incidental, WeirArena *arena);

/* A map of the step's stage, and the code, message and hint of its cause. */
WeirValue weir_view_refusal (const WeirStep *step, WeirArena *arena);

/* A map whose "error" has the message and the hint, redacted. */
WeirValue weir_view_failure (const GError *error, WeirArena *arena);

/* The member of a value that may be no map; absent if there is none. */
WeirValue weir_view_get (const WeirValue *map, const char *name);

/* A map with the members of both, @second's where both have one. */
WeirValue weir_view_merge (const WeirValue *first, const WeirValue *second, WeirArena *arena);

/* A copy with weir_redact() applied to each string. */
WeirValue weir_view_redact (const WeirValue *value, WeirArena *arena);

/* As JSON with a space after each comma and colon, which is YAML too. */
void weir_view_append (GString *out, const WeirValue *value);
