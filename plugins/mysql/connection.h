/* A connection to MySQL or MariaDB whose every wait can be cancelled, for the origin and the SQL
 * driver alike. */
#pragma once

#include <mysql.h>
#include <weir/weir.h>

#define WEIR_MYSQL_LAX_MODE "ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION"

/* Strict, so that nothing is cut short; but zero and impossible dates are values like any other.
 * The server is not to hang up on a reader that a destination holds back, or on an idle one.
 * ODBC drivers refuse SET NAMES. */
#define WEIR_MYSQL_PIN_SETTINGS                                                                    \
  "SET character_set_client = utf8mb4, character_set_connection = utf8mb4, "                       \
  "character_set_results = utf8mb4, time_zone = '+00:00', autocommit = 1, sql_quote_show_create "  \
  "= 1, "                                                                                          \
  "sql_mode = "                                                                                    \
  "'STRICT_ALL_TABLES," WEIR_MYSQL_LAX_MODE "', "                                                  \
  "sql_select_limit = 18446744073709551615, sql_safe_updates = 0, sql_auto_is_null = 0, "          \
  "sql_big_selects = 1, net_write_timeout = 2000000, wait_timeout = 2000000"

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
/* The same for an error that the library keeps elsewhere. */
gboolean weir_mysql_fail_with (WeirMysqlConnection *connection, guint number, const char *sqlstate,
                               const char *text, GError **error);
gboolean weir_mysql_classify (const char *sqlstate, int number, const char *text, GError **error);
/* Whether the last call failed for want of a right. */
gboolean weir_mysql_is_denied (const WeirMysqlConnection *connection);

void weir_mysql_append_identifier (GString *sql, const char *name);
void weir_mysql_append_literal (WeirMysqlConnection *connection, GString *sql, WeirSpan text);
/* `database`.`table`. Returns: (transfer full) */
char *weir_mysql_quote_table (const char *database, const char *table);
