/* Copies tables as they all were at one point of the log. */
#pragma once

#include "ledger.h"

typedef struct WeirMysqlSnapshot WeirMysqlSnapshot;

/* Takes all the tables that are due and have transactions. If there are none it takes one other,
 * whose writers then wait until it has been read. */
WeirMysqlSnapshot *weir_mysql_snapshot_take (WeirMysqlLedger *ledger, GError **error);
void weir_mysql_snapshot_free (WeirMysqlSnapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirMysqlSnapshot, weir_mysql_snapshot_free)

/* NULL under `snapshot: only`. */
const WeirMysqlPoint *weir_mysql_snapshot_get_point (const WeirMysqlSnapshot *snapshot);
gboolean weir_mysql_snapshot_is_done (const WeirMysqlSnapshot *snapshot);

/* Fills @batch from one table, and marks its copy if that ends. */
gboolean weir_mysql_snapshot_read (WeirMysqlSnapshot *snapshot, WeirBatch *batch, GError **error);
