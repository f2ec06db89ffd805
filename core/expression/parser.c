/* Recursive descent over the text. Every parse_ function returns NULL once it has set the error. */
#include "text.h"
#include "tree.h"
#include "value-private.h"

typedef struct
{
  WeirExpression *expression;
  const WeirParameters *parameters;
  const char *at;
  guint depth;
  GError **error;
} Parser;

/* Higher binds tighter. Of two spellings that start alike, the longer comes first. */
static const struct
{
  const char *symbol, *word;
  guint precedence;
  WeirOperator op;
} binary_operators[] = {
  { "||", "or", 1, WEIR_OPERATOR_OR },         { "&&", "and", 2, WEIR_OPERATOR_AND },
  { "==", "eq", 3, WEIR_OPERATOR_EQUAL },      { "!=", "ne", 3, WEIR_OPERATOR_NOT_EQUAL },
  { "<=", "le", 4, WEIR_OPERATOR_LESS_EQUAL }, { ">=", "ge", 4, WEIR_OPERATOR_GREATER_EQUAL },
  { "<", "lt", 4, WEIR_OPERATOR_LESS },        { ">", "gt", 4, WEIR_OPERATOR_GREATER },
  { "+", "+", 5, WEIR_OPERATOR_ADD },          { "-", "-", 5, WEIR_OPERATOR_SUBTRACT },
  { "*", "*", 6, WEIR_OPERATOR_MULTIPLY },     { "/", "div", 6, WEIR_OPERATOR_DIVIDE },
  { "%", "mod", 6, WEIR_OPERATOR_REMAINDER },
};

/* What record:type() is compared with. StreamSets spells INTEGER as NUMBER here. */
static const char *const type_constants[] = {
  "BOOLEAN", "BYTE",  "BYTE_ARRAY", "CHAR", "DATE",           "DATETIME", "DECIMAL",
  "DOUBLE",  "FLOAT", "INTEGER",    "LIST", "LIST_MAP",       "LONG",     "MAP",
  "NUMBER",  "SHORT", "STRING",     "TIME", "ZONED_DATETIME", NULL,
};

static WeirNode *parse_choice (Parser *parser);

static WeirNode *
fail_too_deep (Parser *parser)
{
  weir_fail (parser->error, WEIR_ERROR_INVALID, "the expression nests deeper than %d",
             WEIR_MAX_DEPTH);
  return NULL;
}

static WeirNode *
fail_expected (Parser *parser, const char *wanted)
{
  if (*parser->at == '\0')
    weir_fail (parser->error, WEIR_ERROR_INVALID, "the expression ends where %s should follow",
               wanted);
  else
    weir_fail (parser->error, WEIR_ERROR_INVALID, "expected %s in the expression", wanted);
  if (*parser->at == '=')
    weir_hint (parser->error, "Compare with ==.");
  return NULL;
}

static WeirNode *
node_new (Parser *parser, WeirNode draft)
{
  WeirNode *node = weir_arena_alloc (parser->expression->arena, sizeof *node);

  *node = draft;
  for (guint i = 0; i < WEIR_MAX_OPERANDS && node->operands[i] != NULL; i++)
    node->depth = MAX (node->depth, node->operands[i]->depth + 1);
  if (node->function != NULL)
    parser->expression->reads |= node->function->reads;
  if (node->path != NULL)
    g_ptr_array_add (parser->expression->paths, node->path);
  return node->depth <= WEIR_MAX_DEPTH ? node : fail_too_deep (parser);
}

static WeirNode *
constant_new (Parser *parser, WeirValue value)
{
  return node_new (parser, (WeirNode){ .op = WEIR_OPERATOR_CONSTANT, .constant = value });
}

static WeirNode *
string_new (Parser *parser, const char *text)
{
  return constant_new (parser,
                       weir_value_string (weir_arena_strdup (parser->expression->arena, text)));
}

static WeirNode *
binary_new (Parser *parser, WeirOperator op, WeirNode *a, WeirNode *b)
{
  return b != NULL ? node_new (parser, (WeirNode){ .op = op, .operands = { a, b } }) : NULL;
}

static gsize
name_length (const char *text)
{
  gsize length = 0;

  while (g_ascii_isalpha (text[length]) || text[length] == '_' || (guint8) text[length] >= 0x80
         || (length > 0 && (g_ascii_isdigit (text[length]) || text[length] == '$')))
    length++;
  return length;
}

static void
skip_space (Parser *parser)
{
  parser->at += strspn (parser->at, " \t\r\n");
}

/* Moves past @token if it is next. A word must stand whole. */
static gboolean
take (Parser *parser, const char *token)
{
  skip_space (parser);
  if (!g_str_has_prefix (parser->at, token)
      || (g_ascii_isalpha (*token) && name_length (parser->at) != strlen (token)))
    return FALSE;
  parser->at += strlen (token);
  return TRUE;
}

/* Returns NULL if no name is next. */
static const char *
take_name (Parser *parser)
{
  gsize length;

  skip_space (parser);
  length = name_length (parser->at);
  parser->at += length;
  return length > 0 ? weir_arena_copy (parser->expression->arena, parser->at - length, length)
                    : NULL;
}

static WeirNode *
parse_enclosed (Parser *parser, const char *closer)
{
  WeirNode *node = parse_choice (parser);

  if (node == NULL || take (parser, closer))
    return node;
  return fail_expected (
      parser, weir_arena_printf (parser->expression->arena, "an operator or \"%s\"", closer));
}

static WeirNode *
parse_string (Parser *parser)
{
  g_autoptr (GString) text = g_string_new (NULL);
  char quote = *parser->at++;

  for (; *parser->at != quote; parser->at++)
    {
      if (*parser->at == '\0')
        return fail_expected (parser, "a closing quote");
      if (*parser->at == '\\' && *++parser->at != '\\' && *parser->at != quote)
        return fail_expected (parser, "a second backslash or the string's quote after a backslash");
      g_string_append_c (text, *parser->at);
    }
  parser->at++;
  return string_new (parser, text->str);
}

static WeirNode *
parse_number (Parser *parser)
{
  const char *start = parser->at;
  gsize digits = strspn (start, "0123456789");
  gboolean is_real = start[digits] == '.' || start[digits] == 'e' || start[digits] == 'E';
  WeirValue whole = weir_value_text (
      WEIR_TYPE_DECIMAL, weir_arena_copy (parser->expression->arena, start, digits), digits);
  gint64 integer;

  if (is_real)
    return constant_new (parser, weir_value_double (g_ascii_strtod (start, (char **) &parser->at)));
  parser->at += digits;
  return constant_new (
      parser, weir_value_get_integer (&whole, &integer) ? weir_value_integer (integer) : whole);
}

static const WeirFunction *
find_function (Parser *parser, const char *name)
{
  g_autoptr (GPtrArray) names = g_ptr_array_new ();
  gboolean is_member = strchr (name, '.') != NULL;
  g_autofree char *hint = NULL;

  for (const WeirFunction *function = weir_functions; function->name != NULL; function++)
    {
      if (strcmp (function->name, name) == 0)
        return function;
      if (is_member == (strchr (function->name, '.') != NULL))
        g_ptr_array_add (names, (gpointer) function->name);
    }
  hint = weir_suggest_hint (name, names, "There are");
  weir_fail (parser->error, WEIR_ERROR_INVALID, "there is no %s \"%s\"",
             is_member ? "member" : "function", name);
  weir_hint (parser->error, "%s", hint);
  return NULL;
}

/* @start is the function's name, and the parser stands after the parenthesis. */
static WeirNode *
parse_call (Parser *parser, const char *start, const char *name)
{
  WeirNode call = { .op = WEIR_OPERATOR_CALL, .function = find_function (parser, name) };
  guint count = 0;

  for (gboolean more = call.function != NULL && !take (parser, ")"); more; count++)
    {
      WeirNode *argument = parse_choice (parser);

      if (argument == NULL)
        return NULL;
      if (count < WEIR_MAX_OPERANDS)
        call.operands[count] = argument;
      more = take (parser, ",");
      if (!more && !take (parser, ")"))
        return fail_expected (parser, "\",\" or \")\"");
    }

  if (call.function != NULL && count != call.function->n_arguments)
    weir_fail (parser->error, WEIR_ERROR_INVALID, "function \"%s\" takes %u argument%s, not %u",
               name, call.function->n_arguments, call.function->n_arguments == 1 ? "" : "s", count);
  else if (call.function != NULL)
    {
      gboolean has_fixed_path =
          call.function->takes_path && count > 0 && call.operands[0]->op == WEIR_OPERATOR_CONSTANT;

      if (has_fixed_path)
        call.path = weir_field_path_parse (
            weir_coerce_string (call.operands[0]->constant, parser->expression->arena),
            parser->error);
      if (!has_fixed_path || call.path != NULL)
        return node_new (parser, call);
    }
  parser->at = start;
  return NULL;
}

/* `row` or `old`. With a fixed name after it, the field is found without a look-up. */
static WeirNode *
parse_row (Parser *parser, const WeirFunction *function)
{
  WeirNode call = { .op = WEIR_OPERATOR_CALL, .function = function };
  const char *name = NULL;

  if (take (parser, "."))
    {
      name = take_name (parser);
      if (name == NULL)
        return fail_expected (parser, "a field's name");
    }
  else if (take (parser, "["))
    {
      WeirNode *key = parse_enclosed (parser, "]");

      if (key == NULL)
        return NULL;
      if (key->op != WEIR_OPERATOR_CONSTANT)
        {
          call.operands[0] = key;
          return node_new (parser, call);
        }
      name = weir_coerce_string (key->constant, parser->expression->arena);
    }
  call.path = name != NULL ? weir_field_path_new (name) : weir_field_path_parse ("/", NULL);
  return node_new (parser, call);
}

static WeirNode *
parse_meta (Parser *parser, const char *start)
{
  const char *member = take (parser, ".") ? take_name (parser) : NULL;
  const WeirFunction *function;

  if (member == NULL)
    return fail_expected (parser, "a member of meta, such as meta.table,");
  if (strcmp (member, "old") == 0)
    return parse_row (parser, &weir_old_function);

  function =
      find_function (parser, weir_arena_printf (parser->expression->arena, "meta.%s", member));
  if (function != NULL)
    return node_new (parser, (WeirNode){ .op = WEIR_OPERATOR_CALL, .function = function });
  parser->at = start;
  return NULL;
}

static WeirNode *
parse_parameter (Parser *parser, const char *start, const char *name)
{
  const char *value = parser->parameters->lookup (name, parser->parameters->data);

  if (value != NULL && g_utf8_validate (value, -1, NULL))
    return string_new (parser, value);
  if (value == NULL && g_strv_contains (type_constants, name))
    return string_new (parser, strcmp (name, "NUMBER") == 0 ? "INTEGER" : name);

  parser->at = start;
  weir_fail (parser->error, WEIR_ERROR_INVALID, "parameter \"%s\" is not %s", name,
             value != NULL ? "UTF-8" : "set");
  weir_hint (parser->error,
             "Set it with -p %s=VALUE, under \"parameters\" or in the environment, or give a "
             "default: ${%s:-VALUE}. A field is row.%s.",
             name, name, name);
  return NULL;
}

static WeirNode *
parse_name (Parser *parser)
{
  const char *start = parser->at;
  const char *name = take_name (parser);
  const char *after = parser->at;

  if (name == NULL)
    return fail_expected (parser, "a value");

  /* In `a ? b:c`, the colon belongs to the choice. */
  if (*after == ':' && name_length (after + 1) > 0)
    {
      const char *function = weir_arena_copy (
          parser->expression->arena, start, (gsize) (after + 1 - start) + name_length (after + 1));

      parser->at = start + strlen (function);
      if (take (parser, "("))
        return parse_call (parser, start, function);
      parser->at = after;
    }
  if (take (parser, "("))
    return parse_call (parser, start, name);
  return parse_parameter (parser, start, name);
}

static WeirNode *
parse_primary (Parser *parser)
{
  const char *start;

  skip_space (parser);
  start = parser->at;
  if (*start == '\'' || *start == '"')
    return parse_string (parser);
  if (g_ascii_isdigit (start[*start == '.']))
    return parse_number (parser);
  if (take (parser, "("))
    return parse_enclosed (parser, ")");
  if (take (parser, "true") || take (parser, "false"))
    return constant_new (parser, weir_value_boolean (*start == 't'));
  if (take (parser, "null") || take (parser, "NULL"))
    return constant_new (parser, weir_value_null ());
  if (take (parser, "row"))
    return parse_row (parser, &weir_row_function);
  if (take (parser, "old"))
    return parse_row (parser, &weir_old_function);
  if (take (parser, "meta"))
    return parse_meta (parser, start);
  return parse_name (parser);
}

static WeirNode *
parse_members (Parser *parser)
{
  WeirNode *node = parse_primary (parser);

  while (node != NULL)
    {
      if (take (parser, "["))
        node = binary_new (parser, WEIR_OPERATOR_MEMBER, node, parse_enclosed (parser, "]"));
      else if (take (parser, "."))
        {
          const char *name = take_name (parser);

          node = binary_new (parser, WEIR_OPERATOR_MEMBER, node,
                             name != NULL ? string_new (parser, name)
                                          : fail_expected (parser, "a name"));
        }
      else
        break;
    }
  return node;
}

/* Calls @parse unless the stack is as deep as an expression may be. */
static WeirNode *
descend (Parser *parser, WeirNode *(*parse) (Parser *parser))
{
  WeirNode *node = ++parser->depth <= WEIR_MAX_DEPTH ? parse (parser) : fail_too_deep (parser);

  parser->depth--;
  return node;
}

static WeirNode *
parse_unary (Parser *parser)
{
  WeirNode unary = { 0 };

  if (take (parser, "-"))
    unary.op = WEIR_OPERATOR_NEGATE;
  else if (take (parser, "!") || take (parser, "not"))
    unary.op = WEIR_OPERATOR_NOT;
  else if (take (parser, "empty"))
    unary.op = WEIR_OPERATOR_EMPTY;
  else
    return descend (parser, parse_members);

  unary.operands[0] = descend (parser, parse_unary);
  return unary.operands[0] != NULL ? node_new (parser, unary) : NULL;
}

static WeirNode *
parse_binary (Parser *parser, guint loosest)
{
  WeirNode *node = parse_unary (parser);

  for (guint i = 0; node != NULL && i < G_N_ELEMENTS (binary_operators);)
    {
      if (binary_operators[i].precedence >= loosest
          && (take (parser, binary_operators[i].symbol) || take (parser, binary_operators[i].word)))
        {
          node = binary_new (parser, binary_operators[i].op, node,
                             parse_binary (parser, binary_operators[i].precedence + 1));
          i = 0;
        }
      else
        i++;
    }
  return node;
}

static WeirNode *
parse_choice (Parser *parser)
{
  WeirNode choice = { .op = WEIR_OPERATOR_CHOOSE, .operands = { parse_binary (parser, 1) } };

  if (choice.operands[0] == NULL || !take (parser, "?"))
    return choice.operands[0];

  choice.operands[1] = descend (parser, parse_choice);
  if (choice.operands[1] == NULL)
    return NULL;
  if (!take (parser, ":"))
    return fail_expected (parser, "\":\"");
  choice.operands[2] = descend (parser, parse_choice);
  return choice.operands[2] != NULL ? node_new (parser, choice) : NULL;
}

/* What follows "${": NAME:-default, or an expression. */
static WeirNode *
parse_braces (Parser *parser)
{
  gsize length = name_length (parser->at);
  const char *fallback = parser->at + length;
  const char *start = parser->at, *name, *value;

  if (length == 0 || !g_str_has_prefix (fallback, ":-"))
    return parse_enclosed (parser, "}");

  name = take_name (parser);
  value = parser->parameters->lookup (name, parser->parameters->data);
  fallback += strlen (":-");
  length = strcspn (fallback, "}");
  parser->at = fallback + length;
  if (!take (parser, "}"))
    return fail_expected (parser, "\"}\"");
  if (value != NULL && *value != '\0')
    return parse_parameter (parser, start, name);
  return string_new (parser, weir_arena_copy (parser->expression->arena, fallback, length));
}

static WeirNode *
parse_plain_text (Parser *parser)
{
  g_autoptr (GString) text = g_string_new (NULL);

  while (*parser->at != '\0' && !g_str_has_prefix (parser->at, "${"))
    {
      gboolean is_escape = g_str_has_prefix (parser->at, "$${");

      g_string_append_len (text, parser->at + is_escape, is_escape ? 2 : 1);
      parser->at += is_escape ? 3 : 1;
    }
  return string_new (parser, text->str);
}

static WeirNode *
parse_template (Parser *parser)
{
  WeirNode *node = NULL;

  do
    {
      gboolean in_braces = g_str_has_prefix (parser->at, "${");
      WeirNode *part;

      parser->at += in_braces ? 2 : 0;
      part = in_braces ? parse_braces (parser) : parse_plain_text (parser);
      node = node != NULL ? binary_new (parser, WEIR_OPERATOR_JOIN, node, part) : part;
    }
  while (node != NULL && *parser->at != '\0');
  return node;
}

static WeirExpression *
expression_new (void)
{
  WeirExpression *expression = g_new0 (WeirExpression, 1);

  expression->arena = weir_arena_new ();
  expression->paths = g_ptr_array_new_with_free_func ((GDestroyNotify) weir_field_path_free);
  return expression;
}

WeirExpression *
weir_expression_new_constant (WeirValue value)
{
  Parser parser = { .expression = expression_new () };

  parser.expression->text = weir_coerce_string (value, parser.expression->arena);
  parser.expression->root = constant_new (&parser, value);
  return parser.expression;
}

WeirExpression *
weir_expression_compile (const char *text, const WeirParameters *parameters, gsize *problem_at,
                         GError **error)
{
  g_autoptr (WeirExpression) expression = expression_new ();
  Parser parser = {
    .expression = expression, .parameters = parameters, .at = text, .error = error
  };

  expression->text = weir_arena_strdup (expression->arena, text);
  expression->root = parse_template (&parser);
  *problem_at = (gsize) (parser.at - text);
  return expression->root != NULL ? g_steal_pointer (&expression) : NULL;
}

void
weir_expression_free (WeirExpression *expression)
{
  g_ptr_array_unref (expression->paths);
  weir_arena_unref (expression->arena);
  g_free (expression);
}
