/* `weir verify`: a trial that reads the whole source, and compares what the processors make of it
 * with what the destinations hold. */
#pragma once

#include "engine.h"

typedef struct
{
  const char *const *tables; /* Globs on the source's tables; none for all. */
  gint64 max_listed;         /* For each target table. */
  gint64 patience;           /* For a running pipeline to catch up, in microseconds. */
  gboolean ignores_lag;
  gboolean shows_progress;
} WeirVerifySettings;

typedef enum
{
  WEIR_ROW_MISSING,
  WEIR_ROW_EXTRA,
  WEIR_ROW_DIFFERENT,
  WEIR_N_ROW_FAULTS,
} WeirRowFault;

typedef struct
{
  const char *name;
  WeirValue expected, found; /* As JSON; absent if the row lacks it. A long one is cut short. */
  const char *expected_type, *found_type; /* NULL unless only these differ. */
} WeirColumnDifference;

typedef struct
{
  WeirRowFault fault;
  gint64 count;  /* Of equal rows. */
  WeirValue key; /* A map of JSON values; the whole row, in a table with no key. */
  const WeirColumnDifference *columns;
  guint n_columns;
} WeirRowDifference;

typedef struct
{
  const char *destination, *name;
  const char **sources; /* "schema.table" of each that feeds it. Ends with NULL. */
  gint64 n_expected, n_found;
  gint64 counts[WEIR_N_ROW_FAULTS];
  gint64 n_unsettled;
  gboolean is_partial; /* Some columns or rows were not compared. */
  WeirRowDifference *listed;
  guint n_listed;
} WeirTableFindings;

typedef struct
{
  const char *stage, *text;
} WeirRemark;

typedef struct
{
  WeirArena *arena;
  GArray *tables;    /* WeirTableFindings, of those that were compared. */
  GArray *omissions; /* WeirRemark: what was not. */
  GArray *notes;     /* WeirRemark: what may explain a difference. */
  gint64 n_refused;  /* Source rows that would be error records. */
  /* NULL, or why rows that differ may only be waiting for the pipeline. */
  const char *behind;
} WeirFindings;

/* The pipeline has WEIR_REACH_READ. */
WeirFindings *weir_verify (WeirEngine *engine, const WeirVerifySettings *settings, GError **error);
void weir_findings_free (WeirFindings *findings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirFindings, weir_findings_free)

static inline gint64
weir_table_findings_count (const WeirTableFindings *table)
{
  return table->counts[WEIR_ROW_MISSING] + table->counts[WEIR_ROW_EXTRA]
         + table->counts[WEIR_ROW_DIFFERENT];
}
