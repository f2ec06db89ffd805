#include "sql-scanner.h"

#define WORD_BYTES G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_$"

/* Words that would otherwise be taken for columns. */
static const char reserved[] =
    "(?i)^(and|or|not|in|is|like|between|case|select|exists|interval|any|all|user|"
    "(current|session)_(user|role)|current_(date|time|timestamp|schema|catalog)|localtime(stamp)?|"
    "utc_(date|time|timestamp))$";

static gboolean
is_mysql (const WeirSqlParser *parser)
{
  return parser->terms->dialect == WEIR_CONDITION_MYSQL;
}

WeirTerm
weir_scanner_fail (WeirSqlParser *parser, const char *problem)
{
  if (parser->error == NULL)
    {
      g_autofree char *rest =
          g_utf8_substring (parser->at, 0, MIN (g_utf8_strlen (parser->at, -1), 20));

      weir_fail (&parser->error, WEIR_ERROR_INVALID, "%s, at character %ld (\"%s\")", problem,
                 g_utf8_pointer_to_offset (parser->sql, parser->at) + 1, rest);
    }
  parser->at = "";
  return weir_term_null ();
}

void
weir_scanner_space (WeirSqlParser *parser)
{
  for (;;)
    {
      const char *p = parser->at += strspn (parser->at, " \t\r\n\f");

      if (g_str_has_prefix (p, "--") && (!is_mysql (parser) || g_ascii_isspace (p[2])))
        parser->at += strcspn (p, "\r\n");
      else if (g_str_has_prefix (p, "/*") && p[2] != '!' && strstr (p + 2, "*/") != NULL)
        parser->at = strstr (p + 2, "*/") + 2;
      else
        return;
    }
}

static gsize
measure_word (const char *p)
{
  gsize length = 0;

  while ((guchar) p[length] >= 0x80
         || (p[length] != '\0' && strchr (WORD_BYTES, p[length]) != NULL))
    length++;
  return length;
}

gboolean
weir_scanner_accept (WeirSqlParser *parser, const char *token)
{
  gsize length = strlen (token);

  weir_scanner_space (parser);
  if (g_ascii_strncasecmp (parser->at, token, length) != 0
      || (g_ascii_isalpha (*token) && measure_word (parser->at) != length))
    return FALSE;
  parser->at += length;
  return TRUE;
}

void
weir_scanner_expect (WeirSqlParser *parser, const char *token)
{
  if (!weir_scanner_accept (parser, token))
    weir_scanner_fail (parser, weir_arena_printf (parser->terms->arena, "expected %s", token));
}

/* MySQL keeps the backslash before a wildcard, for LIKE to see. */
static void
append_escaped (GString *text, char letter)
{
  static const char letters[] = "bnrtZ", meanings[] = "\b\n\r\t\x1a";
  const char *known = strchr (letters, letter);

  if (letter == '%' || letter == '_')
    g_string_append_c (text, '\\');
  g_string_append_c (text, known != NULL ? meanings[known - letters] : letter);
}

static const char *
parse_quoted (WeirSqlParser *parser)
{
  g_autoptr (GString) text = g_string_new (NULL);
  char quote = *parser->at;

  for (const char *p = parser->at + 1; *p != '\0'; p++)
    if (*p == '\\' && is_mysql (parser) && quote != '`')
      {
        if (*++p == '\0' || *p == '0')
          break;
        append_escaped (text, *p);
      }
    else if (*p != quote || *++p == quote)
      g_string_append_c (text, *p);
    else
      {
        parser->at = p;
        return weir_arena_strdup (parser->terms->arena, text->str);
      }
  weir_scanner_fail (parser, "the quoted text has no end, or holds a NUL");
  return "";
}

gboolean
weir_scanner_is_at_string (WeirSqlParser *parser)
{
  weir_scanner_space (parser);
  return *parser->at == '\'' || (*parser->at == '"' && is_mysql (parser));
}

const char *
weir_scanner_string (WeirSqlParser *parser)
{
  if (weir_scanner_is_at_string (parser))
    return parse_quoted (parser);
  weir_scanner_fail (parser, "expected a quoted text");
  return "";
}

const char *
weir_scanner_name (WeirSqlParser *parser)
{
  gsize length;
  char *name;

  weir_scanner_space (parser);
  if (*parser->at == (is_mysql (parser) ? '`' : '"'))
    return parse_quoted (parser);

  length = measure_word (parser->at);
  name = weir_arena_copy (parser->terms->arena, parser->at, length);
  if (length == 0 || strchr (G_CSET_DIGITS "$", *name) != NULL
      || weir_text_matches (reserved, name))
    {
      weir_scanner_fail (parser, "expected a column or a constant");
      return "";
    }
  parser->at += length;
  for (char *p = name; *p != '\0' && !is_mysql (parser); p++)
    *p = g_ascii_tolower (*p);
  return name;
}

WeirTerm
weir_scanner_number (WeirSqlParser *parser)
{
  const char *start = parser->at, *p = start + strspn (start, G_CSET_DIGITS);

  if (*p == '.')
    p += 1 + strspn (p + 1, G_CSET_DIGITS);
  if ((*p == 'e' || *p == 'E') && g_ascii_isdigit (p[1 + (p[1] == '-' || p[1] == '+')]))
    p += 2 + strspn (p + 2, G_CSET_DIGITS);
  if (measure_word (p) > 0)
    return weir_scanner_fail (parser, "expected a decimal number");
  parser->at = p;
  return weir_term_number (parser->terms,
                           weir_arena_copy (parser->terms->arena, start, (gsize) (p - start)));
}
