/* The math: functions. Each keeps its argument's type, so decimals stay exact. */
#include "tree.h"

#include <math.h>
#include <weir/decimal.h>

WEIR_FUNCTION (absolute)
{
  WeirValue value = call->arguments[0];

  if (value.type == WEIR_TYPE_DOUBLE)
    return weir_give (result, weir_value_double (fabs (value.as.real)));
  if (value.type == WEIR_TYPE_DECIMAL && *value.as.text == '-')
    return weir_give (result,
                      weir_value_text (WEIR_TYPE_DECIMAL, value.as.text + 1, value.length - 1));
  if (value.type == WEIR_TYPE_INTEGER && value.as.integer < 0)
    return weir_operate_arithmetic (WEIR_OPERATOR_SUBTRACT, weir_value_integer (0), value,
                                    call->arena, result, error);
  return weir_give (result, value);
}

static gboolean
to_whole (const WeirCall *call, WeirRounding rounding, WeirValue *result, GError **error)
{
  WeirValue value = call->arguments[0];

  if (value.type == WEIR_TYPE_DECIMAL)
    return weir_decimal_rescale (value, 0, rounding, call->arena, result, error);
  if (value.type == WEIR_TYPE_DOUBLE)
    value.as.real = rounding == WEIR_ROUND_FLOOR ? floor (value.as.real) : ceil (value.as.real);
  return weir_give (result, value);
}

WEIR_FUNCTION (round_up) { return to_whole (call, WEIR_ROUND_CEILING, result, error); }
WEIR_FUNCTION (round_down) { return to_whole (call, WEIR_ROUND_FLOOR, result, error); }

/* Halves go towards positive infinity. */
WEIR_FUNCTION (round_to_nearest)
{
  WeirValue value = call->arguments[0];
  gint64 integer;

  if (value.type == WEIR_TYPE_DOUBLE)
    value.as.real = floor (value.as.real) + (value.as.real - floor (value.as.real) >= 0.5);
  else if (value.type == WEIR_TYPE_DECIMAL
           && !weir_decimal_rescale (
               value, 0, *value.as.text == '-' ? WEIR_ROUND_HALF_DOWN : WEIR_ROUND_HALF_UP,
               call->arena, &value, error))
    return FALSE;

  if (weir_value_get_integer (&value, &integer))
    return weir_give (result, weir_value_integer (integer));
  return value.type != WEIR_TYPE_DOUBLE ? weir_give (result, value)
                                        : weir_fail_to_read (value, "a 64-bit integer", error);
}

/* The result has the type that the sum of the two would have. */
static gboolean
choose (const WeirCall *call, WeirOperator op, WeirValue *result, GError **error)
{
  WeirValue a = call->arguments[0], b = call->arguments[1], prefers_a = { 0 }, sum = { 0 };
  double real = 0;

  if (a.type == WEIR_TYPE_NULL || b.type == WEIR_TYPE_NULL)
    return weir_give (result, weir_value_null ());
  if (!weir_operate_comparison (op, a, b, call->arena, &prefers_a, error))
    return FALSE;
  *result = prefers_a.as.boolean || (a.type == WEIR_TYPE_DOUBLE && isnan (a.as.real)) ? a : b;
  if (a.type == b.type)
    return TRUE;

  if (!weir_operate_arithmetic (WEIR_OPERATOR_ADD, a, b, call->arena, &sum, error))
    return FALSE;
  if (sum.type == WEIR_TYPE_DECIMAL)
    return weir_decimal_rescale (*result, WEIR_SCALE_KEEP, WEIR_ROUND_EXACT, call->arena, result,
                                 error);
  weir_value_get_double (result, &real);
  return weir_give (result, weir_value_double (real));
}

WEIR_FUNCTION (greater) { return choose (call, WEIR_OPERATOR_GREATER_EQUAL, result, error); }
WEIR_FUNCTION (lesser) { return choose (call, WEIR_OPERATOR_LESS_EQUAL, result, error); }

/* A string keeps its digits, so that a constant can be exact. */
WEIR_FUNCTION (to_decimal)
{
  WeirValue value = call->arguments[0], number = value;

  if (value.type == WEIR_TYPE_NULL)
    return weir_give (result, value);
  if (!weir_coerce_number (&number, error))
    return FALSE;
  return weir_decimal_rescale (value.type == WEIR_TYPE_STRING ? value : number, WEIR_SCALE_KEEP,
                               WEIR_ROUND_EXACT, call->arena, result, error);
}

const WeirFunction weir_math_functions[] = {
  { "math:abs", "n", absolute },       { "math:ceil", "n", round_up },
  { "math:floor", "n", round_down },   { "math:round", "n", round_to_nearest },
  { "math:decimal", "v", to_decimal }, { "math:max", "nn", greater },
  { "math:min", "nn", lesser },        { 0 },
};
