/* Arithmetic, comparison, and the conversions that they and the functions make. */
#include "text.h"
#include "tree.h"
#include "value-private.h"

#include <math.h>
#include <weir/decimal.h>
#include <weir/format.h>

gboolean
weir_fail_to_read (WeirValue value, const char *wanted, GError **error)
{
  g_autofree char *shown = weir_value_describe (&value);

  return weir_fail_record (error, "expression", "cannot read %s %s as %s",
                           weir_type_get_name (value.type), shown, wanted);
}

gboolean
weir_coerce_boolean (WeirValue value, gboolean *boolean, GError **error)
{
  if (value.type == WEIR_TYPE_BOOLEAN)
    *boolean = value.as.boolean;
  else if (value.type == WEIR_TYPE_STRING)
    *boolean = value.length == 4 && g_ascii_strncasecmp (value.as.text, "true", 4) == 0;
  else if (value.type == WEIR_TYPE_NULL)
    *boolean = FALSE;
  else
    return weir_fail_to_read (value, "true or false", error);
  return TRUE;
}

/* As Java prints a double: 4.0, 2.5E7, 1.0E-4. */
static WeirSpan
format_like_java (double real, WeirArena *arena)
{
  WeirValue native = weir_value_double (real);
  char format[8], buffer[G_ASCII_DTOSTR_BUF_SIZE];
  char *exponent;

  if (real == 0 || !isfinite (real) || (fabs (real) >= 1e-3 && fabs (real) < 1e7))
    return weir_value_get_text (&native, arena);

  for (int places = 1; places <= 16; places++)
    {
      g_snprintf (format, sizeof format, "%%.%de", places);
      if (g_ascii_strtod (g_ascii_formatd (buffer, sizeof buffer, format, real), NULL) == real)
        break;
    }
  exponent = strchr (buffer, 'e');
  return weir_span (weir_arena_printf (arena, "%.*sE%d", (int) (exponent - buffer), buffer,
                                       (int) g_ascii_strtoll (exponent + 1, NULL, 10)));
}

WeirSpan
weir_coerce_text (WeirValue value, WeirArena *arena)
{
  double real;

  if (value.type == WEIR_TYPE_DOUBLE && weir_value_get_double (&value, &real))
    return format_like_java (real, arena);
  return weir_value_get_text (&value, arena);
}

const char *
weir_coerce_string (WeirValue value, WeirArena *arena)
{
  WeirSpan text = weir_coerce_text (value, arena);

  return weir_arena_copy (arena, text.data, text.length);
}

gboolean
weir_open_json (WeirValue *value, WeirArena *arena, GError **error)
{
  return value->type != WEIR_TYPE_JSON
         || weir_json_parse (weir_value_span (value), arena, value, error);
}

/* An operand as a number. @type is the narrowest arithmetic that can take it. */
typedef struct
{
  WeirType type;
  gint64 integer;
  WeirValue value;
} Number;

static gboolean
has_any (WeirSpan text, const char *characters)
{
  for (; *characters != '\0'; characters++)
    if (memchr (text.data, *characters, text.length) != NULL)
      return TRUE;
  return FALSE;
}

/* Java reads a double with spaces around it, but not an integer. */
static gboolean
to_number (WeirValue value, gboolean is_floating, Number *number, GError **error)
{
  if (value.type == WEIR_TYPE_STRING && (is_floating || has_any (weir_value_span (&value), ".eE")))
    {
      WeirSpan trimmed = weir_trim (weir_value_span (&value));

      if (trimmed.length > 0)
        weir_give_text (&value, trimmed);
    }
  if (value.type == WEIR_TYPE_NULL || (value.type == WEIR_TYPE_STRING && value.length == 0))
    value = weir_value_integer (0);
  *number = (Number){ .type = value.type, .value = value };

  if (value.type == WEIR_TYPE_STRING && weir_text_is_number (weir_value_span (&value)))
    number->type = has_any (weir_value_span (&value), ".eE") ? WEIR_TYPE_DOUBLE : WEIR_TYPE_INTEGER;
  else if (!weir_type_is_number (value.type))
    return weir_fail_to_read (value, "a number", error);

  if (number->type == WEIR_TYPE_INTEGER && !weir_value_get_integer (&value, &number->integer))
    number->type = WEIR_TYPE_DECIMAL;
  return TRUE;
}

gboolean
weir_coerce_number (WeirValue *value, GError **error)
{
  Number number;
  double real = 0;

  if (!to_number (*value, FALSE, &number, error))
    return FALSE;
  if (number.type == WEIR_TYPE_INTEGER)
    return weir_give (value, weir_value_integer (number.integer));
  if (number.type == WEIR_TYPE_DECIMAL && weir_text_is_number (weir_value_span (&number.value)))
    return weir_give (
        value, weir_value_text (WEIR_TYPE_DECIMAL, number.value.as.text, number.value.length));
  return weir_value_get_double (&number.value, &real)
             ? weir_give (value, weir_value_double (real))
             : weir_fail_to_read (*value, "a double", error);
}

/* NaN and the infinities have no digits, so they take even a decimal to doubles. */
static gboolean
are_decimals (const Number *a, const Number *b, WeirArena *arena)
{
  return (a->type == WEIR_TYPE_DECIMAL || b->type == WEIR_TYPE_DECIMAL)
         && weir_text_is_number (weir_value_get_text (&a->value, arena))
         && weir_text_is_number (weir_value_get_text (&b->value, arena));
}

static gboolean
operate_on_decimals (WeirOperator op, WeirValue a, WeirValue b, WeirArena *arena, WeirValue *result,
                     GError **error)
{
  switch (op)
    {
    case WEIR_OPERATOR_ADD:
      return weir_decimal_add (a, b, arena, result, error);
    case WEIR_OPERATOR_SUBTRACT:
      return weir_decimal_subtract (a, b, arena, result, error);
    case WEIR_OPERATOR_MULTIPLY:
      return weir_decimal_multiply (a, b, arena, result, error);
    case WEIR_OPERATOR_DIVIDE:
      return weir_decimal_divide (a, b, WEIR_SCALE_KEEP, WEIR_ROUND_HALF_UP, arena, result, error);
    default:
      return weir_decimal_remainder (a, b, arena, result, error);
    }
}

static gboolean
as_doubles (const Number *a, const Number *b, double reals[2], GError **error)
{
  if (!weir_value_get_double (&a->value, &reals[0]))
    return weir_fail_to_read (a->value, "a double", error);
  return weir_value_get_double (&b->value, &reals[1])
         || weir_fail_to_read (b->value, "a double", error);
}

static gboolean
operate_on_integers (WeirOperator op, gint64 a, gint64 b, WeirValue *result, GError **error)
{
  gint64 integer = 0;
  gboolean overflows = FALSE;

  if (op == WEIR_OPERATOR_ADD)
    overflows = __builtin_add_overflow (a, b, &integer);
  else if (op == WEIR_OPERATOR_SUBTRACT)
    overflows = __builtin_sub_overflow (a, b, &integer);
  else if (op == WEIR_OPERATOR_MULTIPLY)
    overflows = __builtin_mul_overflow (a, b, &integer);
  else if (b == 0)
    return weir_fail_record (error, "expression",
                             "cannot take the remainder of a division by zero");
  else if (b != -1)
    integer = a % b;

  if (overflows)
    return weir_fail_record (error, "expression",
                             "arithmetic on %" G_GINT64_FORMAT " and %" G_GINT64_FORMAT
                             " overflows a 64-bit integer",
                             a, b);
  *result = weir_value_integer (integer);
  return TRUE;
}

static double
operate_on_doubles (WeirOperator op, double a, double b)
{
  switch (op)
    {
    case WEIR_OPERATOR_ADD:
      return a + b;
    case WEIR_OPERATOR_SUBTRACT:
      return a - b;
    case WEIR_OPERATOR_MULTIPLY:
      return a * b;
    case WEIR_OPERATOR_DIVIDE:
      return a / b;
    default:
      return fmod (a, b);
    }
}

gboolean
weir_operate_arithmetic (WeirOperator op, WeirValue a_value, WeirValue b_value, WeirArena *arena,
                         WeirValue *result, GError **error)
{
  Number a, b;
  double reals[2] = { 0 };

  if (a_value.type == WEIR_TYPE_NULL && b_value.type == WEIR_TYPE_NULL)
    return weir_give (result, weir_value_integer (0));
  if (!to_number (a_value, op == WEIR_OPERATOR_DIVIDE || b_value.type == WEIR_TYPE_DOUBLE, &a,
                  error)
      || !to_number (b_value, op == WEIR_OPERATOR_DIVIDE || a_value.type == WEIR_TYPE_DOUBLE, &b,
                     error))
    return FALSE;
  if (a.type == WEIR_TYPE_INTEGER && b.type == WEIR_TYPE_INTEGER && op != WEIR_OPERATOR_DIVIDE)
    return operate_on_integers (op, a.integer, b.integer, result, error);
  if (are_decimals (&a, &b, arena))
    return operate_on_decimals (op, a.value, b.value, arena, result, error);
  if (!as_doubles (&a, &b, reals, error))
    return FALSE;
  *result = weir_value_double (operate_on_doubles (op, reals[0], reals[1]));
  return TRUE;
}

/* In the comparisons below, an @order of NAN means that the two have none. */
static gboolean
compare_numbers (WeirValue a_value, WeirValue b_value, WeirArena *arena, double *order,
                 GError **error)
{
  Number a, b;
  double reals[2] = { 0 };
  int sign = 0;

  if (!to_number (a_value, b_value.type == WEIR_TYPE_DOUBLE, &a, error)
      || !to_number (b_value, a_value.type == WEIR_TYPE_DOUBLE, &b, error))
    return FALSE;

  if (a.type == WEIR_TYPE_INTEGER && b.type == WEIR_TYPE_INTEGER)
    *order = (a.integer > b.integer) - (a.integer < b.integer);
  else if (are_decimals (&a, &b, arena))
    {
      if (!weir_decimal_compare (a.value, b.value, &sign, error))
        return FALSE;
      *order = sign;
    }
  else
    {
      if (!as_doubles (&a, &b, reals, error))
        return FALSE;
      *order = reals[0] == reals[1] ? 0 : reals[0] - reals[1];
    }
  return TRUE;
}

static gboolean
is_instant (WeirValue value)
{
  return value.type == WEIR_TYPE_DATE || value.type == WEIR_TYPE_TIMESTAMP
         || value.type == WEIR_TYPE_ZONED_TIMESTAMP;
}

/* -1 or 1 for the two infinities. */
static int
get_infinity (WeirValue value)
{
  WeirSpan text = value.encoding == WEIR_ENCODING_TEXT ? weir_value_span (&value) : weir_span ("");

  return weir_span_equal (text, weir_span ("infinity"))
         - weir_span_equal (text, weir_span ("-infinity"));
}

static gboolean
compare_instants (WeirValue a, WeirValue b, double *order, GError **error)
{
  WeirDateTime times[2];
  GTimeZone *zone;
  gint64 seconds;

  *order = get_infinity (a) - get_infinity (b);
  if (get_infinity (a) != 0 || get_infinity (b) != 0)
    return TRUE;
  if (!weir_datetime_from_value (&a, &times[0], error)
      || !weir_datetime_from_value (&b, &times[1], error))
    return FALSE;
  zone = times[0].has_offset != times[1].has_offset ? weir_process_zone () : NULL;
  seconds = weir_datetime_to_epoch (&times[0], zone) - weir_datetime_to_epoch (&times[1], zone);
  *order = (double) (seconds != 0 ? seconds : times[0].nanosecond - times[1].nanosecond);
  return TRUE;
}

/* By UTF-16 unit, as in StreamSets: a character beyond U+FFFF comes before U+E000. */
static int
compare_texts (WeirSpan a, WeirSpan b)
{
  for (gsize i = 0; i < MIN (a.length, b.length); i++)
    {
      guint8 x = (guint8) a.data[i], y = (guint8) b.data[i];

      if (x != y)
        return x >= 0xEE && y >= 0xEE && (x >= 0xF0) != (y >= 0xF0) ? y - x : x - y;
    }
  return (a.length > b.length) - (a.length < b.length);
}

static gboolean
compare (WeirValue a, WeirValue b, WeirArena *arena, double *order, GError **error)
{
  gboolean booleans[2] = { 0 };

  if (a.type == WEIR_TYPE_NULL || b.type == WEIR_TYPE_NULL)
    *order = a.type == b.type ? 0 : NAN;
  else if (weir_type_is_number (a.type) || weir_type_is_number (b.type))
    return compare_numbers (a, b, arena, order, error)
           || ((a.type == WEIR_TYPE_BOOLEAN || b.type == WEIR_TYPE_BOOLEAN)
               && weir_hint (error, "Compare a boolean with true or false, as in \"!= true\"."));
  else if (a.type == WEIR_TYPE_BOOLEAN || b.type == WEIR_TYPE_BOOLEAN)
    {
      if (!weir_coerce_boolean (a, &booleans[0], error)
          || !weir_coerce_boolean (b, &booleans[1], error))
        return FALSE;
      *order = booleans[0] - booleans[1];
    }
  else if (is_instant (a) || is_instant (b))
    return compare_instants (a, b, order, error);
  else
    *order = compare_texts (weir_coerce_text (a, arena), weir_coerce_text (b, arena));
  return TRUE;
}

gboolean
weir_operate_comparison (WeirOperator op, WeirValue a, WeirValue b, WeirArena *arena,
                         WeirValue *result, GError **error)
{
  double order = NAN;

  if (!compare (a, b, arena, &order, error))
    return FALSE;

  switch (op)
    {
    case WEIR_OPERATOR_EQUAL:
      *result = weir_value_boolean (order == 0);
      break;
    case WEIR_OPERATOR_NOT_EQUAL:
      *result = weir_value_boolean (order != 0);
      break;
    case WEIR_OPERATOR_LESS:
      *result = weir_value_boolean (order < 0);
      break;
    case WEIR_OPERATOR_LESS_EQUAL:
      *result = weir_value_boolean (order <= 0);
      break;
    case WEIR_OPERATOR_GREATER:
      *result = weir_value_boolean (order > 0);
      break;
    default:
      *result = weir_value_boolean (order >= 0);
    }
  return TRUE;
}
