/* A point between two transactions of the log. A transaction has the position of the point after
 * it. */
#pragma once

#include "gtids.h"

/* Two numbers that sort in commit order: the file's and the offset; or 0 and how many transactions
 * have an id, which is the same on a server that takes over. */
typedef struct
{
  guint64 high, low; /* Big-endian. */
} WeirMysqlPosition;

#define WEIR_MYSQL_NEVER ((WeirMysqlPosition){ G_MAXUINT64, G_MAXUINT64 })

static inline gboolean
weir_mysql_is_before (WeirMysqlPosition a, WeirMysqlPosition b)
{
  return memcmp (&a, &b, sizeof a) < 0;
}

static inline WeirSpan
weir_mysql_position_get_bytes (const WeirMysqlPosition *position)
{
  return (WeirSpan){ (const char *) position, sizeof *position };
}

/* Bytes that are too few give the lowest position. */
WeirMysqlPosition weir_mysql_position_read (WeirSpan bytes);

/* Where a point is on one server. */
typedef struct
{
  const char *file; /* Interned. */
  guint64 offset;

  /* What tells this file from a restored server's of the same name. Each is 0 if it is not known.
   */
  guint32 created;
  guint32 last_size, last_time, last_sum; /* Of the event before the point. */
} WeirMysqlPlace;

guint64 weir_mysql_get_file_number (const char *file);

/* Moves past an event whose header, which has only 32 bits for it, says that it ends at @end. */
void weir_mysql_place_advance (WeirMysqlPlace *place, guint32 end);

typedef struct
{
  WeirMysqlPlace place;
  WeirMysqlGtids *gtids; /* NULL if the pipeline goes by files. */
} WeirMysqlPoint;

WeirMysqlPosition weir_mysql_point_get_position (const WeirMysqlPoint *point);
void weir_mysql_point_assign (WeirMysqlPoint *point, const WeirMysqlPoint *value);
void weir_mysql_point_clear (WeirMysqlPoint *point);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (WeirMysqlPoint, weir_mysql_point_clear)

/* "FILE:OFFSET", and then " (GTIDS)" if it goes by those. Returns: (transfer full) */
char *weir_mysql_point_format (const WeirMysqlPoint *point);
/* Reads that, or a set of GTIDs alone, whose file is then "". */
gboolean weir_mysql_point_parse (const char *text, gboolean is_mariadb, WeirMysqlPoint *point);
