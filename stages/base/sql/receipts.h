/* The table weir_receipts. A processor commits before the destinations do, so after a crash it gets
 * records that it has written. With each write it stores what became of the record, and gives that
 * again in place of a second write. A receipt goes once every destination has its record. */
#pragma once

#include "returning.h"

typedef struct WeirSqlReceipts WeirSqlReceipts;

/* Outside a transaction. It makes the table if need be. */
WeirSqlReceipts *weir_sql_receipts_open (WeirSqlApplier *applier, GError **error);
void weir_sql_receipts_free (WeirSqlReceipts *receipts);

/* Call it for each record, in order. Sets @digest to what names the record's receipt, or to NULL if
 * it is to have none. If it has one already, fills in its outcome and sets @was_written. */
gboolean weir_sql_receipts_find (WeirSqlReceipts *receipts, const WeirRecord *record,
                                 const char **digest, gboolean *was_written, GError **error);
/* In the transaction that wrote the @records. */
gboolean weir_sql_receipts_add (WeirSqlReceipts *receipts, const WeirRecord *const *records,
                                const char *const *digests, guint count, GError **error);
/* Outside a transaction. */
gboolean weir_sql_receipts_prune (WeirSqlReceipts *receipts, GError **error);

/* Removes all of this stage's. */
gboolean weir_sql_receipts_reset (WeirSqlSession *session, GError **error);
