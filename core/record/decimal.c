#include "value-private.h"

#include <gmp.h>
#include <weir/decimal.h>
#include <weir/error.h>

/* PostgreSQL's numeric has up to 131072 digits. Without a limit, 1e999999999 fills the memory. */
#define MAX_SCALE 200000

/* @digits divided by ten to the power of @scale, which is not negative. */
typedef struct
{
  mpz_t digits;
  gint64 scale;
} Decimal;

static void
decimal_clear (Decimal *decimal)
{
  mpz_clear (decimal->digits);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Decimal, decimal_clear)

static Decimal
decimal_zero (void)
{
  Decimal zero = { .scale = 0 };

  mpz_init (zero.digits);
  return zero;
}

static void
shift_left (mpz_t digits, gint64 places)
{
  g_auto (Decimal) power = decimal_zero ();

  mpz_ui_pow_ui (power.digits, 10, (unsigned long) places);
  mpz_mul (digits, digits, power.digits);
}

static void
widen (Decimal *decimal, gint64 scale)
{
  if (scale <= decimal->scale)
    return;
  shift_left (decimal->digits, scale - decimal->scale);
  decimal->scale = scale;
}

static gboolean
fail_scale (GError **error)
{
  return weir_fail_record (error, "decimal",
                           "a decimal's exponent and scale must lie within %d of zero", MAX_SCALE);
}

static gboolean
parse (WeirValue value, Decimal *decimal, GError **error)
{
  char buffer[WEIR_NUMBER_TEXT_SIZE];
  WeirSpan text = weir_value_get_scalar_text (&value, buffer);
  g_autofree char *copy = NULL;
  char *exponent, *point;
  gint64 power = 0;

  if (value.type > WEIR_TYPE_STRING || !weir_text_is_number (text))
    {
      copy = weir_value_describe (&value);
      return weir_fail_record (error, "decimal", "cannot read %s as a decimal", copy);
    }
  copy = g_strndup (text.data, text.length);
  exponent = strpbrk (copy, "eE");
  point = strchr (copy, '.');
  if (exponent != NULL)
    {
      *exponent = '\0';
      if (!g_ascii_string_to_signed (exponent + 1, 10, -MAX_SCALE, MAX_SCALE, &power, NULL))
        return fail_scale (error);
    }
  decimal->scale = -power;
  if (point != NULL)
    {
      decimal->scale += (gint64) strlen (point + 1);
      memmove (point, point + 1, strlen (point + 1) + 1);
    }
  mpz_set_str (decimal->digits, copy + (*copy == '+'), 10);
  widen (decimal, 0);
  return TRUE;
}

static WeirValue
to_value (const Decimal *decimal, WeirArena *arena)
{
  g_autofree char *digits = g_malloc (mpz_sizeinbase (decimal->digits, 10) + 2);
  g_autoptr (GString) text = g_string_new (mpz_get_str (digits, 10, decimal->digits));
  gssize sign = mpz_sgn (decimal->digits) < 0;
  g_autofree char *zeros =
      g_strnfill ((gsize) MAX (0, decimal->scale + 1 + sign - (gssize) text->len), '0');

  g_string_insert (text, sign, zeros);
  if (decimal->scale > 0)
    g_string_insert_c (text, (gssize) text->len - decimal->scale, '.');
  return weir_value_text (WEIR_TYPE_DECIMAL, weir_arena_copy (arena, text->str, text->len),
                          text->len);
}

static gboolean
parse_aligned (WeirValue a_value, WeirValue b_value, Decimal *a, Decimal *b, GError **error)
{
  if (!parse (a_value, a, error) || !parse (b_value, b, error))
    return FALSE;
  widen (a, b->scale);
  widen (b, a->scale);
  return TRUE;
}

static gboolean
check_divisor (const Decimal *divisor, GError **error)
{
  return mpz_sgn (divisor->digits) != 0
         || weir_fail_record (error, "decimal", "cannot divide a decimal by zero");
}

static gboolean
operate_aligned (void (*operate) (mpz_ptr, mpz_srcptr, mpz_srcptr), WeirValue a_value,
                 WeirValue b_value, WeirArena *arena, WeirValue *result, GError **error)
{
  g_auto (Decimal) a = decimal_zero ();
  g_auto (Decimal) b = decimal_zero ();

  if (!parse_aligned (a_value, b_value, &a, &b, error)
      || (operate == mpz_tdiv_r && !check_divisor (&b, error)))
    return FALSE;
  operate (a.digits, a.digits, b.digits);
  *result = to_value (&a, arena);
  return TRUE;
}

gboolean
weir_decimal_add (WeirValue a, WeirValue b, WeirArena *arena, WeirValue *result, GError **error)
{
  return operate_aligned (mpz_add, a, b, arena, result, error);
}

gboolean
weir_decimal_subtract (WeirValue a, WeirValue b, WeirArena *arena, WeirValue *result,
                       GError **error)
{
  return operate_aligned (mpz_sub, a, b, arena, result, error);
}

gboolean
weir_decimal_remainder (WeirValue a, WeirValue b, WeirArena *arena, WeirValue *result,
                        GError **error)
{
  return operate_aligned (mpz_tdiv_r, a, b, arena, result, error);
}

gboolean
weir_decimal_multiply (WeirValue a_value, WeirValue b_value, WeirArena *arena, WeirValue *result,
                       GError **error)
{
  g_auto (Decimal) a = decimal_zero ();
  g_auto (Decimal) b = decimal_zero ();

  if (!parse (a_value, &a, error) || !parse (b_value, &b, error))
    return FALSE;
  mpz_mul (a.digits, a.digits, b.digits);
  a.scale += b.scale;
  /* Repeated squaring doubles the digits each time. */
  if (a.scale > MAX_SCALE || mpz_sizeinbase (a.digits, 10) > 2 * (gsize) MAX_SCALE)
    return fail_scale (error);
  *result = to_value (&a, arena);
  return TRUE;
}

/* @to_half compares what was cut off with half a unit. */
static gboolean
rounds_away (WeirRounding rounding, int sign, int to_half, gboolean is_odd)
{
  switch (rounding)
    {
    case WEIR_ROUND_UP:
      return TRUE;
    case WEIR_ROUND_CEILING:
      return sign > 0;
    case WEIR_ROUND_FLOOR:
      return sign < 0;
    case WEIR_ROUND_HALF_UP:
      return to_half >= 0;
    case WEIR_ROUND_HALF_DOWN:
      return to_half > 0;
    case WEIR_ROUND_HALF_EVEN:
      return to_half > 0 || (to_half == 0 && is_odd);
    default:
      return FALSE;
    }
}

gboolean
weir_decimal_divide (WeirValue a_value, WeirValue b_value, gint64 scale, WeirRounding rounding,
                     WeirArena *arena, WeirValue *result, GError **error)
{
  g_auto (Decimal) a = decimal_zero ();
  g_auto (Decimal) b = decimal_zero ();
  g_auto (Decimal) rest = decimal_zero ();
  gint64 shift;
  int sign;

  if (!parse (a_value, &a, error) || !parse (b_value, &b, error) || !check_divisor (&b, error))
    return FALSE;
  if (scale == WEIR_SCALE_KEEP)
    scale = a.scale;
  if (ABS (scale) > MAX_SCALE)
    return fail_scale (error);

  sign = mpz_sgn (a.digits) * mpz_sgn (b.digits);
  shift = scale + b.scale - a.scale;
  shift_left (shift > 0 ? a.digits : b.digits, ABS (shift));
  mpz_tdiv_qr (a.digits, rest.digits, a.digits, b.digits);
  if (mpz_sgn (rest.digits) != 0)
    {
      if (rounding == WEIR_ROUND_EXACT)
        return weir_fail_record (
            error, "decimal",
            "the number does not fit %" G_GINT64_FORMAT " decimal places without rounding", scale);
      mpz_mul_2exp (rest.digits, rest.digits, 1);
      if (rounds_away (rounding, sign, mpz_cmpabs (rest.digits, b.digits), mpz_odd_p (a.digits)))
        (sign < 0 ? mpz_sub_ui : mpz_add_ui) (a.digits, a.digits, 1);
    }
  a.scale = scale;
  widen (&a, 0);
  *result = to_value (&a, arena);
  return TRUE;
}

gboolean
weir_decimal_rescale (WeirValue value, gint64 scale, WeirRounding rounding, WeirArena *arena,
                      WeirValue *result, GError **error)
{
  return weir_decimal_divide (value, weir_value_integer (1), scale, rounding, arena, result, error);
}

static void
invert (guint8 *to, const guint8 *from, gsize length)
{
  for (gsize i = 0; i < length; i++)
    to[i] = (guint8) ~from[i];
}

gboolean
weir_decimal_from_unscaled (WeirSpan bytes, gint64 scale, WeirArena *arena, WeirValue *result,
                            GError **error)
{
  g_auto (Decimal) decimal = decimal_zero ();
  const guint8 *magnitude = (const guint8 *) bytes.data;
  gboolean is_negative = bytes.length > 0 && magnitude[0] >= 0x80;

  if (scale < -MAX_SCALE || scale > MAX_SCALE)
    return fail_scale (error);
  if (is_negative)
    {
      guint8 *inverse = weir_arena_alloc (arena, bytes.length);

      invert (inverse, magnitude, bytes.length);
      magnitude = inverse;
    }
  mpz_import (decimal.digits, bytes.length, 1, 1, 0, 0, magnitude);
  if (is_negative)
    mpz_com (decimal.digits, decimal.digits);
  decimal.scale = scale;
  widen (&decimal, 0);
  *result = to_value (&decimal, arena);
  return TRUE;
}

gboolean
weir_decimal_to_unscaled (WeirValue value, gint64 *scale, WeirArena *arena, WeirSpan *bytes,
                          GError **error)
{
  g_auto (Decimal) decimal = decimal_zero ();
  gboolean is_negative;
  gsize bits, length;
  guint8 *data;

  if (!parse (value, &decimal, error))
    return FALSE;
  if (*scale == WEIR_SCALE_KEEP)
    *scale = decimal.scale;
  if (*scale != decimal.scale)
    {
      g_auto (Decimal) power = decimal_zero ();

      if (!weir_decimal_rescale (value, *scale, WEIR_ROUND_EXACT, arena, &value, error)
          || !parse (value, &decimal, error))
        return FALSE;
      mpz_ui_pow_ui (power.digits, 10, (unsigned long) (decimal.scale - *scale));
      mpz_divexact (decimal.digits, decimal.digits, power.digits);
    }

  is_negative = mpz_sgn (decimal.digits) < 0;
  if (is_negative)
    mpz_com (decimal.digits, decimal.digits);
  bits = mpz_sizeinbase (decimal.digits, 2);
  length = bits / 8 + 1;
  data = memset (weir_arena_alloc (arena, length), 0, length);
  mpz_export (data + length - (bits + 7) / 8, NULL, 1, 1, 0, 0, decimal.digits);
  if (is_negative)
    invert (data, data, length);
  *bytes = (WeirSpan){ (const char *) data, length };
  return TRUE;
}

gboolean
weir_decimal_compare (WeirValue a_value, WeirValue b_value, int *order, GError **error)
{
  g_auto (Decimal) a = decimal_zero ();
  g_auto (Decimal) b = decimal_zero ();

  if (!parse_aligned (a_value, b_value, &a, &b, error))
    return FALSE;
  mpz_sub (a.digits, a.digits, b.digits);
  *order = mpz_sgn (a.digits);
  return TRUE;
}
