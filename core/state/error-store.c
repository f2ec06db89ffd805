#include "error-store.h"

#include "database.h"
#include "formats.h"
#include "log.h"
#include "record-private.h"
#include "value-private.h"

struct WeirErrorEntry
{
  char *stage, *code, *hint, *partition, *digest, *line;
  WeirSpan position;
  gint64 flags;
};

WeirErrorEntry *
weir_error_entry_new (const WeirRecord *record, const char *stage, const GError *cause)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autofree char *message = weir_redact (cause->message);
  const WeirTransaction *transaction = record->transaction;
  WeirRecord *stored = weir_record_copy (arena, record->source);
  WeirRecordError failure = { stage,
                              weir_error_get_code (cause) != NULL ? weir_error_get_code (cause)
                                                                  : "error",
                              message, NULL };
  WeirErrorEntry *entry = g_new (WeirErrorEntry, 1);
  GString *line = g_string_new (NULL);

  *entry = (WeirErrorEntry){
    .stage = g_strdup (stage),
    .code = g_strdup (failure.code),
    .hint = g_strdup (weir_error_get_hint (cause)),
    .partition = g_strdup (transaction->partition),
    .position = { g_memdup2 (transaction->position.data, transaction->position.length),
                  transaction->position.length },
    .flags = stored->flags,
  };

  /* Without the time, the same error of the same record has the same digest in every run. */
  weir_record_edit_extra (stored, arena)->error = &failure;
  weir_changes_append (line, stored, arena);
  entry->digest = g_compute_checksum_for_string (G_CHECKSUM_SHA1, line->str, (gssize) line->len);

  failure.time = weir_time_format (g_get_real_time (), arena);
  weir_changes_append (g_string_truncate (line, 0), stored, arena);
  entry->line = g_string_free (line, FALSE);
  return entry;
}

void
weir_error_entry_free (WeirErrorEntry *entry)
{
  g_free (entry->stage);
  g_free (entry->code);
  g_free (entry->hint);
  g_free (entry->partition);
  g_free (entry->digest);
  g_free (entry->line);
  g_free ((gpointer) entry->position.data);
  g_free (entry);
}

/* Never below the clock, so that it still rises, for destinations that store their own position,
 * after the state file was lost. */
static gint64
next_sequence (WeirState *state)
{
  gint64 last = weir_database_run (state, "SELECT max(sequence) FROM errors", "");

  return MAX (last + 1, g_get_real_time ());
}

/* A new destination, or a reset, has the source read again from before settled records. */
static gboolean
renew_settled_twin (WeirState *state, const WeirErrorEntry *entry)
{
  gint64 twin = weir_database_run (state,
                                   "SELECT id FROM errors WHERE digest = ? AND sequence IS NOT "
                                   "NULL AND partition = ? AND position = ? ORDER BY run LIMIT 1",
                                   "ttb", entry->digest, entry->partition, entry->position);

  if (twin != 0)
    weir_database_run (state, "UPDATE errors SET run = ? WHERE id = ?", "ii", state->run, twin);
  return twin != 0;
}

static void
insert_entry (WeirState *state, const WeirErrorEntry *entry)
{
  /* A record with no position is never read again. */
  gint64 sequence = entry->partition == NULL ? next_sequence (state) : 0;

  weir_database_run (
      state, "INSERT INTO errors VALUES (NULL, ?, nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?)",
      "iitttbtitt", state->run, sequence, entry->stage, entry->code, entry->partition,
      entry->position, entry->digest, entry->flags, entry->hint, entry->line);
  state->may_have_unsettled |= sequence == 0;
  state->n_errors++;
}

gboolean
weir_error_store_add (WeirState *state, const GPtrArray *entries, gint64 limit, GError **error)
{
  gboolean is_full = FALSE;

  weir_database_begin (state, WEIR_DATABASE_WRITE_DURABLY);
  if (state->n_errors < 0)
    state->n_errors = weir_database_run (state, "SELECT count(*) FROM errors", "");
  for (guint i = 0; i < entries->len && !is_full; i++)
    {
      if (renew_settled_twin (state, entries->pdata[i]))
        continue;
      is_full = state->n_errors >= limit;
      if (!is_full)
        insert_entry (state, entries->pdata[i]);
    }
  if (!weir_database_end (state, error))
    return FALSE;
  if (!is_full)
    return TRUE;

  weir_fail (error, WEIR_ERROR_FATAL,
             "the error store is full: max_error_records is %" G_GINT64_FORMAT, limit);
  return weir_hint (error,
                    "`weir errors list` shows what failed. Raise "
                    "max_error_records; the next run resumes before the records that did not fit.");
}

/* Whether a record's position lies at or before its partition's mark. */
static gboolean
is_covered (sqlite3_stmt *row, const WeirCheckpoint *marks)
{
  const WeirMark *mark = weir_checkpoint_lookup (marks, weir_database_text (row, 1));

  return mark != NULL && weir_span_compare (weir_database_bytes (row, 2), mark->position) <= 0;
}

static sqlite3_stmt *
query_unsettled (WeirState *state)
{
  return weir_database_query (
      state, "SELECT id, partition, position, stage FROM errors WHERE sequence IS NULL ORDER BY id",
      "");
}

static gboolean
may_have_unsettled (WeirState *state)
{
  gboolean may_have;

  pthread_mutex_lock (&state->mutex);
  may_have = state->may_have_unsettled;
  pthread_mutex_unlock (&state->mutex);
  return may_have;
}

gboolean
weir_error_store_settle (WeirState *state, const WeirCheckpoint *marks, GError **error)
{
  g_autoptr (GArray) ids = NULL;
  gboolean some_remain = FALSE;
  gint64 sequence;

  if (!may_have_unsettled (state))
    return TRUE;

  ids = g_array_new (FALSE, FALSE, sizeof (gint64));
  weir_database_begin (state, WEIR_DATABASE_WRITE_DURABLY);
  for (sqlite3_stmt *rows = query_unsettled (state); weir_database_step (state, rows);)
    {
      gint64 id = sqlite3_column_int64 (rows, 0);

      if (marks == NULL || is_covered (rows, marks))
        g_array_append_val (ids, id);
      else
        some_remain = TRUE;
    }
  sequence = next_sequence (state);
  for (guint i = 0; i < ids->len; i++)
    weir_database_run (state, "UPDATE errors SET sequence = ? WHERE id = ?", "ii", sequence++,
                       g_array_index (ids, gint64, i));
  state->may_have_unsettled = some_remain || state->failure != NULL;
  return weir_database_end (state, error);
}

gboolean
weir_error_store_roll_back (WeirState *state, GHashTable *stored, const WeirCheckpoint *passed,
                            GError **error)
{
  weir_database_begin (state, WEIR_DATABASE_WRITE_DURABLY);
  for (sqlite3_stmt *rows = query_unsettled (state); weir_database_step (state, rows);)
    {
      const WeirCheckpoint *marks = g_hash_table_lookup (stored, weir_database_text (rows, 3));

      if (!is_covered (rows, marks != NULL ? marks : passed))
        weir_database_run (state, "DELETE FROM errors WHERE id = ?", "i",
                           (gint64) sqlite3_column_int64 (rows, 0));
    }
  state->n_errors = -1;
  return weir_database_end (state, error);
}

gint64
weir_error_store_count (WeirState *state, const char *stage, gboolean of_this_run, GError **error)
{
  gint64 count;

  weir_database_begin (state, WEIR_DATABASE_READ);
  count = weir_database_run (
      state, "SELECT count(*) FROM errors WHERE (?1 IS NULL OR stage = ?1) AND ?2 IN (0, run)",
      "ti", stage, of_this_run ? state->run : 0);
  return weir_database_end (state, error) ? count : -1;
}

static gboolean
list (WeirState *state, const char *sql, gint64 after, WeirStoredErrorFunc func, gpointer data,
      GError **error)
{
  weir_database_begin (state, WEIR_DATABASE_READ);
  for (sqlite3_stmt *rows = weir_database_query (state, sql, "i", after);
       weir_database_step (state, rows);)
    {
      WeirStoredError stored = {
        sqlite3_column_int64 (rows, 0), sqlite3_column_int64 (rows, 1),
        sqlite3_column_int (rows, 2),   weir_database_text (rows, 3),
        weir_database_bytes (rows, 4),
      };

      if (!func (&stored, data))
        break;
    }
  return weir_database_end (state, error);
}

gboolean
weir_error_store_list (WeirState *state, WeirStoredErrorFunc func, gpointer data, GError **error)
{
  return list (state, "SELECT id, sequence, flags, hint, line FROM errors WHERE id > ? ORDER BY id",
               0, func, data, error);
}

gboolean
weir_error_store_list_settled (WeirState *state, gint64 after_sequence, WeirStoredErrorFunc func,
                               gpointer data, GError **error)
{
  return list (
      state,
      "SELECT id, sequence, flags, hint, line FROM errors WHERE sequence > ? ORDER BY sequence",
      after_sequence, func, data, error);
}

WeirRecord *
weir_stored_error_decode (const WeirStoredError *stored, WeirArena *arena, GError **error)
{
  g_autoptr (WeirJsonReader) json = weir_json_reader_new ();
  WeirSpan line = { weir_arena_copy (arena, stored->line.data, stored->line.length),
                    stored->line.length };
  WeirRecord *record = weir_changes_parse (json, line, NULL, arena, error);

  if (record != NULL)
    record->flags = stored->flags;
  else
    g_prefix_error (error, "error record %" G_GINT64_FORMAT ": ", stored->id);
  return record;
}
