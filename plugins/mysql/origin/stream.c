#include "stream.h"

#include "maps.h"
#include "records.h"
#include "search.h"

/* A destination on the same server logs each mark that it stores, which moves the mark again. */
#define IDLE_MARK_INTERVAL (3 * G_TIME_SPAN_SECOND)
#define EVENTS_PER_LOOK_AT_CLOCK 256

struct WeirMysqlStream
{
  WeirMysqlLedger *ledger;
  const WeirMysqlSource *source;
  WeirMysqlLog *log;
  WeirMysqlGatherer *gatherer;
  WeirMysqlMaps *maps;
  GHashTable *prepared; /* The events of each XA transaction, by its id. */
  gint64 next_idle_mark;

  /* The group that is being handed on, if there is one. */
  WeirMysqlGroup *group;
  WeirMysqlPoint after;
  WeirMysqlTurn turn;
  guint64 next_entry;
  WeirMysqlRows rows;
  GByteArray *scratch;

  gboolean must_mark; /* A transaction has ended in this batch. */
};

WeirMysqlStream *
weir_mysql_stream_start (WeirMysqlLedger *ledger, GError **error)
{
  WeirMysqlLog *log = weir_mysql_log_open (ledger->source, &ledger->point, TRUE, error);
  WeirMysqlStream *stream;

  if (log == NULL)
    return NULL;
  stream = g_new (WeirMysqlStream, 1);
  *stream = (WeirMysqlStream){ ledger,
                               ledger->source,
                               log,
                               weir_mysql_gatherer_new (ledger->source),
                               weir_mysql_maps_new (),
                               g_hash_table_new_full (g_str_hash, g_str_equal, g_free,
                                                      (GDestroyNotify) weir_spool_free),
                               .turn.ledger = ledger,
                               .scratch = g_byte_array_new () };
  weir_mysql_point_assign (&stream->after, &ledger->point);
  return stream;
}

void
weir_mysql_stream_stop (WeirMysqlStream *stream)
{
  weir_mysql_log_close (stream->log);
  weir_mysql_gatherer_free (stream->gatherer);
  weir_mysql_maps_free (stream->maps);
  g_hash_table_unref (stream->prepared);
  weir_mysql_point_clear (&stream->after);
  g_byte_array_unref (stream->scratch);
  g_free (stream);
}

gboolean
weir_mysql_stream_is_in_transaction (const WeirMysqlStream *stream)
{
  return stream->group != NULL;
}

/* The rows of an XA transaction are logged when it is prepared, and count when it commits. */
static gboolean
settle_xa (WeirMysqlStream *stream, WeirMysqlGroup *group, GError **error)
{
  g_autofree gpointer id = NULL;
  WeirSpool *events = NULL;

  g_hash_table_steal_extended (stream->prepared, group->xa_id, &id, (gpointer *) &events);
  if (group->ending != WEIR_MYSQL_GROUP_COMMITS_PREPARED)
    g_clear_pointer (&events, weir_spool_free);
  else if (events == NULL
           && (events = weir_mysql_search_prepared (stream->source, group->xa_id,
                                                    &stream->after.place, error))
                  == NULL)
    return FALSE;

  if (group->ending == WEIR_MYSQL_GROUP_PREPARES)
    {
      if (!weir_spool_park (group->events, error))
        return FALSE;
      g_hash_table_insert (stream->prepared, g_strdup (group->xa_id),
                           g_steal_pointer (&group->events));
    }
  g_clear_pointer (&group->events, weir_spool_free);
  group->events = events != NULL ? events : weir_spool_new ();
  return TRUE;
}

static gboolean
start_turn (WeirMysqlStream *stream, WeirMysqlGroup *group, GError **error)
{
  stream->after.place = *weir_mysql_log_get_place (stream->log);
  if (stream->after.gtids != NULL
      && !weir_mysql_gtids_add (stream->after.gtids, &group->opening.gtid))
    {
      weir_fail (error, WEIR_ERROR_FATAL, "a transaction has no GTID, or one that is out of order");
      return weir_hint (
          error,
          "Set `position: file`, run `weir reset P.yaml`, and then `weir snapshot P.yaml '*'`.");
    }
  if (group->ending != WEIR_MYSQL_GROUP_COMMITS && !settle_xa (stream, group, error))
    return FALSE;

  stream->group = group;
  stream->next_entry = 0;
  stream->turn.position = weir_mysql_point_get_position (&stream->after);
  stream->turn.is_transaction = group->opening.begins;
  weir_mysql_maps_trim (stream->maps);
  return TRUE;
}

static gboolean
take_entry (WeirMysqlStream *stream, GError **error)
{
  g_autoptr (WeirMysqlStatement) statement = NULL;
  WeirSpan body;
  guint8 type;

  if (!weir_spool_read (stream->group->events, &stream->next_entry, &type, &body, error))
    return FALSE;
  if (type == WEIR_MYSQL_TABLE_MAP_EVENT)
    return weir_mysql_maps_take (stream->maps, &stream->turn, &stream->after, body, error);
  if (weir_mysql_is_rows_event (type))
    return weir_mysql_rows_parse (type, body, stream->scratch, &stream->rows, error);
  statement = weir_mysql_source_parse (stream->source, type, body, error);
  return statement != NULL && weir_mysql_follow_statement (&stream->turn, statement, error);
}

static gboolean
end_turn (WeirMysqlStream *stream, WeirBatch *batch, GError **error)
{
  WeirMysqlLedger *ledger = stream->ledger;

  ledger->point.place = stream->after.place;
  if (ledger->point.gtids != NULL)
    weir_mysql_gtids_add (ledger->point.gtids, &stream->group->opening.gtid);

  stream->group = NULL;
  weir_mysql_ledger_mark_tables (ledger, batch);
  return weir_mysql_ledger_pass_landmarks (ledger, error);
}

static gboolean
play_turn (WeirMysqlStream *stream, WeirBatch *batch, GError **error)
{
  guint64 end = weir_spool_get_end (stream->group->events);

  if (end == 0)
    return end_turn (stream, batch, error);
  stream->turn.batch = batch;
  weir_mysql_begin_group (batch, stream->source, stream->group, &stream->after);
  while (stream->rows.rest.length > 0 || stream->next_entry < end)
    {
      if (weir_batch_is_full (batch))
        return TRUE;
      if (stream->rows.rest.length > 0
              ? !weir_mysql_maps_read (stream->maps, &stream->turn, &stream->rows, error)
              : !take_entry (stream, error))
        return FALSE;
    }
  weir_batch_end (batch);
  stream->must_mark = TRUE;
  return end_turn (stream, batch, error);
}

/* What lies between groups moves a pipeline that goes by files, so that those before may be purged.
 */
static void
pass_idle_event (WeirMysqlStream *stream)
{
  WeirMysqlPoint *point = &stream->ledger->point;
  WeirMysqlPoint here = { *weir_mysql_log_get_place (stream->log) };

  if (point->gtids == NULL && here.place.created != 0
      && weir_mysql_is_before (weir_mysql_point_get_position (point),
                               weir_mysql_point_get_position (&here)))
    point->place = here.place;
}

/* Clears @goes_on if nothing more is to be had for now. */
static gboolean
take_event (WeirMysqlStream *stream, gboolean *goes_on, GError **error)
{
  WeirMysqlGroup *group;
  WeirMysqlEvent event;

  if (!weir_mysql_log_next (stream->log, &event, error))
    return FALSE;
  if (event.type == WEIR_MYSQL_END_OF_LOG)
    return weir_fail (error, WEIR_ERROR_PASSING, "the server stopped sending its log");
  if (!weir_mysql_gatherer_take (stream->gatherer, &event, &group, error))
    return FALSE;
  if (group != NULL)
    return start_turn (stream, group, error);
  if (!weir_mysql_gatherer_is_in_group (stream->gatherer))
    pass_idle_event (stream);
  *goes_on = event.type != WEIR_MYSQL_HEARTBEAT_EVENT;
  return TRUE;
}

static gboolean
has_reached (const WeirMysqlStream *stream, WeirMysqlPosition end)
{
  return !weir_mysql_is_before (weir_mysql_point_get_position (&stream->ledger->point), end);
}

static gboolean
fill (WeirMysqlStream *stream, WeirBatch *batch, WeirMysqlPosition end, GError **error)
{
  gint64 deadline = g_get_monotonic_time () + WEIR_TICK_INTERVAL;
  gboolean goes_on = TRUE;

  for (guint count = 1; goes_on && !weir_batch_is_full (batch); count++)
    {
      /* A destination commits before a batch that starts with news of a table. */
      if (stream->group != NULL && stream->group->has_ddl && stream->next_entry == 0
          && stream->must_mark)
        break;
      if (stream->group != NULL)
        {
          if (!play_turn (stream, batch, error))
            return FALSE;
          goes_on = stream->group == NULL && !stream->ledger->has_due && !has_reached (stream, end);
          continue;
        }
      if ((stream->must_mark && !weir_mysql_log_is_ready (stream->log))
          || (count % EVENTS_PER_LOOK_AT_CLOCK == 0 && g_get_monotonic_time () > deadline))
        break;
      if (!take_event (stream, &goes_on, error))
        return FALSE;
    }
  return TRUE;
}

gboolean
weir_mysql_stream_read (WeirMysqlStream *stream, WeirBatch *batch, WeirMysqlPosition end,
                        GError **error)
{
  WeirMysqlLedger *ledger = stream->ledger;

  stream->must_mark = FALSE;
  if (!fill (stream, batch, end, error))
    {
      g_autofree char *point = weir_mysql_point_format (&ledger->point);

      if (g_error_matches (*error, WEIR_ERROR, WEIR_ERROR_FATAL)
          && weir_error_get_hint (*error) == NULL)
        weir_hint (error, WEIR_MYSQL_GAP_HINT);
      if (g_error_matches (*error, WEIR_ERROR, WEIR_ERROR_FATAL))
        g_prefix_error (error, "after %s: ", point);
      return FALSE;
    }

  if (weir_mysql_is_before (ledger->marked, weir_mysql_point_get_position (&ledger->point))
      && (stream->must_mark
          || (stream->group == NULL
              && (has_reached (stream, end) || g_get_monotonic_time () >= stream->next_idle_mark))))
    {
      weir_mysql_ledger_mark_log (ledger, batch);
      stream->next_idle_mark = g_get_monotonic_time () + IDLE_MARK_INTERVAL;
    }
  return TRUE;
}
