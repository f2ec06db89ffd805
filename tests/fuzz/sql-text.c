#include "sql-text.h"
#include "fuzz.h"

#include <string.h>

static void
check_tokens (WeirSqlLexicon lexicon, const char *sql)
{
  WeirSqlToken token = { lexicon, sql };

  while (weir_sql_token_next (&token))
    {
      g_autoptr (GString) value = token.kind == WEIR_SQL_TOKEN_STRING && !token.is_unclosed
                                      ? weir_sql_token_unquote (&token)
                                      : NULL;

      g_assert (token.end > token.start && (!token.is_unclosed || *token.end == '\0'));
      g_assert (value == NULL || value->len + 2 <= (gsize) (token.end - token.start));
    }
  g_assert (token.end == sql + strlen (sql));
}

/* A driver must find each placeholder that was numbered, and no other. */
static void
check_holes (WeirSqlLexicon lexicon, const WeirSqlText *text)
{
  g_autoptr (GArray) holes = weir_sql_text_find_holes (lexicon, text->sql);
  guint n_found = 0;

  for (guint i = 0; i < holes->len; i++)
    {
      const WeirSqlHole *hole = &g_array_index (holes, WeirSqlHole, i);

      if (text->sql[hole->start] == '?')
        g_assert_cmpuint (hole->parameter, ==, n_found++);
    }
  g_assert_cmpuint (n_found, ==, text->n_placeholders);
}

static void
check (WeirSqlLexicon lexicon, const char *sql)
{
  g_auto (WeirSqlText) text = weir_sql_text_scan (lexicon, sql, "?");
  g_auto (GStrv) statements = weir_sql_text_split (lexicon, sql);
  g_autofree char *masked = weir_sql_text_mask (lexicon, sql);

  g_assert (strchr (sql, '?') != NULL || (text.n_placeholders == 0 && strcmp (text.sql, sql) == 0));
  g_assert (g_strv_length (statements) <= text.n_statements);
  g_assert (strlen (masked) == strlen (sql));
  check_tokens (lexicon, sql);
  /* A ?? gives a lone ?, which no driver that looks for holes can take. */
  if (strstr (masked, "??") == NULL)
    check_holes (lexicon, &text);
}

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  g_autofree char *sql = g_strndup (size > 0 ? (const char *) data : "", size);

  for (WeirSqlLexicon lexicon = 0; lexicon < WEIR_SQL_N_LEXICONS; lexicon++)
    check (lexicon, sql);
  return 0;
}
