/* The text is read twice: for its ${...}, each of which leaves a value or a HOLE, and then as SQL.
 * So a quote inside an expression is no SQL quote. */
#include "template.h"

#include <weir/error.h>

#define HOLE '\1'

typedef struct
{
  guint first;      /* The expression of its first hole. */
  GString *literal; /* With its holes and without its quotes; NULL for a bare hole. */
} Parameter;

static void
parameter_clear (gpointer parameter)
{
  if (((Parameter *) parameter)->literal != NULL)
    g_string_free (((Parameter *) parameter)->literal, TRUE);
}

static void
expression_free (gpointer expression)
{
  if (expression != NULL)
    weir_expression_free (expression);
}

/* Returns 0 unless @text starts with ${OFFSET}, which StreamSets also takes in lower case. */
static gsize
measure_offset (const char *text)
{
  const char *name = text, *end;

  if (!g_str_has_prefix (text, "${"))
    return 0;
  name += 2 + strspn (text + 2, " ");
  if (!g_str_has_prefix (name, "OFFSET") && !g_str_has_prefix (name, "offset"))
    return 0;
  end = name + strlen ("OFFSET");
  end += strspn (end, " ");
  return *end == '}' ? (gsize) (end + 1 - text) : 0;
}

static gboolean
append_constant (GString *out, WeirExpression *expression, GError **error)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  const char *text = weir_expression_evaluate_text (expression, NULL, arena, error);

  if (text == NULL)
    return FALSE;
  if (strchr (text, HOLE) != NULL)
    return weir_fail (error, WEIR_ERROR_INVALID, "the query holds the control character U+0001");
  g_string_append (out, text);
  return TRUE;
}

static gboolean
substitute (WeirSqlTemplate *template, const WeirContext *context, const char *text,
            WeirSqlTemplateReads allowed, GString *out, GError **error)
{
  while (*text != '\0')
    {
      g_autoptr (WeirExpression) piece = NULL;
      gsize length = (allowed & WEIR_SQL_TEMPLATE_OFFSET) != 0 ? measure_offset (text) : 0;

      if (length == 0 && (piece = weir_context_compile_piece (context, text, error)) == NULL)
        return FALSE;
      text += piece != NULL ? strlen (weir_expression_get_text (piece)) : length;

      if (piece == NULL || weir_expression_get_reads (piece) != 0)
        {
          g_string_append_c (out, HOLE);
          g_ptr_array_add (template->expressions, g_steal_pointer (&piece));
        }
      else if (!append_constant (out, piece, error))
        return FALSE;
    }
  return TRUE;
}

static guint
count (const char *p, const char *end, char c)
{
  guint n = 0;

  for (; p < end; p++)
    n += *p == c;
  return n;
}

static gboolean
refuse_hole (const WeirSqlTemplate *template, guint index, const char *where, const char *hint,
             GError **error)
{
  const WeirExpression *expression = template->expressions->pdata[index];

  weir_fail (error, WEIR_ERROR_INVALID, "%s is a bound value, so it cannot %s",
             expression != NULL ? weir_expression_get_text (expression) : "${OFFSET}", where);
  return weir_hint (error, "%s", hint);
}

static gboolean
is_in_name (char c)
{
  return g_ascii_isalnum (c) || (guchar) c >= 0x80 || c == '_' || c == '.' || c == HOLE;
}

/* As in DATE '2024-01-31', where SQL takes nothing but a literal. */
static gboolean
is_type_name (WeirSpan word)
{
  static const char *const names[] = {
    "date", "time", "timestamp", "timestamptz", "interval", NULL
  };
  g_autofree char *lower = g_ascii_strdown (word.data, (gssize) word.length);

  return g_strv_contains (names, lower);
}

/* Replaces a token that has holes with a placeholder. */
static gboolean
add_parameter (WeirSqlTemplate *template, guint first, WeirSpan previous, const WeirSqlToken *token,
               GString *out, GError **error)
{
  static const char names[] = "Only pipeline parameters can make the names in a query. To join a "
                              "value to other text, put both in single quotes.";
  const char *p = token->start, *end = token->end;
  gboolean is_quoted = token->kind == WEIR_SQL_TOKEN_STRING;
  gboolean is_joined = previous.data + previous.length == p;
  Parameter parameter = { first };

  if (is_quoted && is_joined && previous.length == 1 && g_ascii_toupper (p[-1]) == 'N')
    g_string_truncate (out, out->len - 1);
  else if (token->kind == WEIR_SQL_TOKEN_QUOTED_NAME || (!is_quoted && is_in_name (*end))
           || (is_joined && previous.length > 0 && is_in_name (p[-1])))
    return refuse_hole (template, first, "be part of a name, a number or a prefixed string", names,
                        error);
  if (token->kind == WEIR_SQL_TOKEN_RARE_STRING)
    return refuse_hole (template, first, "stand in this kind of string", "Use plain single quotes.",
                        error);
  if (is_quoted && is_type_name (previous))
    return refuse_hole (template, first, "follow the name of a type",
                        "Leave the type's name out, or write CAST(... AS type).", error);
  if (token->is_unclosed)
    return weir_fail (error, WEIR_ERROR_INVALID, "a string in the query has no closing quote");

  if (is_quoted)
    parameter.literal = weir_sql_token_unquote (token);
  g_array_append_val (template->parameters, parameter);
  g_string_append (out, *end == '?' || is_in_name (*end) ? "? " : "?");
  return TRUE;
}

static gboolean
note_reads (WeirSqlTemplate *template, guint first, guint n_holes, WeirSqlTemplateReads allowed,
            GError **error)
{
  for (guint i = first; i < first + n_holes; i++)
    {
      const WeirExpression *expression = template->expressions->pdata[i];

      if (expression == NULL)
        template->reads |= WEIR_SQL_TEMPLATE_OFFSET;
      else if ((weir_expression_get_reads (expression) & ~WEIR_READS_CHANGING) != 0)
        template->reads |= WEIR_SQL_TEMPLATE_RECORD;
      if ((template->reads & ~allowed) != 0)
        return weir_fail (error, WEIR_ERROR_INVALID, "%s reads a record, and this query has none",
                          weir_expression_get_text (expression));
    }
  return TRUE;
}

static gboolean
place_parameters (WeirSqlTemplate *template, const char *text, WeirSqlTemplateReads allowed,
                  GString *out, GError **error)
{
  WeirSpan previous = { text, 0 };
  gboolean has_ended = FALSE;
  guint n_seen = 0;
  gsize length = 0;

  for (WeirSqlToken token = { template->lexicon, text }; weir_sql_token_next (&token);)
    {
      const char *p = token.start, *end = token.end;
      guint n_holes = count (p, end, HOLE);

      n_seen += n_holes;
      has_ended |= *p == ';';
      if (token.kind == WEIR_SQL_TOKEN_BLANK || *p == ';')
        {
          g_string_append_len (out, n_holes > 0 ? " " : p, n_holes > 0 ? 1 : end - p);
          continue;
        }

      if (has_ended)
        return weir_fail (error, WEIR_ERROR_INVALID, "the query is more than one statement");
      if ((*p == '?' && end == p + 1) || token.kind == WEIR_SQL_TOKEN_NUMBERED)
        {
          weir_fail (error, WEIR_ERROR_INVALID, "the query has a placeholder with no value: %.*s",
                     (int) (end - p), p);
          return weir_hint (error, "Write ${...} in its place, and weir binds the value. For an "
                                   "operator that has a ?, write it twice.");
        }
      if (n_holes == 0)
        g_string_append_len (out, p, end - p);
      else if (!note_reads (template, n_seen - n_holes, n_holes, allowed, error)
               || !add_parameter (template, n_seen - n_holes, previous, &token, out, error))
        return FALSE;
      previous = (WeirSpan){ p, (gsize) (end - p) };
      length = out->len;
    }
  g_string_truncate (out, length);
  return length > 0 || weir_fail (error, WEIR_ERROR_INVALID, "the query is empty");
}

WeirSqlTemplate *
weir_sql_template_new (const WeirContext *context, const char *text, WeirSqlLexicon lexicon,
                       WeirSqlTemplateReads allowed, GError **error)
{
  g_autoptr (WeirSqlTemplate) template = g_new0 (WeirSqlTemplate, 1);
  g_autoptr (GString) holed = g_string_new (NULL);
  g_autoptr (GString) sql = g_string_new (NULL);

  template->lexicon = lexicon;
  template->expressions = g_ptr_array_new_with_free_func (expression_free);
  template->parameters = g_array_new (FALSE, FALSE, sizeof (Parameter));
  g_array_set_clear_func (template->parameters, parameter_clear);
  if (!substitute (template, context, text, allowed, holed, error)
      || !place_parameters (template, holed->str, allowed, sql, error))
    return NULL;
  template->sql = g_strdup (sql->str);
  template->n_parameters = template->parameters->len;
  return g_steal_pointer (&template);
}

void
weir_sql_template_free (WeirSqlTemplate *template)
{
  g_ptr_array_unref (template->expressions);
  g_array_unref (template->parameters);
  g_free (template->sql);
  g_free (template);
}

static gboolean
evaluate (WeirExpression *expression, const WeirRecord *record, const WeirValue *offset,
          WeirArena *arena, WeirValue *value, GError **error)
{
  WeirSpan json;

  if (expression == NULL)
    *value = *offset;
  else if (!weir_expression_evaluate (expression, record, arena, value, error))
    return FALSE;

  if (value->type == WEIR_TYPE_ABSENT)
    *value = weir_value_null ();
  if (value->type >= WEIR_TYPE_LIST)
    {
      json = weir_value_get_text (value, arena);
      *value = weir_value_text (WEIR_TYPE_JSON, json.data, json.length);
    }
  return TRUE;
}

static gboolean
fill_literal (const WeirSqlTemplate *template, const Parameter *parameter, const WeirRecord *record,
              const WeirValue *offset, WeirArena *arena, WeirValue *value, GError **error)
{
  g_autoptr (GString) text = g_string_new (NULL);
  const GString *literal = parameter->literal;
  gpointer *expression = &template->expressions->pdata[parameter->first];

  for (const char *p = literal->str; p < literal->str + literal->len; p++)
    {
      WeirSpan part = { p, 1 };

      if (*p == HOLE)
        {
          if (!evaluate (*expression++, record, offset, arena, value, error))
            return FALSE;
          /* No two databases spell booleans or bytes alike in a string. */
          if (value->type == WEIR_TYPE_NULL
              || (literal->len == 1
                  && (value->type == WEIR_TYPE_BOOLEAN || value->type == WEIR_TYPE_BYTES)))
            return TRUE;
          part = weir_value_get_text (value, arena);
        }
      g_string_append_len (text, part.data, (gssize) part.length);
    }
  *value =
      weir_value_text (WEIR_TYPE_STRING, weir_arena_copy (arena, text->str, text->len), text->len);
  return TRUE;
}

gboolean
weir_sql_template_bind (WeirSqlTemplate *template, const WeirRecord *record,
                        const WeirValue *offset, WeirArena *arena, WeirValue *values,
                        GError **error)
{
  for (guint i = 0; i < template->n_parameters; i++)
    {
      const Parameter *parameter = &g_array_index (template->parameters, Parameter, i);

      if (parameter->literal != NULL
              ? !fill_literal (template, parameter, record, offset, arena, &values[i], error)
              : !evaluate (template->expressions->pdata[parameter->first], record, offset, arena,
                           &values[i], error))
        return FALSE;
    }
  return TRUE;
}
