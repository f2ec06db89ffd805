/* Follows ALTER TABLE: with a notice to the destinations where that is enough, else with a copy. */
#pragma once

#include "ledger.h"

/* Makes copies stale, or leaves notices in @ledger. Moves @end past the notices. */
gboolean weir_pg_review_tables (const WeirPgSource *source, WeirPgLedger *ledger,
                                const WeirPgSurvey *survey, guint64 *end, GError **error);

/* Between transactions: sends the notices that the stream has reached. Returns whether it did. */
gboolean weir_pg_send_notices (WeirPgLedger *ledger, WeirBatch *batch);
