/* Turns the stream's messages into records and transactions. */
#pragma once

#include "ledger.h"
#include "pgoutput.h"

typedef struct
{
  const WeirPgSource *source;
  WeirPgLedger *ledger;
  GHashTable *relations;   /* By OID. */
  GHashTable *names;       /* Of those that were described before @backlog_end, by OID. */
  GHashTable *siblings;    /* The latest of each set of like partitions. */
  GHashTable *copies;      /* A GSList of the ledger's, by their table's OID. */
  GHashTable *definitions; /* Interned, by the OID of each partition that they have. */
  guint64 backlog_end;

  gboolean is_in_transaction;
  gboolean has_records; /* The transaction does; one without is never begun in a batch. */
  guint64 commit_lsn;
  gint64 commit_time;
  guint32 xid;

  gboolean needs_mark; /* A transaction has ended in this batch. */
  gboolean needs_copy; /* A table has changed in a way that no record can say. */
} WeirPgChanges;

void weir_pg_changes_init (WeirPgChanges *changes, const WeirPgSource *source,
                           WeirPgLedger *ledger);
void weir_pg_changes_clear (WeirPgChanges *changes);

/* Call this with each new stream, and where the log ended when it began. */
void weir_pg_changes_begin (WeirPgChanges *changes, guint64 log_end);
/* Call this with each new batch. */
void weir_pg_changes_resume (WeirPgChanges *changes, WeirBatch *batch);
/* Moves the ledger's point at each commit and keepalive. */
gboolean weir_pg_changes_take (WeirPgChanges *changes, const WeirPgMessage *message,
                               WeirBatch *batch, GError **error);
/* Whether to begin no further transaction: the point is at @end, or a copy must come first. */
gboolean weir_pg_changes_have_reached (const WeirPgChanges *changes, guint64 end);
