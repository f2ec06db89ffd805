#pragma once

#include "record-private.h"

#include <weir/batch.h>

struct WeirBatch
{
  WeirArena *arena;
  const WeirRecord **records;
  guint count;
  guint capacity;
  gboolean is_replay;

  /* While an origin fills it. */
  gsize target_size;
  guint64 first_order;
  gboolean ends_a_copy;
  const WeirTransaction *open; /* Begun and not ended. */
  guint n_ended;               /* The records before @open's. */
  gboolean has_ended;          /* Some transaction ended here. */
  WeirCheckpoint *marks;       /* May be NULL. */
};

/* Batches may share an arena: a lane's batch only lists records of the origin's. */
WeirBatch *weir_batch_new (WeirArena *arena, gsize target_size);
void weir_batch_free (WeirBatch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirBatch, weir_batch_free)

/* Lists a record that has its place in the source already. */
static inline void
weir_batch_append (WeirBatch *batch, const WeirRecord *record)
{
  if (G_UNLIKELY (batch->count == batch->capacity))
    {
      batch->capacity = MAX (16, batch->capacity * 2);
      batch->records = g_renew (const WeirRecord *, batch->records, batch->capacity);
    }
  batch->records[batch->count++] = record;
}

/* Adds @other's records, keeping source order; on a tie, the batch's own come first. */
void weir_batch_merge (WeirBatch *batch, const WeirBatch *other);

/* Moves the open transaction's records to a new batch, leaving one that ends on a boundary. */
WeirBatch *weir_batch_split (WeirBatch *batch);
