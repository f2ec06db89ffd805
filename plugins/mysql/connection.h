/* A connection to MySQL or MariaDB whose every wait can be cancelled, for the origin and the SQL
 * driver alike. */
#pragma once

#include <mysql.h>
#include <weir/weir.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC (MYSQL_RES, mysql_free_result)

typedef struct
{
  MYSQL *mysql;
  WeirContext *context;
  gint64 patience;      /* How long a server may stay silent; 0 is for ever. */
  GError *interruption; /* Why a wait inside the client library was cut short. */
  char *database;       /* That of the URL, or NULL. */
  gboolean is_mariadb;
  gulong version; /* 80402 for 8.4.2. */
} WeirMysqlConnection;

gboolean weir_mysql_check_url (const char *url, GError **error);

/* Pins the character set, the time zone and the SQL mode. A query may hold several statements, and
 * an UPDATE counts the rows that it finds. */
WeirMysqlConnection *weir_mysql_connect (WeirContext *context, const char *url, gint64 patience,
                                         GError **error);
void weir_mysql_close (WeirMysqlConnection *connection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirMysqlConnection, weir_mysql_close)

/* The handle for a call into the client library that may wait. It holds for that one call. */
MYSQL *weir_mysql_use (WeirMysqlConnection *connection);

/* One statement that gives rows. */
MYSQL_RES *weir_mysql_query (WeirMysqlConnection *connection, const char *sql, GError **error);
/* The first cell of such a statement, "" for null or no row. Returns: (transfer full) */
char *weir_mysql_query_text (WeirMysqlConnection *connection, const char *sql, GError **error);
/* Any number of statements, whose rows are dropped. */
gboolean weir_mysql_execute (WeirMysqlConnection *connection, const char *sql, GError **error);

/* Sets the error of the last call, with its class and SQLSTATE, and returns FALSE. */
gboolean weir_mysql_fail (WeirMysqlConnection *connection, GError **error);

void weir_mysql_append_identifier (GString *sql, const char *name);
void weir_mysql_append_literal (WeirMysqlConnection *connection, GString *sql, WeirSpan text);
/* `database`.`table`. Returns: (transfer full) */
char *weir_mysql_quote_table (const char *database, const char *table);
