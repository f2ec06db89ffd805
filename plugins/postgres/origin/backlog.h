/* Reads a stretch of a backlog by queries. For the stream, the server makes a system call for each
 * record of its log and each message, and those cost it more than decoding does.
 *
 * The stream holds the slot meanwhile and is not read; the queries use a temporary copy of it. Each
 * fetches a piece of whole transactions, which is spooled in full before any of it is used. So
 * whatever goes wrong, the stream can take over at the ledger's point, as after a restart. */
#pragma once

#include "changes.h"
#include "slot.h"

typedef struct WeirPgBacklog WeirPgBacklog;

/* Returns NULL if the stream is the better way to read from @point towards @end. */
WeirPgBacklog *weir_pg_backlog_open (const WeirPgSource *source, const WeirPgSlot *slot,
                                     guint64 point, guint64 end);
void weir_pg_backlog_free (WeirPgBacklog *backlog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirPgBacklog, weir_pg_backlog_free)

/* Takes in what the server has sent. A query that waited for weir would hold back VACUUM. */
void weir_pg_backlog_tick (WeirPgBacklog *backlog);
gboolean weir_pg_backlog_fill (WeirPgBacklog *backlog, WeirPgChanges *changes, WeirBatch *batch,
                               GError **error);

/* Whether it has nothing more to give, and whether that is before the end of its stretch. */
gboolean weir_pg_backlog_is_done (const WeirPgBacklog *backlog, const WeirPgChanges *changes);
gboolean weir_pg_backlog_has_given_up (const WeirPgBacklog *backlog);

/* A slot lets go of the log only when it has itself been through it. This takes one that nobody
 * holds through what it has confirmed. */
void weir_pg_backlog_release_log (const WeirPgSource *source, const WeirPgSlot *slot);
