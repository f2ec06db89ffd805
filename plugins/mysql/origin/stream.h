/* Hands on the log's transactions, from the ledger's point. */
#pragma once

#include "ledger.h"

typedef struct WeirMysqlStream WeirMysqlStream;

WeirMysqlStream *weir_mysql_stream_start (WeirMysqlLedger *ledger, GError **error);
void weir_mysql_stream_stop (WeirMysqlStream *stream);

/* Fills @batch until it is full, nothing is ready, a copy is due or the ledger has reached @end. */
gboolean weir_mysql_stream_read (WeirMysqlStream *stream, WeirBatch *batch, WeirMysqlPosition end,
                                 GError **error);

/* Whether a transaction has been handed on in part. */
gboolean weir_mysql_stream_is_in_transaction (const WeirMysqlStream *stream);
