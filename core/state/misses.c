#include "misses.h"

#include "checkpoint-private.h"
#include "database.h"
#include "formats.h"

/* In the column `wanted`. */
enum
{
  WANTED = 1,
  FORCED = 2,
};

gint64
weir_misses_get_last_serial (WeirState *state, GError **error)
{
  gint64 serial;

  weir_database_begin (state, WEIR_DATABASE_READ);
  serial = weir_database_run (state, "SELECT max(serial) FROM misses", "");
  return weir_database_end (state, error) ? serial : -1;
}

gboolean
weir_misses_roll_back (WeirState *state, const char *destination, const WeirCheckpoint *marks,
                       GError **error)
{
  sqlite3_stmt *rows;

  weir_database_begin (state, WEIR_DATABASE_WRITE_DURABLY);
  rows =
      weir_database_query (state,
                           "SELECT m.id, partition, position FROM misses m JOIN errors e ON e.id "
                           "= error WHERE destination = ? AND partition IS NOT NULL",
                           "t", destination);
  while (weir_database_step (state, rows))
    if (!weir_checkpoint_covers (marks, weir_database_text (rows, 1),
                                 weir_database_bytes (rows, 2)))
      weir_database_run (state, "DELETE FROM misses WHERE id = ?", "i",
                         (gint64) sqlite3_column_int64 (rows, 0));
  return weir_database_end (state, error);
}

gboolean
weir_misses_doubt (WeirState *state, const char *destination, const char *home, GError **error)
{
  weir_database_begin (state, WEIR_DATABASE_WRITE_DURABLY);
  weir_database_run (
      state, "UPDATE misses SET state = ? WHERE destination = ? AND home = ? AND state = ?", "itti",
      (gint64) WEIR_MISS_UNSURE, destination, home, (gint64) WEIR_MISS_PENDING);
  return weir_database_end (state, error);
}

#define MISS_COLUMNS "m.id, serial, destination, table_name, home, state, wanted"

static WeirMiss
read_miss (sqlite3_stmt *row)
{
  return (WeirMiss){
    .id = sqlite3_column_int64 (row, 0),
    .serial = sqlite3_column_int64 (row, 1),
    .destination = weir_database_text (row, 2),
    .table = weir_database_text (row, 3),
    .home = weir_database_text (row, 4),
    .state = sqlite3_column_int (row, 5),
    .is_forced = sqlite3_column_int (row, 6) == FORCED,
  };
}

gboolean
weir_misses_list (WeirState *state, const char *destination, gint64 after, WeirMissFunc func,
                  gpointer data, GError **error)
{
  sqlite3_stmt *rows;

  weir_database_begin (state, WEIR_DATABASE_READ);
  rows = weir_database_query (state,
                              "SELECT " MISS_COLUMNS " FROM misses m WHERE id > ? AND destination "
                              "= ? AND state <> ? ORDER BY id",
                              "iti", after, destination, (gint64) WEIR_MISS_SUPERSEDED);
  while (weir_database_step (state, rows))
    {
      WeirMiss miss = read_miss (rows);

      if (!func (&miss, data))
        break;
    }
  return weir_database_end (state, error);
}

void
weir_misses_begin_edits (WeirState *state)
{
  weir_database_begin (state, WEIR_DATABASE_WRITE_DURABLY);
}

WeirRecord *
weir_misses_load (WeirState *state, gint64 id, WeirArena *arena)
{
  sqlite3_stmt *row =
      weir_database_query (state,
                           "SELECT flags, coalesce(m.line, e.line) FROM misses m JOIN errors e ON "
                           "e.id = error WHERE m.id = ? AND state <> ?",
                           "ii", id, (gint64) WEIR_MISS_SUPERSEDED);

  if (!weir_database_step (state, row))
    return NULL;
  return weir_stored_error_decode (&(WeirStoredError){ .flags = sqlite3_column_int (row, 0),
                                                       .line = weir_database_bytes (row, 1) },
                                   NULL, arena, NULL);
}

void
weir_misses_set_state (WeirState *state, gint64 id, WeirMissState miss_state)
{
  weir_database_run (state, "UPDATE misses SET state = ?1 WHERE id = ?2 AND state < ?1", "ii",
                     (gint64) miss_state, id);
}

void
weir_misses_amend (WeirState *state, gint64 id, const WeirRecord *record, WeirArena *arena)
{
  g_autoptr (GString) line = g_string_new (NULL);

  weir_changes_append (line, record, arena);
  weir_database_run (state, "UPDATE misses SET line = ?1 WHERE id = ?2 AND line IS NOT ?1", "ti",
                     line->str, id);
}

gboolean
weir_misses_end_edits (WeirState *state, GError **error)
{
  return weir_database_end (state, error);
}

gboolean
weir_misses_want (WeirState *state, const GArray *errors, gboolean with_unsure, GError **error)
{
  weir_database_begin (state, WEIR_DATABASE_WRITE_DURABLY);

  /* What an earlier replay had to leave is not this one's business. */
  weir_database_run (state,
                     "UPDATE misses SET wanted = 0 WHERE wanted AND NOT EXISTS (SELECT 1 FROM "
                     "requests WHERE kind = 'replay')",
                     "");
  for (guint i = 0; i < errors->len; i++)
    weir_database_run (state, "UPDATE misses SET wanted = ? WHERE error = ?", "ii",
                       (gint64) (with_unsure ? FORCED : WANTED), g_array_index (errors, gint64, i));
  return weir_database_end (state, error);
}

gboolean
weir_misses_list_wanted (WeirState *state, gint64 after, WeirMissFunc func, gpointer data,
                         GError **error)
{
  sqlite3_stmt *rows;

  weir_database_begin (state, WEIR_DATABASE_READ);
  rows = weir_database_query (
      state,
      "SELECT " MISS_COLUMNS ", error, stage, flags, coalesce(m.line, e.line), part, n_parts,"
      " m.line IS NOT NULL FROM misses m JOIN errors e ON e.id = error"
      " WHERE serial > ? AND state < wanted AND sent = 0 ORDER BY serial, stage, m.line, error",
      "i", after);
  while (weir_database_step (state, rows))
    {
      WeirMiss miss = read_miss (rows);

      miss.error = (WeirStoredError){ .id = sqlite3_column_int64 (rows, 7),
                                      .stage = weir_database_text (rows, 8),
                                      .flags = sqlite3_column_int (rows, 9),
                                      .line = weir_database_bytes (rows, 10) };
      miss.part = sqlite3_column_int64 (rows, 11);
      miss.n_parts = sqlite3_column_int64 (rows, 12);
      miss.is_amended = sqlite3_column_int (rows, 13);
      if (!func (&miss, data))
        break;
    }
  return weir_database_end (state, error);
}

gboolean
weir_misses_note_sent (WeirState *state, const GArray *sendings, GError **error)
{
  weir_database_begin (state, WEIR_DATABASE_WRITE_DURABLY);
  for (guint i = 0; i < sendings->len; i++)
    weir_database_run (state, "UPDATE misses SET sent = ? WHERE id = ?", "ii",
                       g_array_index (sendings, WeirSending, i).number,
                       g_array_index (sendings, WeirSending, i).miss);
  state->n_replaying += sendings->len;
  return weir_database_end (state, error);
}

gboolean
weir_misses_settle_sent (WeirState *state, const char *destination, gint64 number, GError **error)
{
  weir_database_begin (state, WEIR_DATABASE_WRITE_DURABLY);
  weir_database_run (state,
                     "DELETE FROM errors WHERE id IN (SELECT error FROM misses WHERE destination = "
                     "?1 AND sent BETWEEN 1 AND ?2) AND NOT EXISTS (SELECT 1 FROM misses WHERE "
                     "error = errors.id AND destination <> ?1 AND state <> ?3)",
                     "tii", destination, number, (gint64) WEIR_MISS_SUPERSEDED);
  weir_database_run (state, "DELETE FROM misses WHERE destination = ? AND sent BETWEEN 1 AND ?",
                     "ti", destination, number);
  weir_database_run (state, "UPDATE misses SET sent = 0 WHERE destination = ? AND sent <> 0", "t",
                     destination);
  state->n_errors = -1;
  state->n_replaying = 0;
  return weir_database_end (state, error);
}
