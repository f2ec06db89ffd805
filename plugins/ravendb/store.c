/* Documents in RavenDB. A batch is atomic, and change vectors show that someone else has written.
 */
#include "codec.h"

#define MAX_ID 512
#define MAX_SIZE ((gsize) 128 << 20)
/* For one document of that size, however much of it is escaped. */
#define MAX_REPLY (7 * MAX_SIZE)
/* What the server adds to each document: its id, its change vector and so on. */
#define METADATA_ALLOWANCE 1024
/* A reply nests documents in an object and a list. */
#define MAX_DEPTH (WEIR_MAX_DEPTH - 2)

typedef struct
{
  WeirDocumentConnection base;
  WeirHttpClient *client;
} Connection;

static const WeirDocumentStore store;

static WeirHttpClient *
get_client (WeirDocumentConnection *connection)
{
  return ((Connection *) connection)->client;
}

/* The server gives 500 for any exception. These would be thrown again. */
static gboolean
is_lasting (const char *exception)
{
  return g_strv_contains (
      WEIR_HTTP_LIST ("System.ArgumentException", "System.NotSupportedException",
                      "System.InvalidOperationException", "System.IO.InvalidDataException"),
      exception);
}

static gboolean
fail (WeirHttpClient *client, const WeirHttpReply *reply, GError **error)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  WeirValue body = weir_http_read_json (reply, arena);
  const char *exception = weir_http_find_text (&body, "Type", arena);

  weir_http_fail (client, reply, weir_http_find_text (&body, "Message", arena), error);
  if (exception == NULL || g_error_matches (*error, WEIR_ERROR, WEIR_ERROR_CANCELLED))
    return FALSE;

  if (g_str_has_suffix (exception, "ConcurrencyException"))
    (*error)->code = WEIR_ERROR_PASSING;
  else if (is_lasting (exception))
    (*error)->code = WEIR_ERROR_FATAL;
  else if (g_str_has_suffix (exception, "DatabaseDoesNotExistException"))
    {
      (*error)->code = WEIR_ERROR_FATAL;
      weir_hint (error, "Create the database in RavenDB, or correct its name in the URL.");
    }
  return FALSE;
}

/* The reply's "Results", or NULL if it has none or a status other than @expected. */
static const WeirValue *
read_results (const WeirHttpReply *reply, int expected, WeirArena *arena)
{
  WeirValue body = weir_http_read_json (reply, arena);

  return reply->status == expected ? weir_http_find (&body, "Results", WEIR_TYPE_LIST) : NULL;
}

/* --- Reading --- */

static gboolean
load (WeirDocumentConnection *connection, WeirStoredDocument **documents, guint count,
      gsize max_bytes, WeirArena *arena, gboolean *is_cut_short, GError **error)
{
  g_autoptr (WeirArena) scratch = weir_arena_new ();
  g_autoptr (GString) ids = g_string_new ("{\"Ids\":[");
  WeirHttpRequest request = { "POST", WEIR_HTTP_LIST ("docs"), .max_reply = MAX_REPLY };
  const WeirValue *results, missing = weir_value_null ();
  WeirHttpReply reply;

  *is_cut_short = FALSE;
  if (count == 0)
    return TRUE;
  for (guint i = 0; i < count; i++)
    {
      weir_json_append_string (ids, (WeirSpan){ documents[i]->id, strlen (documents[i]->id) });
      g_string_append (ids, i + 1 < count ? "," : "]}");
    }
  request.body = (WeirSpan){ ids->str, ids->len };
  request.may_cut_short = count > 1;
  if (request.may_cut_short)
    request.max_reply = MIN (max_bytes, MAX_REPLY) + (gsize) count * METADATA_ALLOWANCE;

  if (!weir_http_send (get_client (connection), &request, &reply, error))
    return FALSE;
  *is_cut_short = reply.is_cut_short && reply.status == 200;
  if (*is_cut_short)
    return TRUE;
  if (reply.status == 404 && count == 1)
    return weir_ravendb_read_document (&missing, arena, documents[0]);

  results = read_results (&reply, 200, scratch);
  if (results == NULL || results->length != count)
    return fail (get_client (connection), &reply, error);
  for (guint i = 0; i < count; i++)
    if (!weir_ravendb_read_document (&results->as.items[i], arena, documents[i]))
      return fail (get_client (connection), &reply, error);
  return TRUE;
}

static gboolean
load_attachment (WeirDocumentConnection *connection, const char *id, WeirAttachment *attachment,
                 WeirArena *arena, GError **error)
{
  WeirHttpRequest request = { "GET", WEIR_HTTP_LIST ("attachments"),
                              WEIR_HTTP_LIST ("id", id, "name", attachment->name),
                              .max_reply = MAX_REPLY };
  WeirHttpReply reply;

  if (!weir_http_send (get_client (connection), &request, &reply, error))
    return FALSE;
  attachment->is_removed = reply.status == 404;
  if (attachment->is_removed)
    return TRUE;
  if (reply.status != 200)
    return fail (get_client (connection), &reply, error);

  attachment->content_type = weir_arena_strdup (arena, reply.content_type);
  attachment->bytes =
      (WeirSpan){ weir_arena_copy (arena, reply.body.data, reply.body.length), reply.body.length };
  return TRUE;
}

/* The metadata of the first @limit documents whose ids start with @prefix and follow @after. Ids
 * are read from the store itself, where a query's index might be behind. */
static const WeirValue *
read_page (WeirHttpClient *client, const char *prefix, const char *after, guint limit,
           WeirArena *arena, WeirHttpReply *reply, GError **error)
{
  WeirHttpRequest request = { "GET", WEIR_HTTP_LIST ("docs"),
                              WEIR_HTTP_LIST ("startsWith", prefix, "metadataOnly", "true",
                                              "pageSize", weir_arena_printf (arena, "%u", limit),
                                              "startAfter", after) };
  const WeirValue *results;

  if (!weir_http_send (client, &request, reply, error))
    return NULL;
  results = read_results (reply, 200, arena);
  if (results == NULL)
    fail (client, reply, error);
  return results;
}

static gboolean
list (WeirDocumentConnection *connection, const char *collection, const char *after,
      const char *expired_by, guint limit, WeirArena *arena, GPtrArray *ids, GError **error)
{
  g_autofree char *prefix = g_strconcat (collection, "/", NULL);
  g_autofree char *last = g_strdup (after);
  guint end = ids->len + limit;
  gboolean has_more = TRUE;

  while (has_more && ids->len < end)
    {
      g_autoptr (WeirArena) scratch = weir_arena_new ();
      WeirHttpReply reply;
      const WeirValue *page =
          read_page (get_client (connection), prefix, last, limit, scratch, &reply, error);

      if (page == NULL)
        return FALSE;
      has_more = page->length >= limit;
      for (guint i = 0; i < page->length && ids->len < end; i++)
        {
          const WeirValue *metadata =
              weir_http_find (&page->as.items[i], "@metadata", WEIR_TYPE_MAP);
          const char *expires = weir_http_find_text (metadata, "@expires", scratch);

          g_free (last);
          last = g_strdup (weir_http_find_text (metadata, "@id", scratch));
          if (last == NULL)
            return fail (get_client (connection), &reply, error);
          if (expired_by == NULL || (expires != NULL && strcmp (expires, expired_by) <= 0))
            g_ptr_array_add (ids, weir_arena_strdup (arena, last));
        }
    }
  return TRUE;
}

/* --- Writing --- */

static gboolean
check_id (const WeirDocumentConnection *connection, const char *id, GError **error)
{
  if (strlen (id) > MAX_ID)
    return weir_fail_record (error, "invalid_id",
                             "the document's id has %zu bytes, but RavenDB takes at most %d",
                             strlen (id), MAX_ID);
  if (g_str_has_suffix (id, "/") || g_str_has_suffix (id, "|"))
    return weir_fail_record (error, "invalid_id",
                             "the id \"%s\" ends in / or |, so RavenDB would add a number to it",
                             id);
  return TRUE;
}

static gboolean
write_documents (WeirDocumentConnection *connection, WeirStoredDocument **documents, guint count,
                 GError **error)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autoptr (GString) body = g_string_new (NULL);
  WeirHttpRequest request = { "POST", WEIR_HTTP_LIST ("bulk_docs"), .max_reply = MAX_REPLY };
  WeirHttpReply reply;

  if (!weir_ravendb_write_batch (body, documents, count, arena, &request.content_type, error))
    return FALSE;
  if (body->len == 0)
    return TRUE;
  request.body = (WeirSpan){ body->str, body->len };
  return weir_http_send (get_client (connection), &request, &reply, error)
         && (read_results (&reply, 201, arena) != NULL
             || fail (get_client (connection), &reply, error));
}

/* --- Connecting --- */

static WeirHttpClient *
make_client (WeirContext *context, const WeirDocumentEndpoint *endpoint, GError **error)
{
  WeirHttpEndpoint http = { endpoint->url, endpoint->timeout, endpoint->ca_file,
                            endpoint->certificate_file, endpoint->key_file };
  g_autoptr (WeirHttpClient) client = weir_http_client_new (context, &http, error);

  if (client == NULL
      || g_regex_match_simple ("://.+/databases/[^/]+$", weir_http_client_get_url (client), 0, 0))
    return g_steal_pointer (&client);
  weir_fail (error, WEIR_ERROR_INVALID, "the URL names no database of RavenDB");
  weir_hint (error, "Write it as https://HOST[:PORT]/databases/NAME.");
  return NULL;
}

/* A load of one document cannot tell that it is missing from a 404 by some other server. */
static gboolean
greet (WeirHttpClient *client, GError **error)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  WeirHttpReply reply;

  return read_page (client, WEIR_OWN_COLLECTIONS, NULL, 1, arena, &reply, error) != NULL;
}

static gboolean
check (WeirContext *context, const WeirDocumentEndpoint *endpoint, GError **error)
{
  g_autoptr (WeirHttpClient) client = make_client (context, endpoint, error);

  return client != NULL && (!weir_context_may_connect (context) || greet (client, error));
}

static WeirDocumentConnection *
open_store (WeirContext *context, const WeirDocumentEndpoint *endpoint, GError **error)
{
  g_autoptr (WeirHttpClient) client = make_client (context, endpoint, error);
  Connection *connection;

  if (client == NULL || !greet (client, error))
    return NULL;
  connection = g_new (Connection, 1);
  *connection = (Connection){
    { &store,
      context,
      { MAX_SIZE, MAX_SIZE, MAX_DEPTH, .ignores_case = TRUE, .expires_alone = TRUE,
        .max_attachment_name = MAX_ID } },
    g_steal_pointer (&client),
  };
  return &connection->base;
}

static void
close_store (WeirDocumentConnection *connection)
{
  weir_http_client_free (get_client (connection));
  g_free (connection);
}

static const WeirDocumentStore store = {
  WEIR_DESCRIPTOR (WeirDocumentStore, WEIR_KIND_DOCUMENT_STORE, "http"),
  .head.aliases = (const char *const[]){ "https", NULL },
  .check = check,
  .open = open_store,
  .close = close_store,
  .check_id = check_id,
  .load = load,
  .load_attachment = load_attachment,
  .list = list,
  .write = write_documents,
};

WEIR_PLUGIN_DEFINE (&store)
