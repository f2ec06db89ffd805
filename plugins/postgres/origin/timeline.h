/* Whether the server's history is the one that the stored positions are in. */
#pragma once

#include "ledger.h"

/* Fails if the server was restored or promoted to a point before what some destination has.
 * Otherwise gives @ledger the server's timeline. */
gboolean weir_pg_timeline_follow (const WeirPgSource *source, WeirPgLedger *ledger, guint64 log_end,
                                  GError **error);
