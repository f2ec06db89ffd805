/* The rows at the latest offset, which each query gives again, and which of them were handed on. */
#pragma once

#include "layout.h"

typedef struct
{
  GArray *unmatched; /* The hashes of rows that were handed on, and have not come again so far. */
  GArray *read;      /* Those of the rows that have come. */
  guint n_known;
  WeirArena *arena;
  GPtrArray *held; /* Rows that match none, while they may be known ones that have changed. */
  gsize held_bytes;
  gboolean has_grown; /* A row that matches none is new. */
} WeirSqlTail;

/* The most rows that a bookmark tells apart. */
#define WEIR_SQL_MAX_TAIL 1000

/* Starts a reading. @seen may be NULL. With a key, a row that has changed counts as new, since to
 * write it again does no harm. */
void weir_sql_tail_start (WeirSqlTail *tail, const GArray *seen, gboolean has_key);
void weir_sql_tail_clear (WeirSqlTail *tail);

/* Takes the cursor's row, and returns whether it is a known one. If not, it is held, unless the
 * tail has grown. */
gboolean weir_sql_tail_match (WeirSqlTail *tail, const WeirSqlCursor *cursor, guint64 hash);

/* With a key, it leaves out the other columns that are computed, such as now(). */
guint64 weir_sql_hash_row (const WeirSqlCursor *cursor, const WeirValue *row,
                           const WeirTable *table, guint offset_column);
