/* Where a reader stands in a table or a query, and the state of a mark that says so. */
#pragma once

#include <weir/weir.h>

/* A value that outlives its row. All zeros is none. */
typedef struct
{
  WeirValue value;
  GString *storage;
} WeirSqlKept;

void weir_sql_keep (WeirSqlKept *kept, const WeirValue *value);
void weir_sql_kept_clear (WeirSqlKept *kept);

typedef struct
{
  guint64 number; /* The mark's position. 0 before the first. */
  guint64 copy;   /* How often the table was started over. */
  gint64 time;    /* When a read of the whole began; or 0. */
  char *basis;    /* What the values are an offset in. */
  GArray *values; /* WeirSqlKept: the last row's key, or see follower.h. */
  GArray *seen;   /* guint64: see follower.h. */
  char *label;
} WeirSqlBookmark;

WeirSqlBookmark *weir_sql_bookmark_new (void);
void weir_sql_bookmark_free (WeirSqlBookmark *bookmark);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirSqlBookmark, weir_sql_bookmark_free)

/* Absent if there is no such value. */
const WeirValue *weir_sql_bookmark_get (const WeirSqlBookmark *bookmark, guint index);
void weir_sql_bookmark_set (WeirSqlBookmark *bookmark, guint index, const WeirValue *value);

/* Returns: (transfer full): the state of its mark. */
char *weir_sql_bookmark_write (const WeirSqlBookmark *bookmark);
WeirSqlBookmark *weir_sql_bookmark_read (const WeirMark *mark, GError **error);
