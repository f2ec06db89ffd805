#include "sql-terms.h"

#define TEXT(...) weir_arena_printf (terms->arena, __VA_ARGS__)

/* The expression language counts each operator of a chain as a level of nesting. */
#define MAX_CHAIN 16

/* As `whole`: it depends on the type of a column that is NULL, which no expression can ask for. */
#define UNTYPED "null"

static gboolean
is (const char *text, const char *constant)
{
  return strcmp (text, constant) == 0;
}

static const char *
both (WeirTerms *terms, const char *a, const char *b)
{
  if (is (a, "true") || is (b, "false") || is (a, b))
    return b;
  return is (b, "true") || is (a, "false") ? a : TEXT ("%s && %s", a, b);
}

static const char *
either (WeirTerms *terms, const char *a, const char *b)
{
  if (is (a, "false") || is (b, "true"))
    return b;
  return is (b, "false") || is (a, "true") ? a : TEXT ("(%s || %s)", a, b);
}

static const char *
negate (WeirTerms *terms, const char *a)
{
  return is (a, "true") ? "false" : is (a, "false") ? "true" : TEXT ("!(%s)", a);
}

static WeirTerm
predicate (const char *yes, const char *no)
{
  return (WeirTerm){ .kind = WEIR_TERM_PREDICATE, .yes = yes, .no = no };
}

static WeirTerm
computed (const char *value, const char *known, const char *whole)
{
  return (WeirTerm){ .value = value, .known = known, .whole = whole };
}

/* MySQL's truth values are numbers. */
static WeirTerm
to_value (WeirTerms *terms, WeirTerm a)
{
  if (a.kind != WEIR_TERM_PREDICATE)
    return a;
  return computed (terms->dialect == WEIR_CONDITION_MYSQL ? TEXT ("(%s ? 1 : 0)", a.yes)
                                                          : TEXT ("(%s)", a.yes),
                   either (terms, a.yes, a.no), "true");
}

/* To the expression language 0.1 is a double, with which 3 * 0.1 is not 0.3. */
static WeirTerm
to_exact (WeirTerms *terms, WeirTerm a)
{
  if (a.kind == WEIR_TERM_NUMBER && !is (a.whole, "true"))
    a.value = TEXT ("math:decimal('%s')", a.source);
  return to_value (terms, a);
}

WeirTerm
weir_term_to_predicate (WeirTerms *terms, WeirTerm a)
{
  if (a.kind == WEIR_TERM_PREDICATE)
    return a;
  return weir_term_compare (terms, a, "!=", weir_term_boolean (terms, FALSE));
}

WeirTerm
weir_term_column (WeirTerms *terms, const char *name)
{
  gboolean is_word = weir_text_matches ("^(?!(and|or|not|eq|ne|lt|gt|le|ge|div|mod|empty|true|"
                                        "false|null|NULL)$)[A-Za-z_][A-Za-z0-9_]*$",
                                        name);
  const char *quoted = weir_text_to_expression (terms->arena, name);
  const char *path = TEXT ("/%s", is_word ? name : quoted);
  const char *value = is_word ? TEXT ("row.%s", name) : TEXT ("row[%s]", quoted);
  const char *type = TEXT ("record:type(%s)", weir_text_to_expression (terms->arena, path));

  if (!g_ptr_array_find_with_equal_func (terms->columns, path, g_str_equal, NULL))
    g_ptr_array_add (terms->columns, (gpointer) path);
  return (WeirTerm){ WEIR_TERM_COLUMN, path, value, TEXT ("%s != null", value),
                     TEXT ("(%s == 'INTEGER' || %s == 'LONG')", type, type) };
}

WeirTerm
weir_term_number (WeirTerms *terms, const char *digits)
{
  const char *plain = weir_text_replace (
      terms->arena, weir_text_replace (terms->arena, digits, "\\.(?![0-9])", ".0"), "^(-?)\\.",
      "\\g<1>0.");
  WeirTerm number = { WEIR_TERM_NUMBER, plain, plain, "true",
                      weir_text_matches ("^-?[0-9]+$", plain) ? "true" : "false" };

  /* A double holds 15 digits. */
  return strlen (plain) > 15 ? (WeirTerm){ WEIR_TERM_NUMBER, plain, to_exact (terms, number).value,
                                           "true", number.whole }
                             : number;
}

WeirTerm
weir_term_string (WeirTerms *terms, const char *text)
{
  return (WeirTerm){ WEIR_TERM_STRING, text, weir_text_to_expression (terms->arena, text), "true",
                     weir_text_matches ("^-?[0-9]+$", text) ? "true" : "false" };
}

WeirTerm
weir_term_boolean (WeirTerms *terms, gboolean value)
{
  if (terms->dialect == WEIR_CONDITION_MYSQL)
    return weir_term_number (terms, value ? "1" : "0");
  return computed (value ? "true" : "false", "true", "false");
}

WeirTerm
weir_term_null (void)
{
  return computed ("null", "false", "true");
}

/* A decimal quotient has the dividend's scale, so the dividend first gets the digits to fill. */
static const char *
divide (WeirTerms *terms, WeirTerm a, WeirTerm b, const char *whole)
{
  const char *exact = TEXT ("(%s * math:decimal('1.0000000000000000') / %s)", a.value, b.value);
  const char *cut = TEXT ("(math:decimal(%s - %s %% %s) / %s)", a.value, a.value, b.value, b.value);

  if (is (whole, UNTYPED))
    terms->caveat =
        "the quotient of a COALESCE keeps its fraction, which PostgreSQL cuts for integers";
  return is (whole, "false") || is (whole, UNTYPED) ? exact
         : is (whole, "true")                       ? cut
                                                    : TEXT ("(%s ? %s : %s)", whole, cut, exact);
}

WeirTerm
weir_term_calculate (WeirTerms *terms, WeirTerm a, char op, WeirTerm b)
{
  gboolean is_mysql = terms->dialect == WEIR_CONDITION_MYSQL;
  const char *known, *whole;

  a = to_exact (terms, a);
  b = to_exact (terms, b);
  known = both (terms, a.known, b.known);
  whole = is_mysql ? "false" : both (terms, a.whole, b.whole);
  if (!is (whole, "false") && (is (a.whole, UNTYPED) || is (b.whole, UNTYPED)))
    whole = UNTYPED;

  /* Dividing by zero gives NULL in MySQL, and is an error in PostgreSQL as it is here. */
  if (is_mysql && (op == '/' || op == '%'))
    known = both (terms, known, TEXT ("%s != 0", b.value));
  return computed (op == '/' ? divide (terms, a, b, whole)
                             : TEXT ("(%s %c %s)", a.value, op, b.value),
                   known, whole);
}

WeirTerm
weir_term_apply (WeirTerms *terms, const char *function, WeirTerm a)
{
  a = to_exact (terms, a);
  return computed (TEXT ("%s(%s)", function, a.value), a.known,
                   is (function, "math:abs") ? a.whole : "false");
}

WeirTerm
weir_term_coalesce (WeirTerms *terms, WeirTerm a, WeirTerm b)
{
  a = to_exact (terms, a);
  b = to_exact (terms, b);
  return computed (TEXT ("(%s ? %s : %s)", a.known, a.value, b.value),
                   either (terms, a.known, b.known),
                   is (a.whole, "false") || is (b.whole, "false") ? "false" : UNTYPED);
}

/* Reads a quoted @literal as the database would beside @other. */
static void
adapt_to_string (WeirTerms *terms, WeirTerm *literal, const char *op, WeirTerm *other)
{
  if (literal->kind != WEIR_TERM_STRING)
    return;
  if (strpbrk (op, "<>") != NULL
      && !weir_text_matches ("^[-+]?[0-9][-+0-9:. TZ]*$", literal->source))
    terms->caveat =
        "the order of texts depends on the column's collation, and weir's is by code point";

  if (terms->dialect == WEIR_CONDITION_MYSQL && weir_text_matches ("\\pL", literal->source)
      && !weir_text_matches ("^[0-9]{4}-[0-9-]+T[0-9:.]+$", literal->source))
    {
      literal->value = TEXT ("str:toLower(%s)", literal->value);
      *other = weir_term_apply (terms, "str:toLower", *other);
      terms->folds_case = TRUE;
    }
  else if (terms->dialect == WEIR_CONDITION_POSTGRES && other->kind == WEIR_TERM_COLUMN
           && weir_text_matches ("(?i)^(t|y|yes|on|1)$", literal->source))
    literal->value = TEXT ("(record:type(%s) == 'BOOLEAN' ? true : %s)",
                           weir_text_to_expression (terms->arena, other->source), literal->value);
}

static const char *
holds (WeirTerms *terms, WeirTerm a, const char *op, WeirTerm b)
{
  /* Between null and a constant, only != holds. */
  gboolean needs_guard = is (op, "!=") || a.kind != WEIR_TERM_COLUMN
                         || (b.kind != WEIR_TERM_NUMBER && b.kind != WEIR_TERM_STRING);

  return both (terms, needs_guard ? both (terms, a.known, b.known) : "true",
               TEXT ("%s %s %s", a.value, op, b.value));
}

WeirTerm
weir_term_compare (WeirTerms *terms, WeirTerm a, const char *op, WeirTerm b)
{
  static const char *const opposites[] = { "==", "!=", "<", ">=", ">", "<=" };
  gsize at = 0;

  while (at + 1 < G_N_ELEMENTS (opposites) && !is (opposites[at], op))
    at++;
  a = to_value (terms, a);
  b = to_value (terms, b);
  adapt_to_string (terms, &a, op, &b);
  adapt_to_string (terms, &b, op, &a);
  return predicate (holds (terms, a, op, b), holds (terms, a, opposites[at ^ 1], b));
}

WeirTerm
weir_term_like (WeirTerms *terms, WeirTerm a, const char *pattern, char escape,
                gboolean ignores_case)
{
  gboolean is_mysql = terms->dialect == WEIR_CONDITION_MYSQL;
  g_autoptr (GString) regex = g_string_new (ignores_case || is_mysql ? "(?si)" : "(?s)");
  const char *match;

  terms->folds_case |= is_mysql;
  for (const char *p = pattern; *p != '\0'; p++)
    if (*p != escape && (*p == '%' || *p == '_'))
      g_string_append (regex, *p == '%' ? ".*" : ".");
    else
      {
        p += *p == escape && p[1] != '\0';
        g_string_append_printf (regex, "%s%c", strchr ("\\^$.|?*+()[]{}", *p) != NULL ? "\\" : "",
                                *p);
      }
  a = to_value (terms, a);
  match = TEXT ("str:matches(%s, %s)", a.value, weir_text_to_expression (terms->arena, regex->str));
  return predicate (both (terms, a.known, match), both (terms, a.known, TEXT ("!%s", match)));
}

WeirTerm
weir_term_is_null (WeirTerms *terms, WeirTerm a)
{
  a = to_value (terms, a);
  return predicate (
      a.kind == WEIR_TERM_COLUMN ? TEXT ("%s == null", a.value) : negate (terms, a.known), a.known);
}

WeirTerm
weir_term_is_true (WeirTerms *terms, WeirTerm a)
{
  a = weir_term_to_predicate (terms, a);
  return predicate (a.yes, negate (terms, a.yes));
}

WeirTerm
weir_term_is_same (WeirTerms *terms, WeirTerm a, WeirTerm b)
{
  const char *yes =
      either (terms, weir_term_compare (terms, a, "==", b).yes,
              both (terms, weir_term_is_null (terms, a).yes, weir_term_is_null (terms, b).yes));

  return predicate (yes, negate (terms, yes));
}

WeirTerm
weir_term_not (WeirTerms *terms, WeirTerm a)
{
  a = weir_term_to_predicate (terms, a);
  return predicate (a.no, a.yes);
}

WeirTerm
weir_term_join (WeirTerms *terms, const WeirTerm *parts, guint count, gboolean is_or)
{
  guint size = (count + MAX_CHAIN - 1) / MAX_CHAIN;
  g_autoptr (GString) any = g_string_new ("("), all = g_string_new (NULL);

  if (count == 1)
    return weir_term_to_predicate (terms, parts[0]);
  for (guint i = 0; i < count; i += size)
    {
      WeirTerm part = weir_term_join (terms, parts + i, MIN (size, count - i), is_or);

      g_string_append_printf (any, "%s%s", i > 0 ? " || " : "", is_or ? part.yes : part.no);
      g_string_append_printf (all, size > 1 ? "%s(%s)" : "%s%s", i > 0 ? " && " : "",
                              is_or ? part.no : part.yes);
    }
  g_string_append_c (any, ')');
  return predicate (TEXT ("%s", (is_or ? any : all)->str), TEXT ("%s", (is_or ? all : any)->str));
}
