/* Holds a transaction's entries until its outcome is known: in memory, and past a limit in a
 * temporary file that has no name. */
#pragma once

#include <weir/weir.h>

typedef struct WeirSpool WeirSpool;

WeirSpool *weir_spool_new (void);
void weir_spool_free (WeirSpool *spool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirSpool, weir_spool_free)

gboolean weir_spool_append (WeirSpool *spool, guint8 kind, WeirSpan bytes, GError **error);

/* Where the next entry goes. The first is at 0. */
guint64 weir_spool_get_end (const WeirSpool *spool);
/* Drops the entries from such a place on. */
void weir_spool_cut (WeirSpool *spool, guint64 end);

/* For one that may wait long, among many others: gives back what memory it can. */
gboolean weir_spool_park (WeirSpool *spool, GError **error);

/* Reads the entry at @at and moves that past it. The bytes last until the next call on the spool.
 */
gboolean weir_spool_read (WeirSpool *spool, guint64 *at, guint8 *kind, WeirSpan *bytes,
                          GError **error);
