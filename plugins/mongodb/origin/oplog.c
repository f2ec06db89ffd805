/* Tails local.oplog.rs. A transaction in several entries is read when its last one comes, by the
 * links back to its first. So nothing is held meanwhile, and a restart needs only the time.
 *
 * A bookmark is "tTERM", of the entry at that time. It tells the log of a restored server. */
#include "log.h"

static WeirMongodbCursor *
query (const WeirMongodbLog *log, const char *relation, guint64 time, const bson_t *options,
       GError **error)
{
  g_autoptr (bson_t) command =
      BCON_NEW ("find", "oplog.rs", "filter", "{", "ts", "{", relation, WEIR_BCON_TIME (time), "}",
                "}", "readConcern", "{", "level", "majority", "}");

  bson_concat (command, options);
  return weir_mongodb_cursor_open (log->source, "local", command, error);
}

/* Reads the first entry whose time has that relation, which must exist. */
static gboolean
look_up (WeirMongodbLog *log, const char *relation, guint64 time, WeirSpan *bytes,
         WeirMongodbEntry *entry, GError **error)
{
  g_autoptr (bson_t) options = BCON_NEW ("limit", BCON_INT32 (1));

  g_clear_pointer (&log->part, weir_mongodb_cursor_close);
  log->part = query (log, relation, time, options, error);
  return log->part != NULL
         && (weir_mongodb_cursor_take (log->part, bytes)
             || weir_mongodb_log_fail_for_gap (log, error))
         && weir_mongodb_decode_entry (*bytes, entry, error);
}

static const char *
make_bookmark (const WeirMongodbLog *log, const WeirMongodbEntry *entry)
{
  return weir_arena_printf (log->arena, "t%" G_GINT64_FORMAT, entry->term);
}

static gboolean
add_events (WeirMongodbLog *log, WeirSpan bytes, GError **error)
{
  const char *bookmark = make_bookmark (log, &log->commit);
  guint first = log->events->len;

  if (!weir_mongodb_decode_operations (bytes, &log->commit, log->arena, log->events, error))
    return FALSE;
  for (guint i = first; i < log->events->len; i++)
    g_array_index (log->events, WeirMongodbEvent, i).bookmark = bookmark;
  return TRUE;
}

static void
note_done (WeirMongodbLog *log)
{
  log->done = log->commit.time;
  log->bookmark = make_bookmark (log, &log->commit);
}

static gboolean
list_parts (WeirMongodbLog *log, GError **error)
{
  WeirMongodbEntry entry = log->commit;
  WeirSpan bytes;

  g_array_append_val (log->parts, entry.time);
  while (entry.previous != 0)
    {
      g_array_append_val (log->parts, entry.previous);
      if (!look_up (log, "$eq", entry.previous, &bytes, &entry, error))
        return FALSE;
    }
  return TRUE;
}

static gboolean
take_part (WeirMongodbLog *log, GError **error)
{
  guint64 time = g_array_index (log->parts, guint64, log->parts->len - 1);
  WeirMongodbEntry entry;
  WeirSpan bytes;

  g_array_set_size (log->parts, log->parts->len - 1);
  if (!look_up (log, "$eq", time, &bytes, &entry, error) || !add_events (log, bytes, error))
    return FALSE;
  if (log->parts->len == 0)
    note_done (log);
  return TRUE;
}

static gboolean
take_entries (WeirMongodbLog *log, GError **error)
{
  for (WeirSpan bytes; weir_mongodb_cursor_take (log->cursor, &bytes);)
    {
      if (!weir_mongodb_decode_entry (bytes, &log->commit, error))
        return FALSE;
      if (log->commit.time > log->start && !log->commit.is_pending)
        {
          if (log->commit.previous != 0)
            return list_parts (log, error);
          if (!add_events (log, bytes, error))
            return FALSE;
        }
      note_done (log);
    }
  return TRUE;
}

static gboolean
is_bookmarked (const WeirMongodbLog *log, const char *bookmark)
{
  WeirMongodbEntry entry;

  return log->cursor->documents->len > 0
         && weir_mongodb_decode_entry (g_array_index (log->cursor->documents, WeirSpan, 0), &entry,
                                       NULL)
         && entry.time == log->start && strcmp (make_bookmark (log, &entry), bookmark) == 0;
}

gboolean
weir_mongodb_oplog_open (WeirMongodbLog *log, const char *bookmark, GError **error)
{
  g_autoptr (bson_t) options =
      BCON_NEW ("tailable", BCON_BOOL (true), "awaitData", BCON_BOOL (true));
  WeirMongodbEntry oldest;
  WeirSpan bytes;

  /* In this order, or the oplog could roll over in between. */
  log->cursor = query (log, "$gte", log->start, options, error);
  if (log->cursor == NULL || !look_up (log, "$gte", 0, &bytes, &oldest, error))
    return FALSE;
  if (oldest.time > log->start || (*bookmark == 't' && !is_bookmarked (log, bookmark)))
    return weir_mongodb_log_fail_for_gap (log, error);
  return take_entries (log, error);
}

gboolean
weir_mongodb_oplog_fetch (WeirMongodbLog *log, gint64 patience, GError **error)
{
  if (log->parts->len > 0)
    return take_part (log, error);
  if (log->cursor->next < log->cursor->documents->len)
    return take_entries (log, error);
  if (log->cursor->id == 0)
    return weir_fail (error, WEIR_ERROR_PASSING, "MongoDB ended the cursor on its oplog");
  return weir_mongodb_cursor_refill (log->cursor, patience, error) && take_entries (log, error);
}
