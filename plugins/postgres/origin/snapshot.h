/* Copies tables as they all were at one point of the log. */
#pragma once

#include "ledger.h"

typedef struct WeirPgSnapshot WeirPgSnapshot;

typedef enum
{
  WEIR_PG_WITHOUT_SLOT, /* The snapshot then has no point. */
  WEIR_PG_TEMPORARY_SLOT,
  WEIR_PG_LASTING_SLOT, /* Makes the source's slot, which starts at the snapshot's point. */
} WeirPgSnapshotSlot;

/* Making a slot waits for the writing transactions that are under way. */
WeirPgSnapshot *weir_pg_snapshot_take (const WeirPgSource *source, WeirPgLedger *ledger,
                                       WeirPgSnapshotSlot slot, GError **error);
void weir_pg_snapshot_free (WeirPgSnapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirPgSnapshot, weir_pg_snapshot_free)

guint64 weir_pg_snapshot_get_point (const WeirPgSnapshot *snapshot);

/* @table must outlive the snapshot, and have been published before it was taken. */
gboolean weir_pg_snapshot_add (WeirPgSnapshot *snapshot, const WeirPgTable *table, GError **error);
gboolean weir_pg_snapshot_is_done (const WeirPgSnapshot *snapshot);

/* Fills @batch from one table, and marks its copy if that ends. */
gboolean weir_pg_snapshot_read (WeirPgSnapshot *snapshot, WeirBatch *batch, GError **error);
