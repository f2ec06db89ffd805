/* What the catalog says of a table's columns, keys and storage. The log has no DDL, so weir
 * compares the signature that the targets are in step with to today's. */
#pragma once

#include "source.h"

/* Gives `root` and `signature`, as JSON, for each table that is not a partition. */
extern const char weir_pg_signatures_sql[];

typedef struct
{
  PGresult *row;           /* Holds the strings. */
  const char *reason;      /* Why only a copy can follow it: "it lost a partition". Or NULL. */
  const char *lost;        /* The names that no column has any more, for people. Or NULL. */
  const char *retired;     /* See below. */
  gboolean changes_layout; /* Its columns, their types or its partitions. */
} WeirPgAlteration;

/* @retired is a JSON array of the names that the table's columns once had, and that targets
 * therefore still have. An empty name stands for any. */
gboolean weir_pg_compare_signatures (const WeirPgSource *source, const char *before,
                                     const char *retired, const char *after,
                                     WeirPgAlteration *alteration, GError **error);

/* Fails with a passing error if @table has other keys today than in @signature, or if one of the
 * columns there is gone or has another type. */
gboolean weir_pg_check_signature (const WeirPgSource *source, const char *signature,
                                  const WeirTable *table, GError **error);

/* Both give @table with what the targets must know of its past. @retired may be NULL. */
const WeirTable *weir_pg_note_retired (const WeirTable *table, const char *retired);
const WeirTable *weir_pg_note_differences (const WeirPgSource *source, const WeirTable *table,
                                           const char *before, const char *after, GError **error);

static inline void
weir_pg_alteration_clear (WeirPgAlteration *alteration)
{
  PQclear (alteration->row);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (WeirPgAlteration, weir_pg_alteration_clear)
