#pragma once

#include "sql-dialect.h"

/* A column's affinity, in WeirSqlColumn.storage: what SQLite turns a value into if it can. */
typedef enum
{
  WEIR_SQLITE_AS_GIVEN,
  WEIR_SQLITE_AS_TEXT,
  WEIR_SQLITE_AS_NUMBER,
  WEIR_SQLITE_AS_REAL
} WeirSqliteAffinity;

/* The type of the columns that weir makes for doubles. With plain REAL, -0 would become 0. */
#define WEIR_SQLITE_DOUBLE "REAL BLOB"

extern const WeirSqlDialect weir_sqlite_dialect;

/* Absent if the declared type does not tell. */
WeirType weir_sqlite_map_type (const char *declared);

gboolean weir_sqlite_describe (WeirSqlConnection *connection, const char *schema, const char *name,
                               WeirArena *arena, WeirSqlTable **table, GError **error);

gboolean weir_sqlite_set_up (WeirSqlConnection *connection, gboolean may_create, GError **error);
/* @result is an extended result code. SQLite has no SQLSTATEs. */
gboolean weir_sqlite_classify (const char *sqlstate, int result, const char *message,
                               GError **error);
gboolean weir_sqlite_admit_readers (WeirSqlConnection *connection, GError **error);
