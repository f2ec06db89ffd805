#include "stream.h"

#include "backlog.h"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <poll.h>

/* Each mark is a write on the target, which may itself move the source's log. */
#define IDLE_MARK_INTERVAL (5 * G_TIME_SPAN_SECOND)
/* For the rest of a transaction, which the server has in full before it sends any of it. */
#define TRANSACTION_PATIENCE (50 * G_TIME_SPAN_MILLISECOND)
#define STOP_PATIENCE G_TIME_SPAN_SECOND

/* The server sends each message by itself, and a packet for each costs it more than decoding does.
 * Behind a full window, its messages pile up into large packets. So while it is sending
 * transactions older than BACKLOG_AGE, a reader that has caught up with it naps: for a small part
 * of their age, and for no longer than it takes to make what the sockets hold. */
#define BACKLOG_AGE (20 * G_TIME_SPAN_MILLISECOND)
#define MAX_NAP (50 * G_TIME_SPAN_MILLISECOND)
#define MAX_BYTES_PER_NAP ((gsize) 2 * 1024 * 1024)

/* One small read proves nothing: it may be the end of a full window, with megabytes behind it. */
#define SMALL_READ_BYTES 2048
#define SMALL_READS_WHEN_CAUGHT_UP 3

/* Small enough to fill soon. With a longer round trip it would hold the stream back. */
#define NEAR_BUFFER_SIZE (64 * 1024)
#define NEAR_ROUND_TRIP 250 /* Microseconds. */

#define ENDED_STREAM "PostgreSQL ended the replication stream"

struct WeirPgStream
{
  const WeirPgSource *source;
  WeirPgLedger *ledger;
  WeirPgConnection *connection;
  WeirPgChanges changes;
  WeirPgBacklog *backlog; /* While there is one, the connection is not read. */
  gboolean is_streaming, owes_reply;
  gint64 age; /* Of the last transaction, when it was sent. */
  gint64 nap;
  gsize bytes_since_read, bytes_since_nap;
  guint n_small_reads; /* In a row. */
  guint64 reported;
  gint64 report_time, mark_time;
  gint64 silence; /* Time spent waiting since the server last spoke. */
};

static gboolean
start_replication (WeirPgStream *stream, GError **error)
{
  const WeirPgSource *source = stream->source;
  g_autoptr (GString) publication = g_string_new (NULL);

  /* A busy server answers within half of its timeout. */
  weir_pg_append_identifier (publication, source->publication);
  stream->is_streaming =
      weir_pg_tell (
          stream->connection, "SET wal_sender_timeout = %s",
          WEIR_TEXTS (weir_pg_spell_number (
                          MIN (source->config->capture.timeout / G_TIME_SPAN_MILLISECOND, G_MAXINT))
                          .text),
          error)
      && weir_pg_tell (
          stream->connection,
          "START_REPLICATION SLOT %I LOGICAL %s (proto_version '1', publication_names %L)",
          WEIR_TEXTS (source->slot, weir_pg_spell_lsn (stream->ledger->point).text,
                      publication->str),
          error);
  return stream->is_streaming;
}

static void
shrink_buffer_if_near (int fd)
{
  struct tcp_info connection = { .tcpi_min_rtt = G_MAXUINT32 };
  socklen_t length = sizeof connection;
  int size = NEAR_BUFFER_SIZE;

  if (getsockopt (fd, IPPROTO_TCP, TCP_INFO, &connection, &length) == 0
      && connection.tcpi_min_rtt <= NEAR_ROUND_TRIP)
    setsockopt (fd, SOL_SOCKET, SO_RCVBUF, &size, sizeof size);
}

/* Queries may read the log up to @backlog_end. */
static gboolean
take_slot (WeirPgStream *stream, guint64 backlog_end, GError **error)
{
  const WeirPgSource *source = stream->source;
  guint64 point = stream->ledger->point;
  g_autoptr (GError) cause = NULL;
  WeirPgSlot slot;

  if (!weir_pg_slot_await (source, &slot, error))
    return FALSE;
  weir_pg_backlog_release_log (source, &slot);
  stream->connection = weir_pg_source_connect (source, TRUE, error);
  if (stream->connection == NULL)
    return FALSE;

  shrink_buffer_if_near (PQsocket (stream->connection->conn));

  /* The server would skip to the slot's position in silence. Now that it is held, it cannot move.
   */
  start_replication (stream, &cause);
  if (!weir_pg_slot_inspect (source, &slot, error)
      || !weir_pg_slot_check_gap (source, &slot, point, error))
    return FALSE;
  if (cause != NULL)
    {
      g_propagate_error (error, g_steal_pointer (&cause));
      return FALSE;
    }

  stream->backlog = weir_pg_backlog_open (source, &slot, point, backlog_end);
  weir_pg_changes_begin (&stream->changes, stream->backlog != NULL ? slot.log_end : 0);
  return TRUE;
}

WeirPgStream *
weir_pg_stream_start (const WeirPgSource *source, WeirPgLedger *ledger, guint64 end, GError **error)
{
  g_autoptr (WeirPgStream) stream = g_new (WeirPgStream, 1);

  *stream = (WeirPgStream){ source, ledger, .mark_time = g_get_monotonic_time () };
  weir_pg_changes_init (&stream->changes, source, ledger);
  return take_slot (stream, end, error) ? g_steal_pointer (&stream) : NULL;
}

static gboolean
queue_status (WeirPgStream *stream)
{
  guint64 durable = GUINT64_TO_BE (stream->ledger->durable);
  const guint64 fields[] = { durable, durable, durable, /* written, flushed and applied */
                             GUINT64_TO_BE ((guint64) (g_get_real_time () - WEIR_PG_EPOCH)) };
  char status[1 + sizeof fields + 1] = { 'r' };

  memcpy (status + 1, fields, sizeof fields);
  status[sizeof status - 1] = (char) (stream->silence > 0); /* Asks for a reply. */
  stream->reported = stream->ledger->durable;
  stream->report_time = g_get_monotonic_time ();
  stream->owes_reply = FALSE;
  return PQputCopyData (stream->connection->conn, status, sizeof status) >= 0;
}

/* libpq tells of a lost connection only when it is read. */
static gboolean
attend_to_backlog (WeirPgStream *stream, GError **error)
{
  if (poll (&(struct pollfd){ PQsocket (stream->connection->conn), POLLRDHUP, 0 }, 1, 0) > 0)
    {
      stream->is_streaming = FALSE;
      return weir_fail (error, WEIR_ERROR_PASSING, ENDED_STREAM);
    }
  weir_pg_backlog_tick (stream->backlog);
  return TRUE;
}

gboolean
weir_pg_stream_tick (WeirPgStream *stream, GError **error)
{
  /* A stop may have come between one connection and the next. */
  if (!stream->is_streaming)
    return TRUE;
  if (stream->backlog != NULL && !attend_to_backlog (stream, error))
    return FALSE;
  if (!stream->owes_reply && stream->reported == stream->ledger->durable
      && g_get_monotonic_time () - stream->report_time
             < stream->source->config->capture.timeout / 6)
    return TRUE;

  /* What cannot be sent now goes with the next one. */
  return (queue_status (stream) && PQflush (stream->connection->conn) >= 0)
         || weir_pg_fail (stream->connection, NULL, error);
}

/* This runs while the pipeline is stopping, when weir_context_wait() no longer waits. */
static gboolean
await_input (PGconn *conn, gint64 deadline)
{
  gint64 left = (deadline - g_get_monotonic_time ()) / G_TIME_SPAN_MILLISECOND;

  return left > 0 && PQflush (conn) >= 0
         && poll (&(struct pollfd){ PQsocket (conn), POLLIN, 0 }, 1, (int) left) > 0
         && PQconsumeInput (conn);
}

/* Once the server has answered, it has read the last report and released the slot. */
static void
take_leave (WeirPgStream *stream)
{
  PGconn *conn = stream->connection->conn;
  gint64 deadline = g_get_monotonic_time () + STOP_PATIENCE;
  int length;

  if (!queue_status (stream) || PQputCopyEnd (conn, NULL) < 0)
    return;
  do
    {
      g_autoptr (WeirPgCopyData) frame = NULL;

      length = PQgetCopyData (conn, &frame, TRUE);
    }
  while (length > 0 || (length == 0 && await_input (conn, deadline)));
  while (length == -1 && PQisBusy (conn) && await_input (conn, deadline))
    continue;
}

static void
release_slot (WeirPgStream *stream)
{
  g_clear_pointer (&stream->backlog, weir_pg_backlog_free);
  if (stream->is_streaming)
    take_leave (stream);
  stream->is_streaming = FALSE;

  /* There is no statement to cancel, and a silent server would not answer the request. */
  if (stream->connection != NULL)
    PQfinish (g_steal_pointer (&stream->connection->conn));
  g_clear_pointer (&stream->connection, weir_pg_close);
}

void
weir_pg_stream_stop (WeirPgStream *stream)
{
  release_slot (stream);
  weir_pg_changes_clear (&stream->changes);
  g_free (stream);
}

static gboolean
fail_at_end (WeirPgStream *stream, GError **error)
{
  g_autoptr (PGresult) result = PQgetResult (stream->connection->conn);

  stream->is_streaming = FALSE;
  if (result == NULL || PQresultStatus (result) == PGRES_FATAL_ERROR)
    return weir_pg_fail (stream->connection, result, error);
  return weir_fail (error, WEIR_ERROR_PASSING, ENDED_STREAM);
}

static gboolean
take_frame (WeirPgStream *stream, WeirSpan frame, WeirBatch *batch, GError **error)
{
  WeirPgMessage message;

  if (!weir_pg_decode_message (frame, weir_batch_get_arena (batch), &message, error)
      || !weir_pg_changes_take (&stream->changes, &message, batch, error))
    return FALSE;

  stream->owes_reply |= message.kind == WEIR_PG_KEEPALIVE && message.keepalive.wants_reply;
  stream->age =
      message.kind != WEIR_PG_KEEPALIVE ? message.send_time - stream->changes.commit_time : 0;
  stream->bytes_since_read += frame.length;
  return TRUE;
}

static gboolean
nap_if_caught_up (WeirPgStream *stream, GError **error)
{
  gsize bytes = stream->bytes_since_read;

  stream->bytes_since_read = 0;
  stream->bytes_since_nap += bytes;
  if (stream->age < BACKLOG_AGE || bytes > SMALL_READ_BYTES)
    stream->n_small_reads = 0;
  else if (bytes > 0)
    stream->n_small_reads++;
  if (stream->n_small_reads < SMALL_READS_WHEN_CAUGHT_UP)
    return TRUE;

  stream->nap = stream->bytes_since_nap > MAX_BYTES_PER_NAP
                    ? stream->nap / 2
                    : stream->nap * 5 / 4 + G_TIME_SPAN_MILLISECOND;
  stream->nap = MIN (stream->nap, MIN (stream->age / 20, MAX_NAP));
  stream->bytes_since_nap = 0;
  stream->n_small_reads = 0;
  return weir_context_wait (stream->source->context, -1, 0, stream->nap, NULL, error);
}

/* Waits for more as long as is right for what the batch holds. */
static gboolean
receive (WeirPgStream *stream, gboolean *received, GError **error)
{
  gint64 patience = stream->changes.is_in_transaction ? TRANSACTION_PATIENCE
                    : stream->changes.needs_mark      ? 0
                                                      : WEIR_TICK_INTERVAL;

  if (!nap_if_caught_up (stream, error)
      || !weir_pg_receive (stream->connection,
                           stream->age >= BACKLOG_AGE ? MAX (patience, G_TIME_SPAN_MILLISECOND)
                                                      : patience,
                           received, error))
    return FALSE;

  stream->silence = *received ? 0 : stream->silence + patience;
  if (stream->silence < stream->source->config->capture.timeout)
    return TRUE;
  stream->is_streaming = FALSE;
  return weir_pg_fail_silent (stream->connection, error);
}

static gboolean
fill (WeirPgStream *stream, WeirBatch *batch, guint64 end, GError **error)
{
  gint64 deadline = g_get_monotonic_time () + WEIR_TICK_INTERVAL;
  gboolean received = TRUE;

  while (received && !weir_batch_is_full (batch)
         && !weir_pg_changes_have_reached (&stream->changes, end))
    {
      g_autoptr (WeirPgCopyData) frame = NULL;
      int length = PQgetCopyData (stream->connection->conn, &frame, TRUE);

      if (length < 0)
        return fail_at_end (stream, error);
      if (length == 0 && g_get_monotonic_time () > deadline)
        break;
      if (length > 0 ? !take_frame (stream, (WeirSpan){ frame, (gsize) length }, batch, error)
                     : !receive (stream, &received, error))
        return FALSE;
    }
  return TRUE;
}

/* The connection is still where the backlog began, so a new one takes over. */
static gboolean
fill_from_backlog (WeirPgStream *stream, WeirBatch *batch, guint64 end, GError **error)
{
  gboolean has_given_up;

  if (!weir_pg_backlog_fill (stream->backlog, &stream->changes, batch, error))
    return FALSE;
  if (!weir_pg_backlog_is_done (stream->backlog, &stream->changes))
    return TRUE;
  has_given_up = weir_pg_backlog_has_given_up (stream->backlog);
  release_slot (stream);
  return take_slot (stream, has_given_up ? 0 : end, error);
}

gboolean
weir_pg_stream_read (WeirPgStream *stream, WeirBatch *batch, guint64 end, GError **error)
{
  WeirPgLedger *ledger = stream->ledger;
  gint64 now;

  weir_pg_changes_resume (&stream->changes, batch);
  if (!(stream->backlog != NULL ? fill_from_backlog : fill) (stream, batch, end, error))
    return FALSE;

  now = g_get_monotonic_time ();
  if (stream->changes.needs_mark
      || (ledger->point > ledger->marked && !stream->changes.is_in_transaction
          && (now - stream->mark_time >= IDLE_MARK_INTERVAL
              || weir_pg_changes_have_reached (&stream->changes, end))))
    {
      weir_pg_ledger_mark_log (ledger, batch);
      stream->mark_time = now;
    }
  return TRUE;
}

gboolean
weir_pg_stream_is_in_transaction (const WeirPgStream *stream)
{
  return stream->changes.is_in_transaction;
}

gboolean
weir_pg_stream_take_copy_request (WeirPgStream *stream)
{
  gboolean needs_copy = stream->changes.needs_copy;

  stream->changes.needs_copy = FALSE;
  return needs_copy;
}
