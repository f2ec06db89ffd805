#include "changes.h"

#include "records.h"

/* Each mark is a write on the target, which may itself move the source's log. */
#define IDLE_MARK_INTERVAL (5 * G_TIME_SPAN_SECOND)
/* Only a reply with nothing in it shows that the log's last transaction has ended. */
#define TRANSACTION_PATIENCE G_TIME_SPAN_MILLISECOND

static WeirMongodbCopy *
find_copy (const WeirMongodbChanges *changes, const WeirMongodbEvent *event, WeirMongodbName name)
{
  WeirMongodbCopy *copy = weir_mongodb_ledger_find (changes->ledger, name);

  return copy != NULL && event->time > copy->skips_to ? copy : NULL;
}

/* All at once, so that one look-up can serve many updates. */
static void
choose_events (WeirMongodbChanges *changes)
{
  const WeirMongodbLog *log = changes->log;

  changes->next = 0;
  for (guint i = 0; i < log->events->len; i++)
    {
      WeirMongodbEvent *event = &g_array_index (log->events, WeirMongodbEvent, i);
      const WeirMongodbCopy *copy;

      if (event->time <= log->start)
        changes->next = i + 1;
      else if (event->kind != WEIR_MONGODB_OTHER
               && (copy = find_copy (changes, event, event->name)) != NULL)
        {
          event->table = copy->table;
          event->needs_image = event->kind == WEIR_MONGODB_UPDATE && event->document.length == 0
                               && !weir_mongodb_source_wraps (log->source);
        }
    }
}

WeirMongodbChanges *
weir_mongodb_changes_open (WeirMongodbLedger *ledger, GError **error)
{
  WeirMongodbLog *log =
      weir_mongodb_log_open (ledger->source, ledger->point, ledger->bookmark->str, error);
  WeirMongodbChanges *changes;

  if (log == NULL)
    return NULL;
  changes = g_new (WeirMongodbChanges, 1);
  *changes = (WeirMongodbChanges){ .ledger = ledger,
                                   .log = log,
                                   .bookmark = g_string_new (NULL),
                                   .newcomers = g_ptr_array_new (),
                                   .mark_time = g_get_monotonic_time () };
  weir_mongodb_images_init (&changes->images, ledger->source);
  choose_events (changes);
  return changes;
}

void
weir_mongodb_changes_close (WeirMongodbChanges *changes)
{
  weir_mongodb_images_clear (&changes->images);
  weir_mongodb_log_close (changes->log);
  g_string_free (changes->bookmark, TRUE);
  g_ptr_array_unref (changes->newcomers);
  g_free (changes);
}

/* The log has all of a collection that was made after the start, so that needs no copy. */
static void
note_if_new (WeirMongodbChanges *changes, WeirMongodbCopy *copy)
{
  if (copy->number > 0 || copy->is_stale
      || changes->ledger->source->capture.snapshot != WEIR_SNAPSHOT_INITIAL)
    return;
  copy->number = 1;
  g_ptr_array_add (changes->newcomers, copy);
}

static gboolean
add_document (WeirMongodbChanges *changes, WeirMongodbEvent *event, WeirBatch *batch,
              GError **error)
{
  const WeirMongodbSource *source = changes->ledger->source;
  WeirMongodbCopy *copy = weir_mongodb_ledger_find (changes->ledger, event->name);

  if (!copy->is_claimed && !weir_mongodb_source_claim (source, copy->table, error))
    return FALSE;
  copy->is_claimed = TRUE;
  note_if_new (changes, copy);
  if (event->needs_image
      && !weir_mongodb_images_fill (&changes->images, event,
                                    changes->log->events->len - changes->next, error))
    return FALSE;
  return (event->kind == WEIR_MONGODB_UPDATE && event->document.length == 0
          && !weir_mongodb_source_wraps (source))
         || weir_mongodb_add_change (source, batch, event, error);
}

/* A collection that is dropped or renamed is as good as empty, and its new name needs a copy. */
static gboolean
take_event (WeirMongodbChanges *changes, WeirMongodbEvent *event, WeirBatch *batch, GError **error)
{
  WeirMongodbCopy *renamed =
      event->kind == WEIR_MONGODB_RENAME ? find_copy (changes, event, event->new_name) : NULL;

  g_string_assign (changes->bookmark, event->bookmark != NULL ? event->bookmark : "");
  if (renamed != NULL)
    renamed->is_stale = renamed->is_listed = changes->needs_copy = TRUE;
  if (event->table == NULL)
    return TRUE;

  changes->has_records = TRUE;
  if (weir_mongodb_changes_document (event))
    return add_document (changes, event, batch, error);
  weir_mongodb_add_event (batch, event->table, WEIR_EVENT_TRUNCATE);
  return TRUE;
}

static void
begin_piece (const WeirMongodbChanges *changes, WeirBatch *batch)
{
  weir_mongodb_begin_change (changes->ledger->source, batch, WEIR_MONGODB_LOG_PARTITION,
                             changes->time, changes->wall_time);
}

static gboolean
begin_transaction (WeirMongodbChanges *changes, const WeirMongodbEvent *event, WeirBatch *batch,
                   GError **error)
{
  /* The destinations would skip it. */
  if (event->time <= changes->ledger->point)
    return weir_fail (error, WEIR_ERROR_FATAL, "MongoDB sent a change of %s after all up to %s",
                      weir_mongodb_spell_time (event->time).text,
                      weir_mongodb_spell_time (changes->ledger->point).text);
  changes->time = event->time;
  changes->wall_time = event->wall_time;
  begin_piece (changes, batch);
  return TRUE;
}

static void
end_transaction (WeirMongodbChanges *changes, WeirBatch *batch)
{
  weir_batch_end (batch);
  weir_mongodb_ledger_move (changes->ledger, changes->time, changes->bookmark->str);
  for (guint i = 0; i < changes->newcomers->len; i++)
    weir_mongodb_copy_mark (changes->newcomers->pdata[i], batch, 1, 0);
  g_ptr_array_set_size (changes->newcomers, 0);
  changes->time = 0;
}

gboolean
weir_mongodb_changes_must_stop (const WeirMongodbChanges *changes, guint64 end)
{
  return changes->time == 0
         && (changes->needs_copy || changes->ledger->point >= MAX (end, changes->images.reach));
}

/* Takes the events that have been fetched, up to those of the time @last. */
static gboolean
take_events (WeirMongodbChanges *changes, WeirBatch *batch, guint64 end, guint64 last,
             GError **error)
{
  const WeirMongodbLog *log = changes->log;

  for (; changes->next < log->events->len; changes->next++)
    {
      WeirMongodbEvent *event = &g_array_index (log->events, WeirMongodbEvent, changes->next);

      if (changes->time != 0 && event->time != changes->time)
        end_transaction (changes, batch);
      if (weir_batch_is_full (batch) || weir_mongodb_changes_must_stop (changes, end)
          || event->time > last)
        return TRUE;
      if ((changes->time == 0 && !begin_transaction (changes, event, batch, error))
          || !take_event (changes, event, batch, error))
        return FALSE;
    }
  if (changes->time != 0 && log->done >= changes->time)
    end_transaction (changes, batch);
  if (changes->time == 0 && log->done > changes->ledger->point)
    weir_mongodb_ledger_move (changes->ledger, log->done, log->bookmark);
  return TRUE;
}

static gboolean
fetch (WeirMongodbChanges *changes, GError **error)
{
  if (!weir_mongodb_log_fetch (
          changes->log, changes->time != 0 ? TRANSACTION_PATIENCE : WEIR_TICK_INTERVAL, error))
    return FALSE;
  choose_events (changes);
  return TRUE;
}

/* Takes one fetch's events, and of the next only those that end its last transaction. */
static gboolean
fill (WeirMongodbChanges *changes, WeirBatch *batch, guint64 end, GError **error)
{
  const GArray *events = changes->log->events;
  guint64 point = changes->ledger->point;

  if (!take_events (changes, batch, end, G_MAXUINT64, error))
    return FALSE;
  if (changes->time == 0 && changes->ledger->point == point
      && !weir_mongodb_changes_must_stop (changes, end)
      && !(fetch (changes, error) && take_events (changes, batch, end, G_MAXUINT64, error)))
    return FALSE;
  while (changes->time != 0 && changes->next == events->len && !weir_batch_is_full (batch))
    if (!fetch (changes, error) || !take_events (changes, batch, end, changes->time, error))
      return FALSE;
  return TRUE;
}

gboolean
weir_mongodb_changes_read (WeirMongodbChanges *changes, WeirBatch *batch, guint64 end,
                           GError **error)
{
  WeirMongodbLedger *ledger = changes->ledger;
  guint64 resumed = changes->time;
  gint64 now;

  if (resumed != 0)
    begin_piece (changes, batch);
  if (!fill (changes, batch, end, error))
    return FALSE;

  now = g_get_monotonic_time ();
  if (ledger->point > ledger->marked && ledger->point >= resumed
      && (changes->has_records || weir_mongodb_changes_must_stop (changes, end)
          || now - changes->mark_time >= IDLE_MARK_INTERVAL))
    {
      weir_mongodb_ledger_mark_log (ledger, batch);
      changes->mark_time = now;
      changes->has_records = changes->time != 0;
    }
  return TRUE;
}
