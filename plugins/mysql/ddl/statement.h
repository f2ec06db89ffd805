/* What a statement in the log does to tables. Nothing here does I/O, and any text is safe to pass
 * in. */
#pragma once

#include "../layout.h"

/* What decides the meaning of a statement's text. */
typedef struct
{
  const char *database; /* The current one. May be NULL. */
  guint64 sql_mode;     /* The server's bits, as in a query event. */
  gboolean is_mariadb;
  gulong version;                   /* For comments that only some versions run. */
  gboolean folds_names;             /* lower_case_table_names: those of databases and tables. */
  gboolean has_explicit_timestamps; /* explicit_defaults_for_timestamp. */
  gboolean is_shown; /* By SHOW CREATE TABLE, in which AUTO_INCREMENT does not imply NOT NULL. */
} WeirMysqlSyntax;

typedef enum
{
  WEIR_MYSQL_OTHER, /* It changes no table's rows or layout: GRANT, CREATE VIEW, ANALYZE, ... */
  WEIR_MYSQL_BEGIN,
  WEIR_MYSQL_COMMIT,
  WEIR_MYSQL_ROLLBACK,
  WEIR_MYSQL_SAVEPOINT,
  WEIR_MYSQL_ROLLBACK_TO,
  WEIR_MYSQL_XA_START,
  WEIR_MYSQL_XA_END,
  WEIR_MYSQL_XA_COMMIT,
  WEIR_MYSQL_XA_ROLLBACK,
  WEIR_MYSQL_DDL, /* See its effects. */
  WEIR_MYSQL_DML, /* It may change rows, which are not in the log. Also what is not understood. */
} WeirMysqlVerb;

/* CREATE OR REPLACE drops and then creates. */
typedef enum
{
  WEIR_MYSQL_CREATES,
  WEIR_MYSQL_ALTERS,
  WEIR_MYSQL_TRUNCATES,
  WEIR_MYSQL_DROPS,
  WEIR_MYSQL_RENAMES,
  WEIR_MYSQL_WRITES, /* It names the table as the target of rows that are not in the log. */
  WEIR_MYSQL_DROPS_DATABASE,
  WEIR_MYSQL_SETS_DATABASE, /* It makes one, or alters its character set. */
} WeirMysqlAction;

typedef struct
{
  WeirMysqlAction action;
  char *database, *table;             /* @table is NULL for a database. */
  char *other_database, *other_table; /* The new name, or the table after LIKE; else NULL. */
  gboolean if_not_exists;
  const char *charset; /* Interned: the one that a database is given, or NULL. */
} WeirMysqlEffect;

typedef struct
{
  WeirMysqlVerb verb;
  char *name; /* A savepoint's, in lower case; or an XA id, as X'hex',X'hex',format in lower-case
                 hex. */
  GPtrArray *effects;          /* WeirMysqlEffect, in order. Temporary tables have none. */
  gboolean begins_transaction; /* MySQL's CREATE TABLE ... SELECT, whose rows follow. */
  struct WeirMysqlTokens *tokens;
} WeirMysqlStatement;

/* @sql is UTF-8, but for what binary strings hold. */
WeirMysqlStatement *weir_mysql_statement_parse (WeirSpan sql, const WeirMysqlSyntax *syntax);
void weir_mysql_statement_free (WeirMysqlStatement *statement);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirMysqlStatement, weir_mysql_statement_free)

/* Whether any word or quoted name in it is @table. */
gboolean weir_mysql_statement_mentions (const WeirMysqlStatement *statement, const char *table);

/* The layout that a CREATE TABLE with columns gives, or NULL and the reason if it cannot be known
 * for certain. @charset is the database's, or NULL if that is not known. */
WeirMysqlLayout *weir_mysql_statement_create (const WeirMysqlStatement *statement,
                                              const char *charset, GError **error);

/* The same for an ALTER TABLE, CREATE INDEX or DROP INDEX on a table of @layout.
 *
 * It sets @rewrite, also if it fails, to NULL only if it is sure that adding the new columns, with
 * their `fill`, and widening or dropping others makes an old copy of the table equal to it. Else it
 * is the reason, to follow the table's name: "had column \"a\" renamed". (transfer full) */
WeirMysqlLayout *weir_mysql_statement_alter (const WeirMysqlStatement *statement,
                                             const WeirMysqlLayout *layout, char **rewrite,
                                             GError **error);

/* A layout as it is stored: UTF-8 with no NUL. All of it is read back, `fill` too. */
char *weir_mysql_layout_format (const WeirMysqlLayout *layout);
WeirMysqlLayout *weir_mysql_layout_parse (const char *text, GError **error);
