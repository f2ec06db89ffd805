/* What the catalog says of a table's columns and storage. The log has no DDL, so weir compares the
 * signature that the targets are in step with to today's. */
#pragma once

#include "source.h"

/* Gives `root` and `signature`, as JSON, for each table that is not a partition. */
extern const char weir_pg_signatures_sql[];

typedef struct
{
  PGresult *row;       /* Holds the strings. */
  const char *reason;  /* Why only a copy can follow it: "it lost a partition". Or NULL. */
  const char *lost;    /* The names that no column has any more, for people. Or NULL. */
  const char *retired; /* See below. */
  const char *retyped; /* A JSON array of the names that now have another type. Or NULL. */
  gboolean changes_columns;
} WeirPgAlteration;

/* @retired is a JSON array of the names that the table's columns once had, and that targets
 * therefore still have. An empty name stands for any. */
gboolean weir_pg_compare_signatures (const WeirPgSource *source, const char *before,
                                     const char *retired, const char *after,
                                     WeirPgAlteration *alteration, GError **error);

/* Fails with a passing error if a column of @table has another type today than in @signature. */
gboolean weir_pg_check_types (const WeirPgSource *source, const char *signature,
                              const WeirTable *table, GError **error);

static inline void
weir_pg_alteration_clear (WeirPgAlteration *alteration)
{
  PQclear (alteration->row);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (WeirPgAlteration, weir_pg_alteration_clear)
