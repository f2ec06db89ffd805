/* What the parts of the store share. */
#pragma once

#include "commands.h"
#include "store.h"

#define ATTACHMENTS WEIR_OWN_COLLECTIONS "attachments"
#define LAYOUT_VERSION 1
#define EXPIRY "@metadata.@expires"

typedef struct
{
  WeirDocumentConnection base;
  WeirMongodbConnection *server;
  mongoc_client_session_t *session; /* From the first write on. */
  GHashTable *indexed;              /* The names of collections. */
} WeirMongodbStore;

/* The documents of one call that are in one collection. */
typedef struct
{
  char *name;
  GPtrArray *documents;
} WeirMongodbGroup;

WeirMongodbTarget weir_mongodb_store_aim (const WeirMongodbStore *store, const char *collection);
/* Returns: (transfer full): an array of WeirMongodbGroup. */
GArray *weir_mongodb_store_group (WeirStoredDocument **documents, guint count);
/* No error of a store is a record's. Returns FALSE. */
gboolean weir_mongodb_store_reclassify (GError **error);
/* Fails with a passing error unless each document is stored as it was loaded. */
gboolean weir_mongodb_store_check_unchanged (WeirMongodbStore *store,
                                             WeirStoredDocument **documents, guint count,
                                             GError **error);
/* An id has no line break, so a document's attachments lie together in the index of `_id`. */
bson_t *weir_mongodb_store_select_attachment (const char *id, const char *name);

/* These are the callbacks of WeirDocumentStore. */
gboolean weir_mongodb_store_load (WeirDocumentConnection *base, WeirStoredDocument **documents,
                                  guint count, gsize max_bytes, WeirArena *arena,
                                  gboolean *is_cut_short, GError **error);
gboolean weir_mongodb_store_load_attachment (WeirDocumentConnection *base, const char *id,
                                             WeirAttachment *attachment, WeirArena *arena,
                                             GError **error);
gboolean weir_mongodb_store_list (WeirDocumentConnection *base, const char *collection,
                                  const char *after, const char *expired_by, guint limit,
                                  WeirArena *arena, GPtrArray *ids, GError **error);
gboolean weir_mongodb_store_write (WeirDocumentConnection *base, WeirStoredDocument **documents,
                                   guint count, GError **error);
