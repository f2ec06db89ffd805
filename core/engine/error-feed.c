/* Feeds the destinations under `errors` from the error store. They read only settled records, with
 * the store as their source, and so get each as exactly as they get anything. */
#include "arena-private.h"
#include "engine-private.h"

typedef struct
{
  WeirBatch *batch;
  const char *partition;
  gint64 sequence;
  GError *error;
} Page;

static gboolean
add_to_page (const WeirStoredError *stored, gpointer data)
{
  Page *page = data;
  WeirRecord *record = weir_stored_error_decode (stored, NULL, page->batch->arena, &page->error);
  gint64 bytes = GINT64_TO_BE (stored->sequence);
  WeirSpan position = { (const char *) &bytes, sizeof bytes };

  if (record == NULL)
    return FALSE;

  /* Its place in the store is no position in the source, to be written in `changes`. */
  if (record->extra->upstream == NULL)
    weir_record_edit_extra (record, page->batch->arena)->upstream = record->transaction;
  weir_batch_begin (page->batch, page->partition, position);
  weir_batch_add (page->batch, record);
  weir_batch_end (page->batch);
  weir_batch_set_mark (page->batch, &(WeirMark){ .partition = page->partition,
                                                 .position = position,
                                                 .source = WEIR_ERRORS_PARTITION });
  page->sequence = stored->sequence;
  return !weir_batch_is_full (page->batch);
}

/* Queues the records after *@sequence, and moves that on. */
static gboolean
feed (WeirContext *destination, gint64 *sequence, GError **error)
{
  WeirEngine *engine = destination->engine;

  while (!engine->is_aborted)
    {
      g_autoptr (WeirArena) arena = weir_arena_new ();
      g_autoptr (WeirParcel) parcel = g_new0 (WeirParcel, 1);
      Page page = { .batch = weir_batch_new (arena, weir_engine_get_batch_size (engine)),
                    .partition = engine->errors_partition[0],
                    .sequence = *sequence };

      parcel->batch = page.batch;
      if (!weir_error_store_list_settled (engine->state, *sequence, add_to_page, &page, error))
        return FALSE;
      if (page.error != NULL)
        {
          g_propagate_error (error, page.error);
          return FALSE;
        }
      if (page.sequence == *sequence)
        break;

      *sequence = page.sequence;
      parcel->bytes = arena->reserved;
      while (!engine->is_aborted
             && !weir_queue_push (destination->queue, &parcel, WEIR_TICK_INTERVAL))
        continue;
    }
  return TRUE;
}

static gboolean
is_done (WeirContext *context)
{
  gboolean done;

  pthread_mutex_lock (&context->engine->lock);
  done = context->is_done;
  pthread_mutex_unlock (&context->engine->lock);
  return done;
}

gboolean
weir_run_error_feed (WeirContext *origin, GError **error)
{
  WeirEngine *engine = origin->engine;
  const GPtrArray *destinations = engine->error_destinations;
  g_autofree gint64 *sequences = g_new0 (gint64, destinations->len);
  gboolean is_last = FALSE;

  /* Their threads touch their marks only after the first parcel. */
  for (guint i = 0; i < destinations->len; i++)
    {
      const WeirMark *mark = weir_checkpoint_lookup (
          ((WeirContext *) destinations->pdata[i])->marks, engine->errors_partition[0]);

      if (mark != NULL && mark->position.length == sizeof (gint64))
        memcpy (&sequences[i], mark->position.data, sizeof (gint64));
      sequences[i] = GINT64_FROM_BE (sequences[i]);
    }

  while (!is_last && !engine->is_aborted)
    {
      is_last = is_done (origin);
      for (guint i = 0; i < destinations->len; i++)
        if (!feed (destinations->pdata[i], &sequences[i], error))
          return FALSE;
      if (!is_last)
        weir_event_wait (engine->abort_fd, WEIR_TICK_INTERVAL / 4);
    }
  for (guint i = 0; i < destinations->len; i++)
    weir_queue_close (((WeirContext *) destinations->pdata[i])->queue);
  return TRUE;
}
