/* Whether the server's history is the one that the stored positions are in. */
#pragma once

#include "ledger.h"
#include "slot.h"

/* Fails if the server was restored or promoted to a point before what some destination has.
 * Otherwise gives @ledger the server's timeline. */
gboolean weir_pg_timeline_follow (const WeirPgSource *source, WeirPgLedger *ledger, guint64 log_end,
                                  GError **error);

/* A server that was restored from a copy of its disk keeps its timeline, and its log may have grown
 * past the stored position again. So after a restart, what @slot sends a second time must end as it
 * did the first. @slot is NULL if it cannot be read. Gives @ledger the server's start. */
gboolean weir_pg_timeline_hear_witness (const WeirPgSource *source, WeirPgLedger *ledger,
                                        const WeirPgSlot *slot, const WeirCheckpoint *furthest,
                                        GError **error);
