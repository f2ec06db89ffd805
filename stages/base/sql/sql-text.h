/* SQL with a ? for each parameter, whatever the database. */
#pragma once

#include <glib.h>

typedef struct
{
  char *sql; /* With the dialect's placeholders, and ? for ??. */
  guint n_placeholders;
  guint n_statements;
  char words[2][16]; /* The first two, in lower case; each may be empty or cut short. */
} WeirSqlText;

/* The end of the token, comment or space at @p. A doubled quote ends one token and starts another.
 */
const char *weir_sql_text_skip (const char *p, gboolean *is_blank);

/* It leaves strings, quoted names and comments alone. @placeholder is as in WeirSqlDialect. */
WeirSqlText weir_sql_text_scan (const char *sql, const char *placeholder);
void weir_sql_text_clear (WeirSqlText *text);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (WeirSqlText, weir_sql_text_clear)

/* A numbered placeholder, ?1 or $1, in a statement. */
typedef struct
{
  gsize start, end;
  guint parameter; /* From 0. */
} WeirSqlHole;

/* For a driver whose database has no numbered placeholders. Returns: (transfer full): each
 * WeirSqlHole, in order. */
GArray *weir_sql_text_find_holes (const char *sql);

/* For a driver that runs one statement at a time. A trigger's BEGIN ... END stays whole. Returns:
 * (transfer full): each statement that is not empty, from its first word and with no semicolon. */
char **weir_sql_text_split (const char *sql);
