/* The words, names and constants of a SQL condition. */
#pragma once

#include "sql-terms.h"

typedef struct
{
  WeirTerms *terms;
  const char *sql, *at;
  guint depth;
  gsize memory_limit;
  GError *error; /* After one, the rest of the text reads as empty. */
} WeirSqlParser;

/* Keeps the first problem, with its place, and gives NULL. */
WeirTerm weir_scanner_fail (WeirSqlParser *parser, const char *problem);
/* Skips comments too. */
void weir_scanner_space (WeirSqlParser *parser);
/* Takes a keyword, in any case, or a symbol, if it comes next. */
gboolean weir_scanner_accept (WeirSqlParser *parser, const char *token);
void weir_scanner_expect (WeirSqlParser *parser, const char *token);
gboolean weir_scanner_is_at_string (WeirSqlParser *parser);
const char *weir_scanner_string (WeirSqlParser *parser);
/* PostgreSQL reads one that has no quotes in lower case. */
const char *weir_scanner_name (WeirSqlParser *parser);
WeirTerm weir_scanner_number (WeirSqlParser *parser);
