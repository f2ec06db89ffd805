/* The replication connection: holds the slot, reads the log from the ledger's point, and reports
 * what is durable. It leaves a backlog to backlog.h. */
#pragma once

#include "ledger.h"

typedef struct WeirPgStream WeirPgStream;

WeirPgStream *weir_pg_stream_start (const WeirPgSource *source, WeirPgLedger *ledger, guint64 end,
                                    GError **error);
/* Reports once more, and lets go of the slot. */
void weir_pg_stream_stop (WeirPgStream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirPgStream, weir_pg_stream_stop)

/* Fills and marks @batch. It begins no transaction once the ledger's point has reached @end. */
gboolean weir_pg_stream_read (WeirPgStream *stream, WeirBatch *batch, guint64 end, GError **error);
/* Sends a status update if one is due. */
gboolean weir_pg_stream_tick (WeirPgStream *stream, GError **error);

gboolean weir_pg_stream_is_in_transaction (const WeirPgStream *stream);
/* Whether a table must be copied again. Asking clears it. */
gboolean weir_pg_stream_take_copy_request (WeirPgStream *stream);
