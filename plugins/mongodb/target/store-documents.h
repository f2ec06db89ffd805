/* The store's JSON as BSON, and back. `_id` is the id, so a member of that name gets another
 * underscore, and so do `__id` and the rest. */
#pragma once

#include "bson-values.h"

/* Returns: (transfer full) */
bson_t *weir_mongodb_encode_document (const char *id, WeirSpan json, WeirArena *arena,
                                      GError **error);
gboolean weir_mongodb_decode_document (const bson_t *document, WeirArena *arena, WeirSpan *json,
                                       GError **error);
