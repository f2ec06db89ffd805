/* The publication. Its comment says whether weir made it, and the slot. */
#pragma once

#include "survey.h"

/* Finds out whether it exists and what is weir's. */
gboolean weir_pg_publication_inspect (WeirPgSource *source, GError **error);

/* Makes it if need be, empty. With @makes_slot, notes that the slot will be weir's. */
gboolean weir_pg_publication_prepare (WeirPgSource *source, gboolean makes_slot, GError **error);

typedef enum
{
  WEIR_PG_PUBLICATION_UNCHANGED,
  WEIR_PG_PUBLICATION_CHANGED,
  WEIR_PG_PUBLICATION_BLOCKED, /* Other transactions were in the way: try again later. */
} WeirPgPublicationChange;

/* Makes weir's publication list @table if it is selected and not left out, and otherwise not.
 * @is_read says that a slot is already decoding it. */
gboolean weir_pg_publication_update (const WeirPgSource *source, const WeirPgTable *table,
                                     gboolean is_read, WeirPgPublicationChange *change,
                                     GError **error);

/* Drops it if it is weir's. */
gboolean weir_pg_publication_drop (const WeirPgSource *source, GError **error);
