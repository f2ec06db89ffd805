#include "sql-condition.h"

#include "sql-scanner.h"

#define MAX_DEPTH 64
/* Some operators repeat their operands, so nesting them doubles the text. */
#define MAX_MEMORY (32 << 20)

static const struct
{
  const char *sql, *weir;
} comparisons[] = { { "<=", "<=" }, { ">=", ">=" }, { "<>", "!=" }, { "!=", "!=" },
                    { "=", "==" },  { "<", "<" },   { ">", ">" } },
  functions[] = {
    { "abs", "math:abs" },     { "ceil", "math:ceil" },    { "ceiling", "math:ceil" },
    { "floor", "math:floor" }, { "lower", "str:toLower" }, { "upper", "str:toUpper" }
  };

static WeirTerm parse_or (WeirSqlParser *parser);

/* The operand for a next step, if there is room for one. */
static WeirTerm
bound (WeirSqlParser *parser, WeirTerm term)
{
  return weir_arena_get_used (parser->terms->arena) > parser->memory_limit
             ? weir_scanner_fail (parser, "the condition is too large")
             : term;
}

/* After the opening parenthesis. @start is that of the name. */
static WeirTerm
parse_call (WeirSqlParser *parser, const char *name, const char *start)
{
  WeirTerm term;

  for (gsize i = 0; i < G_N_ELEMENTS (functions); i++)
    if (g_ascii_strcasecmp (name, functions[i].sql) == 0)
      return weir_term_apply (parser->terms, functions[i].weir, parse_or (parser));
  if (!weir_text_matches ("(?i)^(mod|coalesce|ifnull)$", name))
    {
      parser->at = start;
      return weir_scanner_fail (parser, "weir has no such function");
    }

  term = parse_or (parser);
  if (g_ascii_strcasecmp (name, "mod") == 0)
    {
      weir_scanner_expect (parser, ",");
      return weir_term_calculate (parser->terms, term, '%', parse_or (parser));
    }
  while (weir_scanner_accept (parser, ","))
    term = bound (parser, weir_term_coalesce (parser->terms, term, parse_or (parser)));
  return term;
}

/* A cast of a constant to these changes nothing, as weir reads a text as what it is compared with.
 */
static gboolean
is_implied_type (const char *name)
{
  return weir_text_matches ("(?i)^(date|timestamp|timestamptz|text)$", name);
}

static WeirTerm
parse_named (WeirSqlParser *parser)
{
  const char *start = parser->at, *name = weir_scanner_name (parser);
  WeirTerm term;

  if (weir_scanner_accept (parser, "("))
    {
      term = parse_call (parser, name, start);
      weir_scanner_expect (parser, ")");
      return term;
    }
  if (is_implied_type (name) && weir_scanner_is_at_string (parser))
    return weir_term_string (parser->terms, weir_scanner_string (parser));
  while (weir_scanner_accept (parser, "."))
    name = weir_scanner_name (parser);
  return weir_term_column (parser->terms, name);
}

static WeirTerm
parse_primary (WeirSqlParser *parser)
{
  WeirTerm term;

  if (weir_scanner_accept (parser, "("))
    {
      term = parse_or (parser);
      weir_scanner_expect (parser, ")");
      return term;
    }
  if (weir_scanner_accept (parser, "NULL"))
    return weir_term_null ();
  if (weir_scanner_accept (parser, "TRUE"))
    return weir_term_boolean (parser->terms, TRUE);
  if (weir_scanner_accept (parser, "FALSE"))
    return weir_term_boolean (parser->terms, FALSE);
  if (g_ascii_isdigit (parser->at[*parser->at == '.']))
    return weir_scanner_number (parser);
  if (!weir_scanner_is_at_string (parser))
    return parse_named (parser);

  term = weir_term_string (parser->terms, weir_scanner_string (parser));
  if (weir_scanner_accept (parser, "::") && !is_implied_type (weir_scanner_name (parser)))
    return weir_scanner_fail (parser, "weir has no such cast");
  return term;
}

static WeirTerm
parse_signed (WeirSqlParser *parser)
{
  gboolean is_negative = FALSE;
  WeirTerm term;

  while (weir_scanner_accept (parser, "-") || weir_scanner_accept (parser, "+"))
    is_negative ^= parser->at[-1] == '-';
  term = bound (parser, parse_primary (parser));
  if (is_negative && term.kind == WEIR_TERM_NUMBER && *term.source != '-')
    return weir_term_number (parser->terms,
                             weir_arena_printf (parser->terms->arena, "-%s", term.source));
  return is_negative
             ? weir_term_calculate (parser->terms, weir_term_number (parser->terms, "0"), '-', term)
             : term;
}

static WeirTerm
parse_chain (WeirSqlParser *parser, const char *operators,
             WeirTerm (*parse_operand) (WeirSqlParser *parser))
{
  WeirTerm term = parse_operand (parser);

  for (weir_scanner_space (parser); *parser->at != '\0' && strchr (operators, *parser->at) != NULL;
       weir_scanner_space (parser))
    {
      char op = *parser->at++;

      term = bound (parser, weir_term_calculate (parser->terms, term, op, parse_operand (parser)));
    }
  return term;
}

static WeirTerm
parse_product (WeirSqlParser *parser)
{
  return parse_chain (parser, "*/%", parse_signed);
}

static WeirTerm
parse_sum (WeirSqlParser *parser)
{
  return parse_chain (parser, "+-", parse_product);
}

static WeirTerm
parse_in (WeirSqlParser *parser, WeirTerm term)
{
  g_autoptr (GArray) tests = g_array_new (FALSE, FALSE, sizeof (WeirTerm));

  weir_scanner_expect (parser, "(");
  do
    {
      WeirTerm test =
          bound (parser, weir_term_compare (parser->terms, term, "==", parse_or (parser)));

      g_array_append_val (tests, test);
    }
  while (weir_scanner_accept (parser, ","));
  weir_scanner_expect (parser, ")");
  return weir_term_join (parser->terms, (WeirTerm *) tests->data, tests->len, TRUE);
}

static WeirTerm
parse_between (WeirSqlParser *parser, WeirTerm term)
{
  WeirTerm bounds[2] = { weir_term_compare (parser->terms, term, ">=", parse_sum (parser)) };

  weir_scanner_expect (parser, "AND");
  bounds[1] = weir_term_compare (parser->terms, term, "<=", parse_sum (parser));
  return weir_term_join (parser->terms, bounds, 2, FALSE);
}

static WeirTerm
parse_like (WeirSqlParser *parser, WeirTerm term, gboolean ignores_case)
{
  const char *pattern = weir_scanner_string (parser);
  const char *escape = weir_scanner_accept (parser, "ESCAPE") ? weir_scanner_string (parser) : "\\";

  if (strlen (escape) > 1)
    return weir_scanner_fail (parser, "ESCAPE takes one ASCII character");
  return weir_term_like (parser->terms, term, pattern, *escape, ignores_case);
}

static WeirTerm
parse_membership (WeirSqlParser *parser)
{
  WeirTerm term = parse_sum (parser);
  gboolean is_negated = weir_scanner_accept (parser, "NOT");

  if (weir_scanner_accept (parser, "IN"))
    term = parse_in (parser, term);
  else if (weir_scanner_accept (parser, "BETWEEN"))
    term = parse_between (parser, term);
  else if (weir_scanner_accept (parser, "LIKE"))
    term = parse_like (parser, term, FALSE);
  else if (weir_scanner_accept (parser, "ILIKE"))
    term = parse_like (parser, term, TRUE);
  else if (is_negated)
    return weir_scanner_fail (parser, "expected IN, BETWEEN or LIKE");
  return is_negated ? weir_term_not (parser->terms, term) : term;
}

static WeirTerm
parse_comparison (WeirSqlParser *parser)
{
  WeirTerm term = parse_membership (parser);

  if (weir_scanner_accept (parser, "<=>"))
    return weir_term_is_same (parser->terms, term, parse_sum (parser));

  /* PostgreSQL and MySQL group `a = b IN (...)` differently, so it needs parentheses. */
  for (gsize i = 0; i < G_N_ELEMENTS (comparisons); i++)
    if (weir_scanner_accept (parser, comparisons[i].sql))
      return weir_term_compare (parser->terms, term, comparisons[i].weir, parse_sum (parser));
  return term;
}

static WeirTerm
parse_is (WeirSqlParser *parser, WeirTerm term)
{
  WeirTerms *terms = parser->terms;

  if (weir_scanner_accept (parser, "NULL") || weir_scanner_accept (parser, "UNKNOWN"))
    return weir_term_is_null (terms, term);
  if (weir_scanner_accept (parser, "TRUE"))
    return weir_term_is_true (terms, term);
  if (weir_scanner_accept (parser, "FALSE"))
    return weir_term_is_true (terms, weir_term_not (terms, term));
  weir_scanner_expect (parser, "DISTINCT");
  weir_scanner_expect (parser, "FROM");
  return weir_term_not (terms, weir_term_is_same (terms, term, parse_sum (parser)));
}

static WeirTerm
parse_not (WeirSqlParser *parser)
{
  gboolean is_negated = FALSE;
  WeirTerm term;

  while (weir_scanner_accept (parser, "NOT"))
    is_negated = !is_negated;
  term = bound (parser, parse_comparison (parser));
  while (weir_scanner_accept (parser, "IS"))
    term = bound (parser, weir_scanner_accept (parser, "NOT")
                              ? weir_term_not (parser->terms, parse_is (parser, term))
                              : parse_is (parser, term));
  return is_negated ? weir_term_not (parser->terms, term) : term;
}

static WeirTerm
parse_joined (WeirSqlParser *parser, gboolean is_or,
              WeirTerm (*parse_operand) (WeirSqlParser *parser))
{
  g_autoptr (GArray) parts = g_array_new (FALSE, FALSE, sizeof (WeirTerm));
  WeirTerm part;

  do
    {
      part = parse_operand (parser);
      g_array_append_val (parts, part);
    }
  while (weir_scanner_accept (parser, is_or ? "OR" : "AND"));
  return parts->len == 1 || parser->error != NULL
             ? part
             : weir_term_join (parser->terms, (WeirTerm *) parts->data, parts->len, is_or);
}

static WeirTerm
parse_and (WeirSqlParser *parser)
{
  return parse_joined (parser, FALSE, parse_not);
}

static WeirTerm
parse_or (WeirSqlParser *parser)
{
  WeirTerm term = ++parser->depth > MAX_DEPTH
                      ? weir_scanner_fail (parser, "the condition nests too deeply")
                      : parse_joined (parser, TRUE, parse_and);

  parser->depth--;
  return bound (parser, term);
}

const char *
weir_condition_translate (WeirTerms *terms, const char *sql, GError **error)
{
  WeirSqlParser parser = { terms, sql, sql,
                           .memory_limit = weir_arena_get_used (terms->arena) + MAX_MEMORY };
  WeirTerm term = weir_term_to_predicate (terms, parse_or (&parser));

  if (*parser.at != '\0')
    weir_scanner_fail (&parser, "expected an operator that weir has, or the end");
  if (parser.error == NULL)
    return weir_arena_printf (terms->arena, "${%s}", term.yes);
  g_propagate_error (error, parser.error);
  return NULL;
}
