/* A store keeps JSON documents by id, and their attachments by name. It is found by its URL's
 * scheme, and knows nothing of rows, mappings or patches.
 *
 * An id is UTF-8 with no control character: a collection's name, a slash, and more. A document is
 * a JSON object. Its member "@metadata" may have "@expires", in the form that sorts as text,
 * 2031-01-02T03:04:05.0000000Z; and "@attachments", a list of {"Name", "ContentType", "Size"}.
 *
 * No error of a store is a record's: what it would refuse, its limits must keep out. */
#pragma once

#include <weir/weir.h>

#define WEIR_KIND_DOCUMENT_STORE "document-store"

/* The collections whose names start with this are weir's own. */
#define WEIR_OWN_COLLECTIONS "weir_"

/* The options of the destination that say which store it talks to. */
typedef struct
{
  const char *url;
  gint64 timeout;
  const char *ca_file, *certificate_file, *key_file; /* For https. Each may be NULL. */
  gboolean only_reads; /* For `weir verify`: the connection makes nothing and holds no lock. */
} WeirDocumentEndpoint;

typedef struct
{
  const char *name, *content_type;
  WeirSpan bytes;
  gboolean is_removed;
} WeirAttachment;

typedef struct
{
  const char *id;
  WeirSpan json;       /* With no data if there is no such document, or is to be none. */
  gboolean is_stored;  /* `load` found it. A write that keeps the document then replaces it. */
  const char *version; /* The store's own note from `load`, which `write` gets back; or NULL. */

  /* For `write`: those that are put or removed. Removing a document removes all of its own. */
  const WeirAttachment *attachments;
  guint n_attachments;
} WeirStoredDocument;

typedef struct
{
  gsize max_size;         /* Of a document, by weir_node_measure(), which is no less than BSON's. */
  gsize max_attachment;   /* In bytes. */
  guint max_depth;        /* Of lists and maps, the document included. */
  gboolean refuses_nul;   /* In strings. No store gets one in a member's name. */
  gboolean ignores_case;  /* Of ids. */
  gboolean expires_alone; /* It removes expired documents itself. */
  guint max_documents;    /* That the ledger puts in one write, beside its own. */
  gsize max_attachment_name; /* In bytes. */
  gsize max_digits;          /* Of a number that is written out with no exponent. */
} WeirDocumentLimits;

typedef struct WeirDocumentStore WeirDocumentStore;

/* The start of a store's own struct. */
typedef struct
{
  const WeirDocumentStore *store;
  WeirContext *context;
  WeirDocumentLimits limits; /* A figure that is 0 sets no limit. */
} WeirDocumentConnection;

struct WeirDocumentStore
{
  WeirDescriptor head;

  /* Judges the endpoint, and the server too if weir_context_may_connect(). It changes nothing. */
  gboolean (*check) (WeirContext *context, const WeirDocumentEndpoint *endpoint, GError **error);
  /* A trial writes only to the store "sqlite", with no endpoint: it is then temporary. */
  WeirDocumentConnection *(*open) (WeirContext *context, const WeirDocumentEndpoint *endpoint,
                                   GError **error);
  /* Rolls back. */
  void (*close) (WeirDocumentConnection *connection);

  /* Optional, and with no round trip: fails with a record error for an id that it cannot hold. */
  gboolean (*check_id) (const WeirDocumentConnection *connection, const char *id, GError **error);

  /* Fills in each of the @documents, whose ids are distinct, in one round trip or one for each
   * collection. If there are several and they come to more than @max_bytes, it may stop and set
   * @is_cut_short; none of them counts then. */
  gboolean (*load) (WeirDocumentConnection *connection, WeirStoredDocument **documents, guint count,
                    gsize max_bytes, WeirArena *arena, gboolean *is_cut_short, GError **error);
  /* Fills in the content type and the bytes, or sets `is_removed` if there is none. */
  gboolean (*load_attachment) (WeirDocumentConnection *connection, const char *id,
                               WeirAttachment *attachment, WeirArena *arena, GError **error);
  /* Adds to @ids the first @limit of a collection, in an order of its own, that follow the id
   * @after unless that is NULL. With @expired_by, only those whose "@expires" is no later. */
  gboolean (*list) (WeirDocumentConnection *connection, const char *collection, const char *after,
                    const char *expired_by, guint limit, WeirArena *arena, GPtrArray *ids,
                    GError **error);
  /* Writes documents with distinct ids, each of which has been loaded since the last write or is
   * known not to exist. If someone else has written one since, it fails with a passing error,
   * unless `load` has kept them from doing so. Later loads and lists see the result. */
  gboolean (*write) (WeirDocumentConnection *connection, WeirStoredDocument **documents,
                     guint count, GError **error);

  /* A store with transactions of any size has these three, which are as in WeirStageDescriptor and
   * WeirResetInterface; its writes last only with `commit`. In any other, each write is atomic and
   * durable, and ledger.h makes the three of that. */
  gboolean (*recover) (WeirDocumentConnection *connection, WeirCheckpoint *stored, GError **error);
  /* It first writes the last @documents, of which there may be none. */
  gboolean (*commit) (WeirDocumentConnection *connection, WeirStoredDocument **documents,
                      guint count, const WeirCheckpoint *moved, GError **error);
  gboolean (*reset) (WeirContext *context, const WeirDocumentEndpoint *endpoint, GError **error);
};

/* The length of the collection's name that @id starts with. */
static inline gsize
weir_document_measure_collection (const char *id)
{
  return strcspn (id, "/");
}
