/* What has been handed on, of the log and of each collection, and the marks that say so. A
 * transaction's position is the cluster time of its commit. */
#pragma once

#include "source.h"

#define WEIR_MONGODB_LOG_PARTITION "oplog"

/* The latest copy of the collection of one name. One that was made after the pipeline had started
 * needs none, and counts as copied. */
typedef struct
{
  const WeirTable *table;
  guint64 number; /* From 1; 0 if there has been none. */
  gboolean is_selected;
  gboolean is_listed;     /* It existed when this attempt began. */
  gboolean is_everywhere; /* Every destination has it, or is about to. */
  gboolean is_stale;      /* It has changed since in a way that the log did not pass on. */
  gboolean is_claimed;    /* See weir_mongodb_source_claim(). */
  gboolean is_requested;  /* By `weir snapshot`. */
  guint64 skips_to;       /* No destination needs its changes up to this time. */
} WeirMongodbCopy;

typedef struct
{
  WeirMongodbSource *source;
  guint64 point;  /* How far the log has been read. */
  guint64 marked; /* The point of the last mark. */
  GString *bookmark;
  const char *seal;
  GPtrArray *copies;
  GHashTable *by_name;
  GString *name; /* Scratch. */
} WeirMongodbLedger;

gboolean weir_mongodb_ledger_load (WeirMongodbLedger *ledger, WeirMongodbSource *source,
                                   const WeirCheckpoint *slowest, const WeirCheckpoint *furthest,
                                   GError **error);
void weir_mongodb_ledger_clear (WeirMongodbLedger *ledger);

/* NULL for a collection that is not chosen. */
WeirMongodbCopy *weir_mongodb_ledger_find (WeirMongodbLedger *ledger, WeirMongodbName name);
/* @bookmark may be NULL. */
void weir_mongodb_ledger_move (WeirMongodbLedger *ledger, guint64 point, const char *bookmark);
/* Starts the log at the present, which makes every copy stale. */
void weir_mongodb_ledger_skip_gap (WeirMongodbLedger *ledger);

/* The number that the collection's next copy has, or 0 if none is due. */
guint64 weir_mongodb_ledger_plan_copy (const WeirMongodbLedger *ledger,
                                       const WeirMongodbCopy *copy);

void weir_mongodb_ledger_mark_log (WeirMongodbLedger *ledger, WeirBatch *batch);
/* The copy has every change up to @covers, which may be 0. */
void weir_mongodb_copy_mark (WeirMongodbCopy *copy, WeirBatch *batch, guint64 number,
                             guint64 covers);
