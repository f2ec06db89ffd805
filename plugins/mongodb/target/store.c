/* The store of documents. */
#include "store-private.h"
#include "target.h"

#define MAX_ID 2048
/* It leaves room for the id, and for an attachment's name and type. */
#define MAX_SIZE (WEIR_BSON_MAX_SIZE - 16 * 1024)
#define MAX_DEPTH 100
/* A transaction must fit in a fraction of the cache, and end within a minute. With the smallest
 * cache, a hundred thousand tiny documents are too many. */
#define MAX_DOCUMENTS 16384

WeirMongodbTarget
weir_mongodb_store_aim (const WeirMongodbStore *store, const char *collection)
{
  gboolean is_in_transaction =
      store->session != NULL && mongoc_client_session_in_transaction (store->session);

  return (WeirMongodbTarget){ store->server, is_in_transaction ? store->session : NULL,
                              store->server->database, collection };
}

static void
group_clear (gpointer group)
{
  g_free (((WeirMongodbGroup *) group)->name);
  g_ptr_array_unref (((WeirMongodbGroup *) group)->documents);
}

GArray *
weir_mongodb_store_group (WeirStoredDocument **documents, guint count)
{
  GArray *groups = g_array_new (FALSE, FALSE, sizeof (WeirMongodbGroup));
  g_autoptr (GHashTable) lists = g_hash_table_new (g_str_hash, g_str_equal);

  g_array_set_clear_func (groups, group_clear);
  for (guint i = 0; i < count; i++)
    {
      const char *id = documents[i]->id;
      g_autofree char *name = g_strndup (id, weir_document_measure_collection (id));
      WeirMongodbGroup group = { NULL, g_hash_table_lookup (lists, name) };

      if (group.documents == NULL)
        {
          group = (WeirMongodbGroup){ g_steal_pointer (&name), g_ptr_array_new () };
          g_hash_table_insert (lists, group.name, group.documents);
          g_array_append_val (groups, group);
        }
      g_ptr_array_add (group.documents, documents[i]);
    }
  return groups;
}

gboolean
weir_mongodb_store_reclassify (GError **error)
{
  if (!g_error_matches (*error, WEIR_ERROR, WEIR_ERROR_RECORD))
    return FALSE;
  (*error)->code = WEIR_ERROR_FATAL;
  return weir_error_get_hint (*error) == NULL
         && weir_hint (error, "A collection's own validator or unique index must not refuse what "
                              "the mapping makes.");
}

static gboolean
check_id (const WeirDocumentConnection *base, const char *id, GError **error)
{
  g_autofree char *collection = g_strndup (id, weir_document_measure_collection (id));

  if (strlen (id) > MAX_ID)
    return weir_fail_record (error, "invalid_key", "an id in MongoDB has at most %d bytes", MAX_ID);
  return weir_mongodb_check_collection_name (collection, error);
}

static gboolean
check_url (const char *url, GError **error)
{
  g_autoptr (mongoc_uri_t) uri = weir_mongodb_parse_url (url, error);

  if (uri == NULL || mongoc_uri_get_database (uri) != NULL)
    return uri != NULL;
  weir_fail (error, WEIR_ERROR_INVALID, "the URL names no database");
  return weir_hint (error, "Put it after the host, as in mongodb://localhost/shop.");
}

static WeirMongodbConnection *
reach (WeirContext *context, const WeirDocumentEndpoint *endpoint, GError **error)
{
  g_autoptr (WeirMongodbConnection) server =
      check_url (endpoint->url, error)
          ? weir_mongodb_connect (context, endpoint->url, endpoint->timeout, error)
          : NULL;

  return server != NULL && weir_mongodb_require_replication (server, "transactions", error)
             ? g_steal_pointer (&server)
             : NULL;
}

static gboolean
check (WeirContext *context, const WeirDocumentEndpoint *endpoint, GError **error)
{
  g_autoptr (WeirMongodbConnection) server = NULL;

  if (endpoint->ca_file != NULL || endpoint->certificate_file != NULL || endpoint->key_file != NULL)
    {
      weir_fail (error, WEIR_ERROR_INVALID, "MongoDB takes its certificates from the URL");
      return weir_hint (error, "Write ?tlsCAFile=FILE&tlsCertificateKeyFile=FILE there.");
    }
  if (!weir_context_may_connect (context))
    return check_url (endpoint->url, error);
  server = reach (context, endpoint, error);
  return server != NULL && weir_mongodb_check_rights (server, server->database, error);
}

static WeirDocumentConnection *
open_store (WeirContext *context, const WeirDocumentEndpoint *endpoint, GError **error)
{
  WeirMongodbConnection *server = reach (context, endpoint, error);
  WeirMongodbStore *store;

  if (server == NULL)
    return NULL;
  store = g_new (WeirMongodbStore, 1);
  *store = (WeirMongodbStore){
    .base = { &weir_mongodb_store,
              context,
              { MAX_SIZE, MAX_SIZE, MAX_DEPTH, .max_documents = MAX_DOCUMENTS } },
    .server = server,
    .indexed = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL),
  };
  return &store->base;
}

static void
close_store (WeirDocumentConnection *base)
{
  WeirMongodbStore *store = (WeirMongodbStore *) base;

  g_clear_pointer (&store->session, mongoc_client_session_destroy);
  weir_mongodb_close (store->server);
  g_hash_table_unref (store->indexed);
  g_free (store);
}

const WeirDocumentStore weir_mongodb_store = {
  WEIR_DESCRIPTOR (WeirDocumentStore, WEIR_KIND_DOCUMENT_STORE, "mongodb"),
  .head.aliases = (const char *const[]){ "mongodb+srv", NULL },
  .check = check,
  .open = open_store,
  .close = close_store,
  .check_id = check_id,
  .load = weir_mongodb_store_load,
  .load_attachment = weir_mongodb_store_load_attachment,
  .list = weir_mongodb_store_list,
  .write = weir_mongodb_store_write,
};
