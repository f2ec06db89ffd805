#include "store-documents.h"
#include "store-private.h"

#define IDS_IN_A_FILTER 4096

typedef struct
{
  WeirArena *arena;
  gboolean wants_json;
  gsize room; /* In bytes. */
  gboolean is_cut_short;
} Reading;

static gboolean
take_document (Reading *reading, const bson_t *found, WeirStoredDocument *document, GError **error)
{
  g_autofree char *digest =
      g_compute_checksum_for_data (G_CHECKSUM_MD5, bson_get_data (found), found->len);

  reading->is_cut_short = found->len > reading->room;
  reading->room -= MIN (found->len, reading->room);
  document->is_stored = TRUE;
  document->version = weir_arena_strdup (reading->arena, digest);
  if (!reading->wants_json
      || weir_mongodb_decode_document (found, reading->arena, &document->json, error))
    return TRUE;
  g_prefix_error (error, "cannot read document \"%s\": ", document->id);
  return weir_hint (error, "Mend or remove it.") || weir_mongodb_store_reclassify (error);
}

static gboolean
read_some (const WeirMongodbTarget *target, WeirStoredDocument **documents, guint count,
           Reading *reading, GError **error)
{
  g_autoptr (GHashTable) wanted = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (mongoc_cursor_t) cursor = NULL;
  g_autoptr (bson_t) filter = NULL;
  g_auto (bson_t) ids = BSON_INITIALIZER;
  const bson_t *found;

  for (guint i = 0; i < count; i++)
    {
      *documents[i] = (WeirStoredDocument){ documents[i]->id };
      g_hash_table_insert (wanted, (gpointer) documents[i]->id, documents[i]);
      bson_append_utf8 (&ids, weir_bson_name_item (i).text, -1, documents[i]->id, -1);
    }
  filter = BCON_NEW ("_id", "{", "$in", BCON_ARRAY (&ids), "}");
  cursor = weir_mongodb_find (target, filter, NULL);
  while (!reading->is_cut_short && mongoc_cursor_next (cursor, &found))
    {
      const char *id = weir_bson_get_text (found, "_id");
      WeirStoredDocument *document = id != NULL ? g_hash_table_lookup (wanted, id) : NULL;

      if (document == NULL)
        {
          weir_fail (error, WEIR_ERROR_FATAL, "collection \"%s\" takes different ids for the same",
                     target->collection);
          return weir_hint (error, "Make it again with no collation.");
        }
      if (!take_document (reading, found, document, error))
        return FALSE;
    }
  return weir_mongodb_check_cursor (target->connection, cursor, error);
}

static gboolean
read_documents (WeirMongodbStore *store, WeirStoredDocument **documents, guint count,
                Reading *reading, GError **error)
{
  g_autoptr (GArray) groups = weir_mongodb_store_group (documents, count);

  for (guint i = 0; i < groups->len; i++)
    {
      const WeirMongodbGroup *group = &g_array_index (groups, WeirMongodbGroup, i);
      WeirMongodbTarget target = weir_mongodb_store_aim (store, group->name);

      for (guint at = 0; at < group->documents->len && !reading->is_cut_short;
           at += IDS_IN_A_FILTER)
        if (!read_some (&target, (WeirStoredDocument **) group->documents->pdata + at,
                        MIN (group->documents->len - at, IDS_IN_A_FILTER), reading, error))
          return FALSE;
    }
  return TRUE;
}

gboolean
weir_mongodb_store_load (WeirDocumentConnection *base, WeirStoredDocument **documents, guint count,
                         gsize max_bytes, WeirArena *arena, gboolean *is_cut_short, GError **error)
{
  Reading reading = { arena, TRUE, count > 1 ? max_bytes : G_MAXSIZE };
  gboolean succeeded =
      read_documents ((WeirMongodbStore *) base, documents, count, &reading, error);

  *is_cut_short = reading.is_cut_short;
  return succeeded;
}

bson_t *
weir_mongodb_store_select_attachment (const char *id, const char *name)
{
  g_autofree char *joined = g_strconcat (id, "\n", name, NULL);

  return BCON_NEW ("_id", BCON_UTF8 (joined));
}

gboolean
weir_mongodb_store_load_attachment (WeirDocumentConnection *base, const char *id,
                                    WeirAttachment *attachment, WeirArena *arena, GError **error)
{
  WeirMongodbTarget target = weir_mongodb_store_aim ((WeirMongodbStore *) base, ATTACHMENTS);
  g_autoptr (bson_t) filter = weir_mongodb_store_select_attachment (id, attachment->name);
  g_autoptr (mongoc_cursor_t) cursor = weir_mongodb_find (&target, filter, NULL);
  const bson_t *found;
  const guint8 *bytes = NULL;
  bson_iter_t iter;
  guint32 length;

  attachment->is_removed = !mongoc_cursor_next (cursor, &found);
  if (attachment->is_removed)
    return weir_mongodb_check_cursor (target.connection, cursor, error);

  attachment->content_type = weir_arena_strdup (arena, weir_bson_get_text (found, "content_type"));
  if (bson_iter_init_find (&iter, found, "content"))
    bson_iter_binary (&iter, NULL, &length, &bytes);
  if (weir_bson_get_integer (found, "version") != LAYOUT_VERSION || bytes == NULL
      || attachment->content_type == NULL)
    return weir_fail (error, WEIR_ERROR_FATAL,
                      "attachment \"%s\" of document \"%s\" is damaged, or from a newer weir",
                      attachment->name, id);
  attachment->bytes = (WeirSpan){ weir_arena_copy (arena, bytes, length), length };
  return TRUE;
}

gboolean
weir_mongodb_store_list (WeirDocumentConnection *base, const char *collection, const char *after,
                         const char *expired_by, guint limit, WeirArena *arena, GPtrArray *ids,
                         GError **error)
{
  WeirMongodbTarget target = weir_mongodb_store_aim ((WeirMongodbStore *) base, collection);
  g_autofree char *first = g_strconcat (collection, "/", NULL);
  g_autofree char *end = g_strconcat (collection, "0", NULL);
  g_autoptr (bson_t) filter = BCON_NEW ("_id", "{", "$gt", BCON_UTF8 (after != NULL ? after : ""),
                                        "$gte", BCON_UTF8 (first), "$lt", BCON_UTF8 (end), "}");
  g_autoptr (bson_t) options = BCON_NEW ("projection", "{", "_id", BCON_INT32 (1), "}", "sort", "{",
                                         "_id", BCON_INT32 (1), "}", "limit", BCON_INT64 (limit));
  g_autoptr (mongoc_cursor_t) cursor = NULL;
  const bson_t *found;

  if (!weir_mongodb_check_collection_name (collection, NULL))
    return TRUE;
  if (expired_by != NULL)
    BCON_APPEND (filter, EXPIRY, "{", "$lte", BCON_UTF8 (expired_by), "}");
  cursor = weir_mongodb_find (&target, filter, options);
  while (mongoc_cursor_next (cursor, &found))
    if (weir_bson_get_text (found, "_id") != NULL)
      g_ptr_array_add (ids, weir_arena_strdup (arena, weir_bson_get_text (found, "_id")));
  return weir_mongodb_check_cursor (target.connection, cursor, error);
}

gboolean
weir_mongodb_store_check_unchanged (WeirMongodbStore *store, WeirStoredDocument **documents,
                                    guint count, GError **error)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autofree WeirStoredDocument *now = g_new (WeirStoredDocument, count);
  g_autoptr (GPtrArray) wanted = g_ptr_array_sized_new (count);

  for (guint i = 0; i < count; i++)
    {
      now[i] = (WeirStoredDocument){ documents[i]->id };
      g_ptr_array_add (wanted, &now[i]);
    }
  if (!read_documents (store, (WeirStoredDocument **) wanted->pdata, count,
                       &(Reading){ arena, FALSE, G_MAXSIZE }, error))
    return FALSE;
  for (guint i = 0; i < count; i++)
    if (g_strcmp0 (now[i].version, documents[i]->is_stored ? documents[i]->version : NULL) != 0)
      return weir_fail (error, WEIR_ERROR_PASSING, "someone else has changed document \"%s\"",
                        documents[i]->id);
  return TRUE;
}
