/* A cursor over tokens. The functions that take something move only if they find it. */
#pragma once

#include "tokens.h"

typedef struct
{
  const WeirMysqlToken *at;
  const WeirMysqlSyntax *syntax;
  GError **error;
} WeirMysqlParser;

WeirMysqlParser weir_mysql_parser_start (const WeirMysqlTokens *tokens, GError **error);

/* Takes the first that fits of the phrases in @pattern, which has "|" between them. A phrase has
 * spaces between its parts: a keyword or a symbol; "*" for a name or a literal; "()" for anything
 * in parentheses; "$" for the end; or one of those and "?" if it may be left out. */
gboolean weir_mysql_take (WeirMysqlParser *parser, const char *pattern);
gboolean weir_mysql_sees (const WeirMysqlParser *parser, const char *pattern);
/* Steps over a token, or all that is in parentheses, until it sees @pattern or the end. */
gboolean weir_mysql_seek (WeirMysqlParser *parser, const char *pattern);

/* These two return NULL if there is none. The second also takes a string. */
const char *weir_mysql_take_name (WeirMysqlParser *parser);
const char *weir_mysql_take_text (WeirMysqlParser *parser);
gboolean weir_mysql_take_count (WeirMysqlParser *parser, guint *count);

/* Each sets the error and returns FALSE. The first is for what the cursor is at. */
gboolean weir_mysql_refuse (const WeirMysqlParser *parser);
#define weir_mysql_fail(parser, ...) weir_fail ((parser)->error, WEIR_ERROR_FATAL, __VA_ARGS__)

/* These fail if what they want is not there. */
gboolean weir_mysql_expect (WeirMysqlParser *parser, const char *pattern);
gboolean weir_mysql_expect_name (WeirMysqlParser *parser, const char **name);

/* For columns and indexes, whose names ignore case. */
gboolean weir_mysql_names_equal (const char *a, const char *b);
