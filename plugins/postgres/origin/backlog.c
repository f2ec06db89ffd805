#include "backlog.h"

#include "spool.h"

/* These measure the log. A stretch ends so that the server can drop what has been read. */
#define MIB ((guint64) 1 << 20)
#define MIN_STRETCH (32 * MIB)
#define MAX_STRETCH (512 * MIB)
#define MIN_PIECE (8 * MIB)
#define MAX_PIECE (64 * MIB)

/* Each query reads again from the slot's restart point, which an open transaction holds back. Past
 * this it gains nothing; and the server would have to store all of a huge transaction's output. */
#define MAX_READ_AGAIN (256 * MIB)

/* Queries save on each message and cost on each byte. So they lose on wide rows, within a large
 * transaction, and where the log is mostly of other tables. */
#define MAX_READ_PER_MESSAGE 4096

/* Compressed values can make a piece hundreds of times as large as its log. */
#define MAX_SPOOLED (256 * MIB)

/* The slot keeps a stretch's log to its end, which must not take it past max_slot_wal_keep_size. */
#define MIN_SLOT_ROOM (2 * MAX_STRETCH)

/* Of a binary COPY. Its first message also has the header. */
#define COPY_HEADER_SIZE 19
#define COPY_ROW_HEAD_SIZE 6

typedef struct
{
  WeirSpool *spool;
  guint64 n_messages;
  guint64 next;      /* The first of its entries that is left. */
  guint64 read_from; /* Where the server began to read for it. */
  guint64 end;       /* The point after it; 0 until all of it has come, and once it is used up. */
} Piece;

typedef enum
{
  IDLE,
  DECODING,
  COPYING,
} Phase;

struct WeirPgBacklog
{
  const WeirPgSource *source;
  WeirPgConnection *connection; /* NULL once it has given up. */
  char *slot;
  guint64 end;
  guint64 confirmed, restart; /* Of the copy of the slot. */
  guint64 room;               /* How much more log the slot itself may keep. */
  Piece current, coming;
  guint64 piece_size; /* In the log, of the last one that was requested. */
  Phase phase;
  gsize header_size; /* Of the next message. */
  gint64 heard_time;
};

/* One slot is left for others. A copy of a slot that follows failovers would not wait for the
 * standbys. The limit on files is in KiB, or -1 for none. */
static const char chances_sql[] =
    "SELECT pg_current_wal_flush_lsn() AS log_end, to_jsonb(s) ->> 'failover' AS follows_failovers,"
    "  (SELECT count(*) + 2 FROM pg_replication_slots)"
    "    <= current_setting('max_replication_slots')::int AS has_spare_slot,"
    "  (SELECT setting FROM pg_settings WHERE name = 'temp_file_limit') AS file_limit,"
    "  current_setting('is_superuser')::boolean AS is_superuser "
    "FROM (SELECT) AS one LEFT JOIN pg_replication_slots s ON slot_name = %L";

/* It takes the names of the slot and of its copy. */
#define POSITION_SQL                                                                               \
  "SELECT confirmed_flush_lsn, restart_lsn,"                                                       \
  "  (SELECT safe_wal_size FROM pg_replication_slots WHERE slot_name = %L) AS room "               \
  "FROM pg_replication_slots WHERE slot_name = %L"

static const char copy_slot_sql[] =
    "SELECT pg_copy_logical_replication_slot(%L, %L, true);"
    "SELECT pg_replication_slot_advance(slot_name, %L) FROM pg_replication_slots"
    "  WHERE slot_name = %L AND confirmed_flush_lsn <> %L;" POSITION_SQL;

static const char piece_sql[] =
    "COPY (SELECT data FROM pg_logical_slot_get_binary_changes(%L, %L, NULL,"
    "  'proto_version', '1', 'publication_names', quote_ident(%L))) TO STDOUT (FORMAT binary);"
    "" POSITION_SQL;

/* Before the releases of May 2025, advancing a slot could let VACUUM remove catalog rows that the
 * slot still needed. */
static gboolean
may_query (const WeirPgSource *source)
{
  static const int mended[] = { 130021, 140018, 150013, 160009, 170005 };
  int version = PQserverVersion (source->catalog->conn);

  for (gsize i = 0; i < G_N_ELEMENTS (mended); i++)
    if (version / 10000 == mended[i] / 10000 && version < mended[i])
      return FALSE;
  return source->config->backlog == WEIR_PG_BACKLOG_QUERY;
}

static void
give_up (WeirPgBacklog *backlog, const GError *cause)
{
  if (!g_error_matches (cause, WEIR_ERROR, WEIR_ERROR_CANCELLED))
    weir_context_log (backlog->source->context, WEIR_LOG_INFO,
                      "leaving the backlog to the stream: %s", cause->message);
  g_clear_pointer (&backlog->connection, weir_pg_close);
  weir_spool_cut (backlog->coming.spool, 0);
  backlog->phase = IDLE;
}

static gboolean
take_position (WeirPgBacklog *backlog, PGresult *given)
{
  g_autoptr (PGresult) position = given;

  if (position == NULL)
    return FALSE;
  backlog->confirmed = weir_pg_get_lsn (position, 0, "confirmed_flush_lsn");
  backlog->restart = weir_pg_get_lsn (position, 0, "restart_lsn");
  backlog->room = weir_pg_get_optional (position, 0, "room") != NULL
                      ? (guint64) MAX (weir_pg_get_number (position, 0, "room"), 0)
                      : G_MAXUINT64;
  return TRUE;
}

static gboolean
check_read_again (guint64 again, GError **error)
{
  return again <= MAX_READ_AGAIN
         || weir_fail (error, WEIR_ERROR_PASSING,
                       "each query would read %" G_GUINT64_FORMAT " MiB of the log again",
                       again / MIB);
}

/* The first is short, to give the target work soon. Longer ones spare the server reading again. */
static gboolean
request_piece (WeirPgBacklog *backlog, GError **error)
{
  guint64 again = backlog->confirmed - backlog->restart;
  guint64 size = CLAMP (MAX (2 * backlog->piece_size, again), MIN_PIECE, MAX_PIECE);
  WeirPgDigits end = weir_pg_spell_lsn (MIN (backlog->confirmed + size, backlog->end));
  g_autofree char *sql = weir_pg_spell_sql (
      piece_sql, WEIR_TEXTS (backlog->slot, end.text, backlog->source->publication,
                             backlog->source->slot, backlog->slot));

  if (!check_read_again (again, error))
    return FALSE;
  if (backlog->room < MIN_SLOT_ROOM)
    return weir_fail (error, WEIR_ERROR_PASSING, "the slot is near max_slot_wal_keep_size");
  backlog->piece_size = size;
  backlog->coming.read_from = backlog->restart;
  backlog->phase = DECODING;
  backlog->header_size = COPY_HEADER_SIZE;
  backlog->heard_time = g_get_monotonic_time ();
  return PQsendQuery (backlog->connection->conn, sql)
             ? weir_pg_flush (backlog->connection, error)
             : weir_pg_fail (backlog->connection, NULL, error);
}

static gboolean
spool_row (WeirPgBacklog *backlog, WeirSpan row, GError **error)
{
  gsize head_size = backlog->header_size + COPY_ROW_HEAD_SIZE;

  backlog->header_size = 0;
  if (row.length <= head_size)
    return TRUE; /* The trailer. */
  if (weir_spool_get_end (backlog->coming.spool) + row.length > MAX_SPOOLED)
    return weir_fail (error, WEIR_ERROR_PASSING, "its values are too large to hold in a file");
  backlog->coming.n_messages++;
  return weir_spool_append (backlog->coming.spool, 0,
                            (WeirSpan){ row.data + head_size, row.length - head_size }, error);
}

/* Goes as far as what libpq has taken in. */
static gboolean
take_answer (WeirPgBacklog *backlog, GError **error)
{
  WeirPgConnection *connection = backlog->connection;

  if (backlog->phase == DECODING && !PQisBusy (connection->conn))
    {
      g_autoptr (PGresult) start = weir_pg_finish (connection, error);

      if (start == NULL)
        return FALSE;
      backlog->phase = COPYING;
    }
  while (backlog->phase == COPYING)
    {
      g_autoptr (WeirPgCopyData) row = NULL;
      int length = PQgetCopyData (connection->conn, &row, TRUE);

      if (length == 0)
        break;
      if (length > 0 ? !spool_row (backlog, (WeirSpan){ row, (gsize) length }, error)
                     : !take_position (backlog, weir_pg_finish (connection, error)))
        return FALSE;
      if (length < 0)
        {
          backlog->coming.end = backlog->confirmed;
          backlog->phase = IDLE;
        }
    }
  return TRUE;
}

/* Waits up to @patience for each part of the answer, and for a tick's time in all. */
static gboolean
receive (WeirPgBacklog *backlog, gint64 patience, GError **error)
{
  gint64 start = g_get_monotonic_time (), now = start;
  gboolean received = TRUE;

  while (received && backlog->phase != IDLE && now - start < WEIR_TICK_INTERVAL)
    {
      if (!weir_pg_receive (backlog->connection, patience, &received, error)
          || !take_answer (backlog, error))
        return FALSE;
      now = g_get_monotonic_time ();
      if (received)
        backlog->heard_time = now;
    }
  return received || now - backlog->heard_time < backlog->connection->patience
         || weir_pg_fail_silent (backlog->connection, error);
}

static gboolean
check_gain (const Piece *piece, GError **error)
{
  return piece->end - piece->read_from <= piece->n_messages * MAX_READ_PER_MESSAGE
         || weir_fail (error, WEIR_ERROR_PASSING, "it has few changes for its size");
}

/* Keeps the server one piece ahead. */
static gboolean
turn_over (WeirPgBacklog *backlog, GError **error)
{
  Piece used = backlog->current;

  if (used.end != 0 || backlog->coming.end == 0)
    return TRUE;
  weir_spool_cut (used.spool, 0);
  backlog->current = backlog->coming;
  backlog->coming = (Piece){ used.spool };
  return backlog->confirmed >= backlog->end
         || (check_gain (&backlog->current, error) && request_piece (backlog, error));
}

static void
fetch (WeirPgBacklog *backlog, gint64 patience)
{
  g_autoptr (GError) cause = NULL;

  if (!receive (backlog, patience, &cause) || !turn_over (backlog, &cause))
    give_up (backlog, cause);
}

/* The server stores all of a piece before it sends any, by default on the disk of its data. */
static gboolean
limit_files (WeirPgBacklog *backlog, const PGresult *chances, GError **error)
{
  gint64 limit = weir_pg_get_number (chances, 0, "file_limit"), wanted = MAX_SPOOLED / 1024;

  if (weir_pg_get_boolean (chances, 0, "is_superuser") && (limit < 0 || limit > wanted))
    return weir_pg_tell (backlog->connection, "SET temp_file_limit = %s",
                         WEIR_TEXTS (weir_pg_spell_number (wanted).text), error);
  return limit >= 0
         || weir_fail (error, WEIR_ERROR_PASSING,
                       "queries would be faster, but the role has no temp_file_limit");
}

static gboolean
begin (WeirPgBacklog *backlog, guint64 point, GError **error)
{
  const WeirPgSource *source = backlog->source;
  WeirPgDigits lsn = weir_pg_spell_lsn (point);
  g_autoptr (PGresult) chances = NULL;

  backlog->connection = weir_pg_source_connect (source, FALSE, error);
  if (backlog->connection != NULL)
    chances = weir_pg_ask (backlog->connection, chances_sql, WEIR_TEXTS (source->slot), error);
  if (chances == NULL)
    return FALSE;
  if (g_strcmp0 (weir_pg_get_optional (chances, 0, "follows_failovers"), "true") == 0)
    return weir_fail (error, WEIR_ERROR_PASSING, "the slot follows failovers");
  if (!weir_pg_get_boolean (chances, 0, "has_spare_slot"))
    return weir_fail (error, WEIR_ERROR_PASSING, "max_replication_slots leaves no slot to spare");
  if (!limit_files (backlog, chances, error))
    return FALSE;

  backlog->end = MIN (backlog->end, weir_pg_get_lsn (chances, 0, "log_end"));
  if (backlog->end <= point)
    return weir_fail (error, WEIR_ERROR_PASSING, "the server has yet to write it to disk");
  backlog->slot = g_strdup_printf ("weir_backlog_%d", PQbackendPID (backlog->connection->conn));
  return take_position (
             backlog, weir_pg_ask (backlog->connection, copy_slot_sql,
                                   WEIR_TEXTS (source->slot, backlog->slot, lsn.text, backlog->slot,
                                               lsn.text, source->slot, backlog->slot),
                                   error))
         && request_piece (backlog, error);
}

WeirPgBacklog *
weir_pg_backlog_open (const WeirPgSource *source, const WeirPgSlot *slot, guint64 point,
                      guint64 end)
{
  g_autoptr (WeirPgBacklog) backlog = NULL;
  g_autoptr (GError) cause = NULL;

  end = MIN (MIN (end, slot->log_end), point + MAX_STRETCH);
  if (!may_query (source) || end < point + MIN_STRETCH)
    return NULL;

  backlog = g_new (WeirPgBacklog, 1);
  *backlog = (WeirPgBacklog){ source, .end = end, .current.spool = weir_spool_new (),
                              .coming.spool = weir_spool_new () };
  if (!check_read_again (point - slot->restart, &cause) || !begin (backlog, point, &cause))
    {
      give_up (backlog, cause);
      return NULL;
    }
  weir_context_log (source->context, WEIR_LOG_INFO,
                    "reading %" G_GUINT64_FORMAT " MiB of backlog by queries",
                    (backlog->end - point) / MIB);
  return g_steal_pointer (&backlog);
}

void
weir_pg_backlog_free (WeirPgBacklog *backlog)
{
  g_clear_pointer (&backlog->connection, weir_pg_close);
  weir_spool_free (backlog->current.spool);
  weir_spool_free (backlog->coming.spool);
  g_free (backlog->slot);
  g_free (backlog);
}

void
weir_pg_backlog_tick (WeirPgBacklog *backlog)
{
  fetch (backlog, 0);
}

/* After its last message, a piece tells how far it reaches, as a keepalive would. */
static gboolean
read_message (Piece *piece, WeirArena *arena, WeirPgMessage *message, GError **error)
{
  WeirSpan payload;
  guint8 kind;

  if (piece->next < weir_spool_get_end (piece->spool))
    return weir_spool_read (piece->spool, &piece->next, &kind, &payload, error)
           && weir_pg_decode_payload (payload, arena, message, error);
  *message = (WeirPgMessage){ WEIR_PG_KEEPALIVE, .keepalive.lsn = piece->end };
  piece->end = 0;
  return TRUE;
}

gboolean
weir_pg_backlog_fill (WeirPgBacklog *backlog, WeirPgChanges *changes, WeirBatch *batch,
                      GError **error)
{
  fetch (backlog, backlog->current.end == 0 ? WEIR_TICK_INTERVAL : 0);
  while (backlog->current.end != 0 && !weir_batch_is_full (batch)
         && !weir_pg_changes_have_reached (changes, backlog->end))
    {
      WeirPgMessage message;

      if (!read_message (&backlog->current, weir_batch_get_arena (batch), &message, error)
          || !weir_pg_changes_take (changes, &message, batch, error))
        return FALSE;
    }
  return TRUE;
}

gboolean
weir_pg_backlog_is_done (const WeirPgBacklog *backlog, const WeirPgChanges *changes)
{
  return changes->ledger->point >= backlog->end
         || (backlog->connection == NULL && backlog->current.end == 0);
}

gboolean
weir_pg_backlog_has_given_up (const WeirPgBacklog *backlog)
{
  return backlog->connection == NULL;
}

/* If this fails, the stream does the same, more slowly. */
void
weir_pg_backlog_release_log (const WeirPgSource *source, const WeirPgSlot *slot)
{
  guint64 held = slot->confirmed - slot->restart;
  g_autoptr (WeirPgConnection) connection = NULL;

  if (!may_query (source) || slot->is_invalidated || held < MIN_STRETCH
      || held > MAX_STRETCH + MAX_READ_AGAIN + MAX_PIECE)
    return;
  connection = weir_pg_source_connect (source, FALSE, NULL);
  if (connection != NULL)
    weir_pg_tell (connection, "SELECT pg_replication_slot_advance(%L, %L)",
                  WEIR_TEXTS (source->slot, weir_pg_spell_lsn (slot->confirmed).text), NULL);
}
