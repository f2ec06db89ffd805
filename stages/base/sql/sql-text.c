#include "sql-text.h"

#include <string.h>

static gboolean
is_in_word (char c)
{
  return g_ascii_isalnum (c) || c == '_' || (guchar) c >= 0x80;
}

static const char *
skip_past (const char *p, const char *closing)
{
  const char *found = strstr (p, closing);

  return found != NULL ? found + strlen (closing) : p + strlen (p);
}

/* Returns @p if no comment or space starts there. */
static const char *
skip_blank (const char *p)
{
  if (p[0] == '-' && p[1] == '-')
    return skip_past (p, "\n");
  return p[0] == '/' && p[1] == '*' ? skip_past (p + 2, "*/") : p + g_ascii_isspace (*p);
}

/* PostgreSQL's E'...', in which a backslash escapes. */
static const char *
skip_escaped_string (const char *p)
{
  for (p += 2; *p != '\0' && (*p != '\'' || p[1] == '\''); p++)
    p += (*p == '\\' || *p == '\'') && p[1] != '\0';
  return p + (*p != '\0');
}

static const char *
skip_token (const char *p)
{
  const char *end = p + 1;

  if (*p == '\'' || *p == '"' || *p == '`')
    return skip_past (end, (const char[]){ *p, '\0' });
  if (g_ascii_tolower (*p) == 'e' && *end == '\'')
    return skip_escaped_string (p);
  if (*p != '$' && !is_in_word (*p))
    return end;

  while (is_in_word (*end) || (*end == '$' && *p != '$'))
    end++;
  if (*p == '$' && *end == '$')
    {
      g_autofree char *tag = g_strndup (p, (gsize) (end + 1 - p));

      return skip_past (end + 1, tag);
    }
  return end;
}

const char *
weir_sql_text_skip (const char *p, gboolean *is_blank)
{
  *is_blank = skip_blank (p) > p;
  return *is_blank ? skip_blank (p) : skip_token (p);
}

WeirSqlText
weir_sql_text_scan (const char *sql, const char *placeholder)
{
  GString *out = g_string_new (NULL);
  WeirSqlText text = { 0 };
  guint n_tokens = 0; /* Of this statement. */

  for (const char *p = sql, *end; *p != '\0'; p = end)
    {
      gboolean is_blank;

      end = weir_sql_text_skip (p, &is_blank);
      if (*p == '?' && *end != '?')
        g_string_append_printf (out, "%s%u", placeholder, ++text.n_placeholders);
      else
        g_string_append_len (out, p, end - p);
      end += *p == '?' && *end == '?';

      if (*p == ';')
        n_tokens = 0;
      if (is_blank || *p == ';')
        continue;
      text.n_statements += n_tokens == 0;
      for (gsize i = 0; text.n_statements == 1 && n_tokens < G_N_ELEMENTS (text.words)
                        && p + i < end && i + 1 < sizeof *text.words;
           i++)
        text.words[n_tokens][i] = g_ascii_tolower (p[i]);
      n_tokens++;
    }
  text.sql = g_string_free (out, FALSE);
  return text;
}

void
weir_sql_text_clear (WeirSqlText *text)
{
  g_free (text->sql);
}

GArray *
weir_sql_text_find_holes (const char *sql)
{
  GArray *holes = g_array_new (FALSE, FALSE, sizeof (WeirSqlHole));

  for (const char *p = sql, *end; *p != '\0'; p = end)
    if ((*p == '?' || *p == '$') && p[1] >= '1' && p[1] <= '9')
      {
        guint number = (guint) g_ascii_strtoull (p + 1, (char **) &end, 10);
        WeirSqlHole hole = { (gsize) (p - sql), (gsize) (end - sql), number - 1 };

        g_array_append_val (holes, hole);
      }
    else
      end = skip_blank (p) > p ? skip_blank (p) : skip_token (p);
  return holes;
}

static gboolean
is_word (const char *p, const char *end, const char *word)
{
  return (gsize) (end - p) == strlen (word) && g_ascii_strncasecmp (p, word, strlen (word)) == 0;
}

/* In a trigger's body, only the END that follows a semicolon is the body's own. */
static const char *
skip_statement (const char *p)
{
  gboolean creates = is_word (p, skip_token (p), "create");
  gboolean is_trigger = FALSE, is_in_body = FALSE, follows_semicolon = FALSE;
  guint n_tokens = 0;

  for (const char *end; *p != '\0' && (*p != ';' || is_in_body); p = end)
    {
      end = skip_blank (p);
      if (end > p)
        continue;
      end = skip_token (p);
      is_trigger |= creates && n_tokens++ < 3 && is_word (p, end, "trigger");
      is_in_body |= is_trigger && is_word (p, end, "begin");
      is_in_body &= !follows_semicolon || !is_word (p, end, "end");
      follows_semicolon = *p == ';';
    }
  return p;
}

char **
weir_sql_text_split (const char *sql)
{
  GPtrArray *statements = g_ptr_array_new ();

  for (const char *p = sql, *end; *p != '\0'; p = end)
    {
      end = *p == ';' ? p + 1 : skip_blank (p);
      if (end > p)
        continue;
      end = skip_statement (p);
      g_ptr_array_add (statements, g_strndup (p, (gsize) (end - p)));
    }
  g_ptr_array_add (statements, NULL);
  return (char **) g_ptr_array_free (statements, FALSE);
}
