/* A bookmark is "DIGEST:TOKEN". The server may not find a token again under another filter, so
 * where the filter's digest has changed, the stream resumes by time. */
#include "log.h"

#define SPLITS_SINCE_WIRE_VERSION 21

/* It only saves traffic, so it may let more through than is chosen. */
static bson_t *
make_filter (const WeirMongodbSource *source)
{
  const GPtrArray *globs = source->capture.selection.tables;
  g_autoptr (GString) pattern = g_string_new (NULL);

  for (guint i = 0; i < globs->len; i++)
    {
      g_autofree char *escaped = g_regex_escape_string (globs->pdata[i], -1);

      g_string_append_printf (pattern, "%s\\.%s$", i > 0 ? "|" : "", escaped);
    }
  g_string_replace (pattern, "\\*", ".*", 0);
  g_string_replace (pattern, "\\?", ".*", 0);

  /* A backslash of the glob's own would upset those replacements. */
  if (globs->len == 0 || strstr (pattern->str, "\\\\") != NULL)
    return bson_new ();
  return BCON_NEW ("$or", "[", "{", "documentKey", "{", "$exists", BCON_BOOL (false), "}", "}", "{",
                   "$expr", "{", "$regexMatch", "{", "input", "{", "$concat", "[", ".", "$ns.db",
                   ".", "$ns.coll", "]", "}", "regex", BCON_REGEX (pattern->str, "s"), "}", "}",
                   "}", "]");
}

static const char *
make_prefix (const WeirMongodbLog *log)
{
  g_autofree char *digest =
      g_compute_hmac_for_string (G_CHECKSUM_SHA256, bson_get_data (log->filter), log->filter->len,
                                 log->source->scope != NULL ? log->source->scope : "", -1);

  return weir_arena_printf (log->arena, "%.8s:", digest);
}

static gboolean
start_cursor (WeirMongodbLog *log, GError **error)
{
  WeirMongodbSource *source = log->source;
  g_autoptr (bson_t) options =
      BCON_NEW ("fullDocument", "whenAvailable", "fullDocumentBeforeChange", "whenAvailable",
                "allChangesForCluster", BCON_BOOL (source->scope == NULL));
  g_autoptr (bson_t) stages = bson_new ();
  g_autoptr (bson_t) command = NULL;

  /* Unlike resumeAfter, this gets past the drop of a database. */
  if (log->token != NULL)
    BCON_APPEND (options, "startAfter", "{", "_data", BCON_UTF8 (log->token), "}");
  else
    BCON_APPEND (options, "startAtOperationTime", WEIR_BCON_TIME (log->start));
  BCON_APPEND (stages, "0", "{", "$changeStream", BCON_DOCUMENT (options), "}", "1", "{", "$match",
               BCON_DOCUMENT (log->filter), "}");
  if (source->connection->wire_version >= SPLITS_SINCE_WIRE_VERSION)
    BCON_APPEND (stages, "2", "{", "$changeStreamSplitLargeEvent", "{", "}", "}");
  command =
      BCON_NEW ("aggregate", BCON_INT32 (1), "pipeline", BCON_ARRAY (stages), "cursor", "{", "}");

  g_clear_pointer (&log->cursor, weir_mongodb_cursor_close);
  log->cursor = weir_mongodb_cursor_open (source, source->scope != NULL ? source->scope : "admin",
                                          command, error);
  return log->cursor != NULL;
}

/* An event of more than 16 MiB comes in fragments, each with some of its fields. Returns the whole
 * event, or nothing before its last fragment. */
static WeirSpan
assemble (WeirMongodbLog *log, WeirSpan bytes)
{
  WeirSpan split = weir_mongodb_get_part (bytes, "splitEvent");
  g_autoptr (bson_t) whole = NULL;
  bson_t fragment;

  if (split.length == 0)
    return bytes;
  if (log->fragments == NULL)
    log->fragments = bson_new ();
  bson_concat (log->fragments, weir_mongodb_view (bytes, &fragment));
  if (weir_mongodb_get_integer (split, "fragment") < weir_mongodb_get_integer (split, "of"))
    return (WeirSpan){ 0 };
  whole = g_steal_pointer (&log->fragments);
  return (WeirSpan){ weir_arena_copy (log->arena, bson_get_data (whole), whole->len), whole->len };
}

static gboolean
take_reply (WeirMongodbLog *log, GError **error)
{
  const char *token = weir_mongodb_get_text (weir_mongodb_get_span (log->cursor->reply),
                                             "cursor.postBatchResumeToken._data");
  const char *prefix = make_prefix (log);
  guint64 reached = weir_mongodb_decode_token (token);

  if (reached == 0)
    return weir_fail (error, WEIR_ERROR_FATAL, "cannot read MongoDB's resume token \"%.40s\"",
                      token);
  for (WeirSpan bytes; weir_mongodb_cursor_take (log->cursor, &bytes);)
    {
      WeirMongodbEvent event;

      if ((bytes = assemble (log, bytes)).length == 0)
        continue;
      if (!weir_mongodb_decode_change (bytes, &event, error))
        return FALSE;
      if (event.bookmark != NULL)
        event.bookmark = weir_arena_printf (log->arena, "%s%s", prefix, event.bookmark);
      g_array_append_val (log->events, event);
    }

  g_free (log->token);
  log->token = g_strdup (token);
  if (log->fragments != NULL)
    return TRUE;

  /* A reply may end inside a transaction, but the one after it is then not empty. */
  log->done = log->cursor->documents->len > 0 ? reached - 1 : reached;
  log->bookmark = weir_arena_printf (log->arena, "%s%s", prefix, token);
  return TRUE;
}

gboolean
weir_mongodb_change_stream_open (WeirMongodbLog *log, const char *bookmark, GError **error)
{
  const char *prefix;

  log->filter = make_filter (log->source);
  prefix = make_prefix (log);
  if (g_str_has_prefix (bookmark, prefix))
    log->token = g_strdup (bookmark + strlen (prefix));
  return start_cursor (log, error) && take_reply (log, error);
}

/* The server ends the cursor when its database is dropped. */
gboolean
weir_mongodb_change_stream_fetch (WeirMongodbLog *log, gint64 patience, GError **error)
{
  return (log->cursor->id != 0 ? weir_mongodb_cursor_refill (log->cursor, patience, error)
                               : start_cursor (log, error))
         && take_reply (log, error);
}
