/* Error records, each a line of `changes`.
 *
 * One is stored before any destination commits past it, so a crash leaves some whose source record
 * will be read again. They are unsettled until every destination is past them, and a start removes
 * the unsettled ones that it is about to raise anew for every destination that they concern. */
#pragma once

#include "state.h"

#include <weir/record.h>

typedef struct WeirErrorEntry WeirErrorEntry;

/* Copies all that it needs. It keeps the record as the origin made it. */
WeirErrorEntry *weir_error_entry_new (const WeirRecord *record, const char *stage,
                                      const GError *cause);
void weir_error_entry_free (WeirErrorEntry *entry);

/* Durable. Fails once the store would hold more than @limit. */
gboolean weir_error_store_add (WeirState *state, const GPtrArray *entries, gint64 limit,
                               GError **error);

/* Settles the records up to @marks, or all if that is NULL. */
gboolean weir_error_store_settle (WeirState *state, const WeirCheckpoint *marks, GError **error);

/* Removes the unsettled records past their stage's marks. @stored maps a destination's id to its
 * checkpoint; @passed stands for the other stages. */
gboolean weir_error_store_roll_back (WeirState *state, GHashTable *stored,
                                     const WeirCheckpoint *passed, GError **error);

/* @stage may be NULL for all. Returns -1 on failure. */
gint64 weir_error_store_count (WeirState *state, const char *stage, gboolean of_this_run,
                               GError **error);

typedef struct
{
  gint64 id;
  gint64 sequence; /* Rises in the order of settling; 0 while unsettled. */
  WeirRecordFlags flags;
  const char *hint;
  WeirSpan line;
} WeirStoredError;

/* Returns FALSE to stop. It must not call into the state. */
typedef gboolean (*WeirStoredErrorFunc) (const WeirStoredError *stored, gpointer data);

/* Oldest first. */
gboolean weir_error_store_list (WeirState *state, WeirStoredErrorFunc func, gpointer data,
                                GError **error);
gboolean weir_error_store_list_settled (WeirState *state, gint64 after_sequence,
                                        WeirStoredErrorFunc func, gpointer data, GError **error);

/* The record, with its error, copied into @arena. */
WeirRecord *weir_stored_error_decode (const WeirStoredError *stored, WeirArena *arena,
                                      GError **error);
