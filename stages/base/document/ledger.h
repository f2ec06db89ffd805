/* Positions, fencing and transactions of any size, for a store that has only atomic writes. */
#pragma once

#include "store.h"

/* Takes @inner, and returns a connection whose store has `recover` and `commit`. */
WeirDocumentConnection *weir_document_ledger_wrap (WeirDocumentConnection *inner);

/* Such a store's `reset`. */
gboolean weir_document_ledger_reset (const WeirDocumentStore *store, WeirContext *context,
                                     const WeirDocumentEndpoint *endpoint, GError **error);
