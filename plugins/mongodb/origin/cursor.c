#include "cursor.h"

static gboolean
run (WeirMongodbCursor *cursor, const char *database, const bson_t *command, const char *batch,
     GError **error)
{
  WeirSpan reply;

  g_clear_pointer (&cursor->reply, g_bytes_unref);
  g_array_set_size (cursor->documents, 0);
  cursor->next = 0;
  cursor->id = 0;
  cursor->reply = weir_mongodb_source_run (cursor->source, database, command, error);
  if (cursor->reply == NULL)
    return FALSE;

  reply = weir_mongodb_get_span (cursor->reply);
  cursor->id = weir_mongodb_get_integer (reply, "cursor.id");
  weir_mongodb_list_parts (reply, batch, cursor->documents);
  return TRUE;
}

WeirMongodbCursor *
weir_mongodb_cursor_open (WeirMongodbSource *source, const char *database, const bson_t *command,
                          GError **error)
{
  g_autoptr (WeirMongodbCursor) cursor = g_new (WeirMongodbCursor, 1);
  const char *dot;

  *cursor = (WeirMongodbCursor){ source, g_strdup (database),
                                 .documents = g_array_new (FALSE, FALSE, sizeof (WeirSpan)) };
  if (!run (cursor, database, command, "cursor.firstBatch", error))
    return NULL;
  dot = strchr (weir_mongodb_get_text (weir_mongodb_get_span (cursor->reply), "cursor.ns"), '.');
  cursor->collection = g_strdup (dot != NULL ? dot + 1 : "");
  return g_steal_pointer (&cursor);
}

void
weir_mongodb_cursor_close (WeirMongodbCursor *cursor)
{
  if (cursor->id != 0 && !cursor->source->is_lost)
    {
      g_autoptr (bson_t) command = BCON_NEW ("killCursors", BCON_UTF8 (cursor->collection),
                                             "cursors", "[", BCON_INT64 (cursor->id), "]");
      g_autoptr (GError) ignored = NULL;

      /* If this fails, the server ends it in ten minutes. */
      weir_mongodb_run (cursor->source->connection, cursor->source->session, cursor->database,
                        command, NULL, &ignored);
    }
  g_clear_pointer (&cursor->reply, g_bytes_unref);
  g_array_unref (cursor->documents);
  g_free (cursor->database);
  g_free (cursor->collection);
  g_free (cursor);
}

gboolean
weir_mongodb_cursor_refill (WeirMongodbCursor *cursor, gint64 patience, GError **error)
{
  g_autoptr (bson_t) command =
      BCON_NEW ("getMore", BCON_INT64 (cursor->id), "collection", BCON_UTF8 (cursor->collection),
                "batchSize", BCON_INT32 (WEIR_MONGODB_BATCH_SIZE));

  if (patience > 0)
    BSON_APPEND_INT64 (command, "maxTimeMS", patience / G_TIME_SPAN_MILLISECOND);
  return run (cursor, cursor->database, command, "cursor.nextBatch", error);
}

gboolean
weir_mongodb_cursor_take (WeirMongodbCursor *cursor, WeirSpan *document)
{
  if (cursor->next == cursor->documents->len)
    return FALSE;
  *document = g_array_index (cursor->documents, WeirSpan, cursor->next++);
  return TRUE;
}

gboolean
weir_mongodb_cursor_next (WeirMongodbCursor *cursor, WeirSpan *document, GError **error)
{
  *document = (WeirSpan){ 0 };
  while (!weir_mongodb_cursor_take (cursor, document) && cursor->id != 0)
    if (!weir_mongodb_cursor_refill (cursor, 0, error))
      return FALSE;
  return TRUE;
}

void
weir_mongodb_read_at (bson_t *command, guint64 time)
{
  BCON_APPEND (command, "readConcern", "{", "level", BCON_UTF8 ("snapshot"), "atClusterTime",
               WEIR_BCON_TIME (time), "}");
}

gboolean
weir_mongodb_was_too_old (const WeirMongodbSource *source)
{
  return source->refusal == WEIR_MONGODB_SNAPSHOT_TOO_OLD
         || source->refusal == WEIR_MONGODB_SNAPSHOT_UNAVAILABLE;
}
