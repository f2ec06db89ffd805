/* A statement's text as tokens. */
#pragma once

#include "statement.h"

/* Bits of sql_mode. */
#define WEIR_MYSQL_MODE_REAL_AS_FLOAT (1ULL << 0)
#define WEIR_MYSQL_MODE_ANSI_QUOTES (1ULL << 2)
#define WEIR_MYSQL_MODE_ORACLE (1ULL << 9)
#define WEIR_MYSQL_MODE_MSSQL (1ULL << 10)
#define WEIR_MYSQL_MODE_MAXDB (1ULL << 12)
#define WEIR_MYSQL_MODE_NO_BACKSLASH_ESCAPES (1ULL << 20)
#define WEIR_MYSQL_MODE_PAD_CHAR (1ULL << 31)
#define WEIR_MYSQL_MODE_EMPTY_STRING_IS_NULL (1ULL << 32) /* In MariaDB. */

typedef enum
{
  WEIR_MYSQL_TOKEN_END,
  WEIR_MYSQL_TOKEN_WORD,
  WEIR_MYSQL_TOKEN_NAME, /* Quoted, or after a dot: never a keyword. */
  WEIR_MYSQL_TOKEN_NUMBER,
  WEIR_MYSQL_TOKEN_STRING,
  WEIR_MYSQL_TOKEN_BYTES, /* A hex or bit literal. */
  WEIR_MYSQL_TOKEN_SYMBOL,
} WeirMysqlTokenKind;

typedef struct
{
  const char *text; /* With quotes and escapes undone, and a NUL after it. Names are UTF-8. */
  guint length;
  WeirMysqlTokenKind kind;
} WeirMysqlToken;

typedef struct WeirMysqlTokens
{
  GArray *list; /* WeirMysqlToken. The last is the end. */
  GStringChunk *texts;
  WeirMysqlSyntax syntax;
  gboolean is_cut;   /* The text goes on, but is malformed or too long. */
  gboolean is_vague; /* It may have been read in another sql_mode than the one given. */
  guint body;        /* Where the definitions start, if the statement has some. */
  enum
  {
    WEIR_MYSQL_BODY_NONE,
    WEIR_MYSQL_BODY_CREATE_TABLE,
    WEIR_MYSQL_BODY_ALTER_TABLE,
    WEIR_MYSQL_BODY_CREATE_INDEX,
    WEIR_MYSQL_BODY_DROP_INDEX,
  } body_kind;
} WeirMysqlTokens;

WeirMysqlTokens *weir_mysql_tokens_new (WeirSpan sql, const WeirMysqlSyntax *syntax);
void weir_mysql_tokens_free (WeirMysqlTokens *tokens);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirMysqlTokens, weir_mysql_tokens_free)
