/* Each write is one transaction, which first reads its documents again:
 * whoever changed one before that is noticed there, and whoever does later is a write conflict. */
#include "store-documents.h"
#include "store-private.h"

#define SESSIONS WEIR_OWN_COLLECTIONS "sessions"

static bson_t *
select_session (WeirContext *context)
{
  return BCON_NEW ("_id", "{", "pipeline", BCON_UTF8 (weir_context_get_pipeline_name (context)),
                   "destination", BCON_UTF8 (weir_context_get_stage_id (context)), "}");
}

/* The server keeps a killed run's transaction open for a minute, and its documents locked. So each
 * run leaves word of its session, and ends the one before. */
static gboolean
start_session (WeirMongodbStore *store, GError **error)
{
  WeirMongodbConnection *server = store->server;
  g_autoptr (bson_t) filter = select_session (store->base.context);
  g_autoptr (bson_t) swap = NULL;
  g_autoptr (bson_t) kill = NULL;
  g_auto (bson_t) reply = BSON_INITIALIZER;
  bson_error_t problem;
  bson_t earlier;

  store->session = mongoc_client_start_session (server->client, NULL, &problem);
  if (store->session == NULL)
    return weir_mongodb_fail (server, &problem, NULL, error);
  swap = BCON_NEW ("findAndModify", SESSIONS, "query", BCON_DOCUMENT (filter), "upsert",
                   BCON_BOOL (true), "update", "{", "version", BCON_INT32 (LAYOUT_VERSION),
                   "session", BCON_DOCUMENT (mongoc_client_session_get_lsid (store->session)), "}");
  if (!weir_mongodb_run (server, NULL, server->database, swap, &reply, error))
    return FALSE;
  if (!weir_bson_get_document (&reply, "value.session", &earlier))
    return TRUE;

  /* Where that is forbidden, the transaction still ends in its time. */
  kill = BCON_NEW ("killSessions", "[", BCON_DOCUMENT (&earlier), "]");
  weir_mongodb_run (server, NULL, "admin", kill, NULL, NULL);
  return TRUE;
}

/* A transaction cannot add an index. */
static gboolean
index_expiry (WeirMongodbStore *store, const WeirMongodbGroup *group, GError **error)
{
  WeirMongodbTarget target = weir_mongodb_store_aim (store, group->name);
  g_autoptr (bson_t) index = NULL;
  gboolean adds = FALSE;

  for (guint i = 0; i < group->documents->len; i++)
    adds |= ((WeirStoredDocument *) group->documents->pdata[i])->json.data != NULL;
  if (!adds || g_str_has_prefix (group->name, WEIR_OWN_COLLECTIONS)
      || !g_hash_table_add (store->indexed, g_strdup (group->name)))
    return TRUE;
  index = BCON_NEW ("key", "{", EXPIRY, BCON_INT32 (1), "}", "name", "weir_expiry", "sparse",
                    BCON_BOOL (true));
  return weir_mongodb_create_index (&target, index, error);
}

static gboolean
begin (WeirMongodbStore *store, GError **error)
{
  mongoc_transaction_opt_t *options = mongoc_transaction_opts_new ();
  mongoc_write_concern_t *majority = mongoc_write_concern_new ();
  mongoc_read_concern_t *latest = mongoc_read_concern_new ();
  mongoc_read_prefs_t *primary = mongoc_read_prefs_new (MONGOC_READ_PRIMARY);
  bson_error_t problem;
  gboolean has_begun;

  mongoc_write_concern_set_wmajority (majority, 0);
  mongoc_write_concern_set_journal (majority, true);
  mongoc_read_concern_set_level (latest, MONGOC_READ_CONCERN_LEVEL_LOCAL);
  mongoc_transaction_opts_set_write_concern (options, majority);
  mongoc_transaction_opts_set_read_concern (options, latest);
  mongoc_transaction_opts_set_read_prefs (options, primary);
  has_begun = mongoc_client_session_start_transaction (store->session, options, &problem);

  mongoc_read_prefs_destroy (primary);
  mongoc_read_concern_destroy (latest);
  mongoc_write_concern_destroy (majority);
  mongoc_transaction_opts_destroy (options);
  return has_begun || weir_mongodb_fail (store->server, &problem, NULL, error);
}

static gboolean
commit (WeirMongodbStore *store, GError **error)
{
  g_auto (bson_t) reply = BSON_INITIALIZER;
  bson_error_t problem;

  return mongoc_client_session_commit_transaction (store->session, &reply, &problem)
         || weir_mongodb_fail (store->server, &problem, &reply, error);
}

/* The statements for one collection, by their verb. */
typedef struct
{
  GPtrArray *lists[WEIR_MONGODB_N_VERBS];
} Plan;

static Plan
plan_new (void)
{
  return (Plan){ { weir_mongodb_statements_new (), weir_mongodb_statements_new (),
                   weir_mongodb_statements_new () } };
}

static void
plan_clear (Plan *plan)
{
  for (guint verb = 0; verb < WEIR_MONGODB_N_VERBS; verb++)
    g_ptr_array_unref (plan->lists[verb]);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Plan, plan_clear)

static gboolean
carry_out (WeirMongodbStore *store, const char *collection, const Plan *plan, GError **error)
{
  WeirMongodbTarget target = weir_mongodb_store_aim (store, collection);

  for (guint verb = 0; verb < WEIR_MONGODB_N_VERBS; verb++)
    if (!weir_mongodb_write (&target, verb, plan->lists[verb], NULL, error))
      return FALSE;
  return TRUE;
}

static bson_t *
select_attachments (const char *id)
{
  g_autofree char *first = g_strconcat (id, "\n", NULL), *end = g_strconcat (id, "\v", NULL);

  return BCON_NEW ("_id", "{", "$gte", BCON_UTF8 (first), "$lt", BCON_UTF8 (end), "}");
}

static void
plan_attachments (Plan *plan, const WeirStoredDocument *document)
{
  if (document->json.data == NULL && document->is_stored)
    {
      g_autoptr (bson_t) all = select_attachments (document->id);

      g_ptr_array_add (plan->lists[WEIR_MONGODB_DELETE], weir_mongodb_new_delete_all (all));
    }
  for (guint i = 0; document->json.data != NULL && i < document->n_attachments; i++)
    {
      const WeirAttachment *each = &document->attachments[i];
      g_autoptr (bson_t) filter = weir_mongodb_store_select_attachment (document->id, each->name);
      g_autoptr (bson_t) content = NULL;

      if (each->is_removed)
        {
          g_ptr_array_add (plan->lists[WEIR_MONGODB_DELETE], weir_mongodb_new_delete (filter));
          continue;
        }
      content = BCON_NEW (
          "version", BCON_INT32 (LAYOUT_VERSION), "document", BCON_UTF8 (document->id), "name",
          BCON_UTF8 (each->name), "content_type", BCON_UTF8 (each->content_type), "content",
          BCON_BIN (BSON_SUBTYPE_BINARY,
                    (const guint8 *) (each->bytes.length > 0 ? each->bytes.data : ""),
                    (guint32) each->bytes.length));
      g_ptr_array_add (plan->lists[WEIR_MONGODB_UPDATE],
                       weir_mongodb_new_replacement (filter, content, TRUE));
    }
}

static gboolean
plan_document (Plan *plan, const WeirStoredDocument *document, GError **error)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autoptr (bson_t) filter = BCON_NEW ("_id", BCON_UTF8 (document->id));
  g_autoptr (bson_t) encoded = NULL;

  if (document->json.data == NULL)
    {
      if (document->is_stored)
        g_ptr_array_add (plan->lists[WEIR_MONGODB_DELETE], weir_mongodb_new_delete (filter));
      return TRUE;
    }
  encoded = weir_mongodb_encode_document (document->id, document->json, arena, error);
  if (encoded == NULL)
    return FALSE;
  if (document->is_stored)
    g_ptr_array_add (plan->lists[WEIR_MONGODB_UPDATE],
                     weir_mongodb_new_replacement (filter, encoded, FALSE));
  else
    g_ptr_array_add (plan->lists[WEIR_MONGODB_INSERT], g_steal_pointer (&encoded));
  return TRUE;
}

static gboolean
write_group (WeirMongodbStore *store, const WeirMongodbGroup *group, GError **error)
{
  g_auto (Plan) documents = plan_new (), attachments = plan_new ();

  for (guint i = 0; i < group->documents->len; i++)
    {
      if (!plan_document (&documents, group->documents->pdata[i], error))
        return FALSE;
      plan_attachments (&attachments, group->documents->pdata[i]);
    }
  return carry_out (store, group->name, &documents, error)
         && carry_out (store, ATTACHMENTS, &attachments, error);
}

gboolean
weir_mongodb_store_write (WeirDocumentConnection *base, WeirStoredDocument **documents, guint count,
                          GError **error)
{
  WeirMongodbStore *store = (WeirMongodbStore *) base;
  g_autoptr (GArray) groups = weir_mongodb_store_group (documents, count);
  gboolean succeeded = store->session != NULL || start_session (store, error);

  for (guint i = 0; succeeded && i < groups->len; i++)
    succeeded = index_expiry (store, &g_array_index (groups, WeirMongodbGroup, i), error);
  if (!succeeded || !begin (store, error))
    return FALSE;

  succeeded = weir_mongodb_store_check_unchanged (store, documents, count, error);
  for (guint i = 0; succeeded && i < groups->len; i++)
    succeeded = write_group (store, &g_array_index (groups, WeirMongodbGroup, i), error);
  if (succeeded)
    return commit (store, error);
  mongoc_client_session_abort_transaction (store->session, NULL);
  return weir_mongodb_store_reclassify (error);
}
