/* The SQL driver for MySQL and MariaDB. */
#pragma once

#include "connection.h"
#include "sql-driver.h"

typedef struct WeirMysqlCursor WeirMysqlCursor;

typedef struct
{
  WeirSqlConnection base;
  WeirMysqlConnection *mysql;
  gsize max_statement; /* What the server's max_allowed_packet leaves for the text. */
  GString *deferred;   /* Statements, each with its semicolon. */
  guint n_deferred;
  WeirMysqlCursor *cursor; /* NULL unless one is open. */
} WeirMysqlTarget;

extern const WeirSqlDriver weir_mysql_driver;

/* driver.c */
void weir_mysql_append_value (WeirMysqlTarget *target, GString *sql, const WeirValue *value,
                              WeirArena *arena);
gboolean weir_mysql_run_deferred (WeirMysqlTarget *target, GError **error);
/* The server would hang up on a longer one. */
gboolean weir_mysql_check_size (const WeirMysqlTarget *target, gsize size, GError **error);

/* bulk.c */
gboolean weir_mysql_takes_set (const WeirSqlSet *set);
gboolean weir_mysql_write_set (WeirSqlConnection *connection, WeirSqlSet *set, guint64 *affected,
                               GError **error);

/* cursor.c */
gboolean weir_mysql_open_cursor (WeirSqlConnection *connection, const char *sql,
                                 WeirSqlCursor *cursor, GError **error);
gboolean weir_mysql_next_row (WeirSqlConnection *connection, WeirSqlCursor *cursor, GError **error);
gboolean weir_mysql_drop_cursor (WeirSqlConnection *connection, GError **error);
