/* Makes transactions of the log's events. */
#pragma once

#include "images.h"
#include "ledger.h"
#include "log.h"

typedef struct
{
  WeirMongodbLedger *ledger;
  WeirMongodbLog *log;
  WeirMongodbImages images;
  guint next; /* Of the log's events. */

  /* The open transaction. @time is 0 between two. */
  guint64 time;
  gint64 wall_time;
  GString *bookmark;
  GPtrArray *newcomers; /* The copies of collections that it is the first to write to. */

  gboolean has_records; /* Since the last mark. */
  gboolean needs_copy;
  gint64 mark_time;
} WeirMongodbChanges;

/* Starts at the ledger's point. */
WeirMongodbChanges *weir_mongodb_changes_open (WeirMongodbLedger *ledger, GError **error);
void weir_mongodb_changes_close (WeirMongodbChanges *changes);

/* Whether it has reached the point @end, or a collection has come to need a copy. */
gboolean weir_mongodb_changes_must_stop (const WeirMongodbChanges *changes, guint64 end);
gboolean weir_mongodb_changes_read (WeirMongodbChanges *changes, WeirBatch *batch, guint64 end,
                                    GError **error);
