/* Finds the documents that have given values in given fields. Neither a value nor a name is ever
 * taken for an operator, a pattern or a path. */
#pragma once

#include "commands.h"

typedef struct WeirMongodbFinder WeirMongodbFinder;

/* The field of this name in a WeirKeyedItem's key. Returns: (transfer full) */
WeirFieldPath *weir_mongodb_find_path (const char *name);

/* The fields are named as in a WeirKeyedItem's key. */
WeirMongodbFinder *weir_mongodb_finder_new (const WeirSpan *names, guint count);
void weir_mongodb_finder_free (WeirMongodbFinder *finder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirMongodbFinder, weir_mongodb_finder_free)

/* @values, one for each field, as the calls below take them. Fails with a record error. */
bson_t *weir_mongodb_finder_spell (const WeirMongodbFinder *finder, const WeirValue *values,
                                   WeirArena *arena, GError **error);
bson_t *weir_mongodb_finder_new_filter (const WeirMongodbFinder *finder, const bson_t *key);

typedef struct
{
  bson_t *key;
  bson_t *found; /* The caller frees both. */
} WeirMongodbSearch;

/* Sets what each of the @searches has found. Unless it @wants_all of a document, that may be no
 * more than its `_id` and those fields. */
gboolean weir_mongodb_finder_run (WeirMongodbFinder *finder, const WeirMongodbTarget *target,
                                  const GPtrArray *searches, gboolean wants_all, GError **error);

/* Gives a new collection a unique index on the fields, and warns of an old one that has none. */
gboolean weir_mongodb_finder_prepare (const WeirMongodbFinder *finder,
                                      const WeirMongodbTarget *target, GError **error);
