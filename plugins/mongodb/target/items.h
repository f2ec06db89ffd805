/* Applies the keyed writer's items to one collection. */
#pragma once

#include "finder.h"
#include "keyed.h"

/* With @matches_fields, a key is looked for in the documents' fields; otherwise it is their `_id`.
 * Sets the outcome of each of the @items. */
gboolean weir_mongodb_apply (const WeirMongodbTarget *target, const GPtrArray *items,
                             gboolean matches_fields, WeirArena *arena, GError **error);
