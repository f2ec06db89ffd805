/* Hands batches from one thread to another. It is bounded in bytes, though it always has room for
 * one batch. */
#pragma once

#include "batch-private.h"

typedef struct
{
  WeirBatch *batch; /* With its marks. If a transaction is open at its end, it has none. */
  gsize bytes;
  guint64 sequence;  /* Counts the origin's batches. */
  gboolean was_full; /* More is likely to follow at once. */
} WeirParcel;

void weir_parcel_free (WeirParcel *parcel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirParcel, weir_parcel_free)

typedef struct WeirQueue WeirQueue;

WeirQueue *weir_queue_new (gsize capacity);
void weir_queue_free (WeirQueue *queue);

/* Takes *@parcel and returns TRUE, unless there is still no room after @timeout microseconds. */
gboolean weir_queue_push (WeirQueue *queue, WeirParcel **parcel, gint64 timeout);

/* The next parcel, which stays in the queue; NULL if none comes within @timeout. */
const WeirParcel *weir_queue_peek (WeirQueue *queue, gint64 timeout);
/* Takes the parcel that was peeked at. */
WeirParcel *weir_queue_pop (WeirQueue *queue);

/* No more will come, and nobody waits from now on. */
void weir_queue_close (WeirQueue *queue);
/* Closed and empty. */
gboolean weir_queue_is_drained (WeirQueue *queue);
