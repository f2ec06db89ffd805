#include "source.h"

#include "cursor.h"

#define OLDEST_WIRE_VERSION 17
#define UNAUTHORIZED 13
#define ATLAS_ERROR 8000

static const char *const own_databases[] = { "admin", "config", "local", NULL };

/* The server fills the temporary ones for $out and the like, and then renames them. */
static const char *const own_collections[] = {
  "system.*",        "tmp.agg_out.*", "tmp?????.renameCollection", "tmp?????.convertToCapped.*",
  "tmp?????.rename",
};

static const char *
find_scope (const WeirMongodbSource *source)
{
  const GPtrArray *globs = source->capture.selection.tables;

  for (guint i = 0; source->home != NULL && i < globs->len; i++)
    {
      const char *glob = globs->pdata[i], *dot = strchr (glob, '.');

      if (dot != NULL
          && !(g_str_has_prefix (glob, source->home) && dot == glob + strlen (source->home)))
        return NULL;
    }
  return source->home;
}

static gboolean
check_server (const WeirMongodbSource *source, GError **error)
{
  if (source->connection->wire_version < OLDEST_WIRE_VERSION)
    return weir_fail (error, WEIR_ERROR_FATAL, "cannot read a server older than MongoDB 6.0");
  if (source->capture.snapshot == WEIR_SNAPSHOT_ONLY)
    return TRUE;
  if (!source->connection->is_router)
    return weir_mongodb_require_replication (source->connection, "log of changes", error);
  weir_fail (error, WEIR_ERROR_FATAL, "cannot follow the changes of a sharded cluster");
  return weir_hint (error, "Name a replica set in the URL, or set \"snapshot: only\".");
}

gboolean
weir_mongodb_source_open (WeirMongodbSource *source, WeirContext *context, gboolean reads_oplog,
                          gint64 patience, GError **error)
{
  const WeirMongodbOriginConfig *config = weir_context_get_config (context);
  mongoc_session_opt_t *options;
  bson_error_t problem;

  *source = (WeirMongodbSource){
    .context = context,
    .capture = weir_capture_settle (context, &config->capture),
    .reads_oplog = reads_oplog,
    .connection = weir_mongodb_connect (context, config->url, patience, error),
    .arena = weir_arena_new (),
    .collections = g_array_new (FALSE, FALSE, sizeof (WeirTable)),
    .lacking_images = g_ptr_array_new (),
    .time_series = g_ptr_array_new (),
  };
  if (source->connection == NULL || !check_server (source, error))
    return FALSE;

  /* A URL may name "admin" only to log in there. */
  source->home = source->connection->database;
  if (source->home != NULL && g_strv_contains (own_databases, source->home))
    source->home = NULL;
  source->scope = find_scope (source);

  /* A cursor belongs to its session. Each read says for itself what time it is of. */
  options = mongoc_session_opts_new ();
  mongoc_session_opts_set_causal_consistency (options, false);
  source->session = mongoc_client_start_session (source->connection->client, options, &problem);
  mongoc_session_opts_destroy (options);
  return (source->session != NULL || weir_mongodb_fail (source->connection, &problem, NULL, error))
         && weir_mongodb_source_get_time (source, &source->opened_at, error);
}

void
weir_mongodb_source_close (WeirMongodbSource *source)
{
  g_clear_pointer (&source->session, mongoc_client_session_destroy);
  g_clear_pointer (&source->connection, weir_mongodb_close);
  g_clear_pointer (&source->collections, g_array_unref);
  g_clear_pointer (&source->lacking_images, g_ptr_array_unref);
  g_clear_pointer (&source->time_series, g_ptr_array_unref);
  g_clear_pointer (&source->arena, weir_arena_unref);
}

GBytes *
weir_mongodb_source_run (WeirMongodbSource *source, const char *database, const bson_t *command,
                         GError **error)
{
  bson_t reply = BSON_INITIALIZER;
  gboolean succeeded =
      weir_mongodb_run (source->connection, source->session, database, command, &reply, error);
  guint32 length;
  guint8 *bytes;

  source->refusal = succeeded ? 0 : weir_bson_get_integer (&reply, "code");
  source->is_lost |= !succeeded && source->refusal == 0;
  bytes = bson_destroy_with_steal (&reply, succeeded, &length);
  return succeeded ? g_bytes_new_with_free_func (bytes, length, bson_free, bytes) : NULL;
}

WeirSpan
weir_mongodb_get_span (GBytes *bytes)
{
  return (WeirSpan){ g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes) };
}

gboolean
weir_mongodb_source_get_time (WeirMongodbSource *source, guint64 *time, GError **error)
{
  g_autoptr (bson_t) hello = BCON_NEW ("hello", BCON_INT32 (1));
  g_autoptr (GBytes) reply = weir_mongodb_source_run (source, "admin", hello, error);

  if (reply == NULL)
    return FALSE;
  *time = weir_mongodb_get_time (weir_mongodb_get_span (reply), "lastWrite.opTime.ts");
  return *time != 0 || source->connection->replica_set == NULL
         || weir_fail (error, WEIR_ERROR_PASSING, "the replica set has not started yet");
}

/* Each replica set makes this collection once, and its members share the UUID. */
const char *
weir_mongodb_source_get_seal (WeirMongodbSource *source, GError **error)
{
  g_autoptr (bson_t) command = BCON_NEW ("listCollections", BCON_INT32 (1), "filter", "{", "name",
                                         BCON_UTF8 ("system.version"), "}");
  g_autoptr (GError) cause = NULL;
  g_autoptr (GBytes) reply = weir_mongodb_source_run (source, "admin", command, &cause);
  const guint8 *bytes = NULL;
  guint32 length = 0;
  bson_iter_t uuid;

  if (reply == NULL && source->refusal != UNAUTHORIZED && source->refusal != ATLAS_ERROR)
    {
      g_propagate_error (error, g_steal_pointer (&cause));
      return NULL;
    }
  if (reply != NULL
      && weir_mongodb_locate (weir_mongodb_get_span (reply), "cursor.firstBatch.0.info.uuid",
                              &uuid))
    bson_iter_binary (&uuid, NULL, &length, &bytes);
  return weir_position_format ((WeirSpan){ (const char *) bytes, length }, source->arena);
}

static gboolean
is_servers_own (WeirMongodbName name)
{
  for (gsize i = 0; i < G_N_ELEMENTS (own_collections); i++)
    if (weir_table_matches (&(WeirTable){ .name = name.collection }, own_collections[i]))
      return TRUE;
  return g_strv_contains (own_databases, name.database);
}

gboolean
weir_mongodb_source_selects (const WeirMongodbSource *source, WeirMongodbName name)
{
  return (source->scope == NULL || strcmp (source->scope, name.database) == 0)
         && weir_selection_has_near (&source->capture.selection, source->home, name.database,
                                     name.collection)
         && !is_servers_own (name);
}

static void
note_collection (WeirMongodbSource *source, const char *database, WeirSpan listing)
{
  const char *type = weir_mongodb_get_text (listing, "type");
  WeirMongodbName name = { database, weir_arena_strdup (source->arena,
                                                        weir_mongodb_get_text (listing, "name")) };
  WeirTable table = { .schema = database, .name = name.collection };
  char *label = weir_arena_printf (source->arena, "%s.%s", database, name.collection);
  gboolean has_images;

  if (strcmp (type, "view") == 0 || is_servers_own (name))
    return;
  if (strcmp (type, "collection") != 0)
    {
      if (weir_mongodb_source_selects (source, name))
        g_ptr_array_add (source->time_series, label);
      return;
    }
  g_array_append_val (source->collections, table);
  if (!weir_mongodb_source_selects (source, name))
    return;
  weir_context_declare_table (source->context, database, name.collection);
  has_images =
      weir_mongodb_get_integer (listing, "options.changeStreamPreAndPostImages.enabled") != 0;
  if (!has_images)
    g_ptr_array_add (source->lacking_images, label);
  if (!weir_context_may_connect (source->context) || source->capture.snapshot == WEIR_SNAPSHOT_ONLY
      || (has_images && !source->reads_oplog))
    return;
  weir_context_declare_column (source->context, &table, WEIR_MONGODB_ID, NULL);
  weir_context_declare_column (source->context, &table, NULL,
                               "Use mongodb_cdc, and run db.runCommand({collMod: NAME, "
                               "changeStreamPreAndPostImages: {enabled: true}}) on the source.");
}

static gboolean
list_collections (WeirMongodbSource *source, const char *database, GError **error)
{
  g_autoptr (bson_t) command = BCON_NEW ("listCollections", BCON_INT32 (1));
  g_autoptr (WeirMongodbCursor) cursor =
      weir_mongodb_cursor_open (source, database, command, error);
  WeirSpan listing;

  while (cursor != NULL && weir_mongodb_cursor_next (cursor, &listing, error))
    {
      if (listing.length == 0)
        return TRUE;
      note_collection (source, database, listing);
    }
  g_prefix_error (error, "could not list the collections of database \"%s\": ", database);
  return FALSE;
}

static gboolean
list_databases (WeirMongodbSource *source, GError **error)
{
  g_autoptr (bson_t) command =
      BCON_NEW ("listDatabases", BCON_INT32 (1), "nameOnly", BCON_BOOL (true));
  g_autoptr (GBytes) reply = weir_mongodb_source_run (source, "admin", command, error);
  g_autoptr (GArray) listings = g_array_new (FALSE, FALSE, sizeof (WeirSpan));

  if (reply != NULL)
    weir_mongodb_list_parts (weir_mongodb_get_span (reply), "databases", listings);
  for (guint i = 0; i < listings->len; i++)
    {
      const char *name = weir_mongodb_get_text (g_array_index (listings, WeirSpan, i), "name");

      if (!g_strv_contains (own_databases, name)
          && !list_collections (source, weir_arena_strdup (source->arena, name), error))
        return FALSE;
    }
  return reply != NULL;
}

static int
compare_names (gconstpointer left, gconstpointer right)
{
  const WeirTable *a = left, *b = right;

  return strcmp (a->schema, b->schema) != 0 ? strcmp (a->schema, b->schema)
                                            : strcmp (a->name, b->name);
}

gboolean
weir_mongodb_source_claim (const WeirMongodbSource *source, const WeirTable *table, GError **error)
{
  g_autofree char *resource =
      weir_mongodb_identify (source->connection, table->schema, table->name);
  g_autofree char *description =
      g_strdup_printf ("collection \"%s.%s\"", table->schema, table->name);

  return weir_context_claim (source->context, resource, description, error);
}

static gboolean
claim_selected (const WeirMongodbSource *source, GError **error)
{
  for (guint i = 0; i < source->collections->len; i++)
    {
      const WeirTable *table = &g_array_index (source->collections, WeirTable, i);

      if (weir_mongodb_source_selects (source, (WeirMongodbName){ table->schema, table->name })
          && !weir_mongodb_source_claim (source, table, error))
        return FALSE;
    }
  return TRUE;
}

gboolean
weir_mongodb_source_survey (WeirMongodbSource *source, GError **error)
{
  if (source->scope != NULL ? !list_collections (source, source->scope, error)
                            : !list_databases (source, error))
    return FALSE;
  if (!claim_selected (source, error))
    return FALSE;
  if (source->scope != NULL && source->collections->len == 0)
    weir_context_log (source->context, WEIR_LOG_WARNING, "database \"%s\" has no collections yet",
                      source->scope);
  g_array_sort (source->collections, compare_names);
  for (guint i = 0; i < source->time_series->len; i++)
    weir_context_log (source->context, WEIR_LOG_WARNING,
                      "collection \"%s\" is left out, because it is a time series",
                      (const char *) source->time_series->pdata[i]);
  return weir_selection_check_names (
      &source->capture.selection, source->collections,
      "Views and time series cannot be read. Name a collection that is yet to be made with a "
      "wildcard.",
      error);
}

gboolean
weir_mongodb_source_wraps (const WeirMongodbSource *source)
{
  return source->reads_oplog && source->capture.record_layout == WEIR_LAYOUT_STREAMSETS;
}

const WeirTable *
weir_mongodb_source_describe (const WeirMongodbSource *source, WeirMongodbName name)
{
  return weir_table_intern (&(WeirTable){
      .schema = name.database,
      .name = name.collection,
      .system = "mongodb",
      .copy_partition = weir_capture_name_copy (name.database, name.collection),
      .flags = g_strcmp0 (source->home, name.database) == 0 ? WEIR_TABLE_IN_DEFAULT_SCHEMA : 0,
      .n_key = weir_mongodb_source_wraps (source) ? 0 : 1,
      .key = (const char *const[]){ WEIR_MONGODB_ID },
  });
}

WeirMongodbLabel
weir_mongodb_spell_time (guint64 time)
{
  WeirMongodbLabel label;

  g_snprintf (label.text, sizeof label.text, "Timestamp(%u, %u)", (guint32) (time >> 32),
              (guint32) time);
  return label;
}

guint64
weir_mongodb_parse_time (const char *label)
{
  const char *seconds = strchr (label, '('), *count = strchr (label, ',');

  return seconds != NULL && count != NULL ? g_ascii_strtoull (seconds + 1, NULL, 10) << 32
                                                | g_ascii_strtoull (count + 1, NULL, 10)
                                          : 0;
}
