/* Applies the keyed writer's items to one collection. */
#pragma once

#include "finder.h"
#include "keyed.h"

/* The documents that @item, a CLEAR, deletes. Fails with a record error. */
bson_t *weir_mongodb_select_scope (const WeirKeyedItem *item, WeirArena *arena, GError **error);

/* With @matches_fields, a key is looked for in the documents' fields; otherwise it is their `_id`.
 * Sets the outcome of each of the @items. */
gboolean weir_mongodb_apply (const WeirMongodbTarget *target, const GPtrArray *items,
                             gboolean matches_fields, WeirArena *arena, GError **error);

/* What the item would insert. Fails with a record error. */
bson_t *weir_mongodb_make_document (const WeirKeyedItem *item, gboolean matches_fields,
                                    WeirArena *arena, GError **error);
