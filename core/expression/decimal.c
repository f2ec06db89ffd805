#include "tree.h"

#include <gmp.h>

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
parse (WeirSpan text, Decimal *decimal, GError **error)
{
  g_autofree char *copy = g_strndup (text.data, text.length);
  char *exponent = strpbrk (copy, "eE");
  char *point = strchr (copy, '.');
  gint64 power = 0;

  if (exponent != NULL)
    {
      *exponent = '\0';
      if (!g_ascii_string_to_signed (exponent + 1, 10, -MAX_SCALE, MAX_SCALE, &power, NULL))
        return weir_fail_record (error, "expression",
                                 "a decimal's exponent must lie within %d of zero", MAX_SCALE);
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

static void
divide (Decimal *a, const Decimal *b)
{
  g_auto (Decimal) remainder = decimal_zero ();
  int sign = mpz_sgn (a->digits) * mpz_sgn (b->digits);

  shift_left (a->digits, b->scale);
  mpz_tdiv_qr (a->digits, remainder.digits, a->digits, b->digits);
  mpz_mul_2exp (remainder.digits, remainder.digits, 1);
  if (mpz_cmpabs (remainder.digits, b->digits) >= 0)
    (sign < 0 ? mpz_sub_ui : mpz_add_ui) (a->digits, a->digits, 1);
}

gboolean
weir_decimal_operate (WeirOperator op, WeirSpan a_text, WeirSpan b_text, WeirArena *arena,
                      WeirValue *result, GError **error)
{
  g_auto (Decimal) a = decimal_zero ();
  g_auto (Decimal) b = decimal_zero ();

  if (!parse (a_text, &a, error) || !parse (b_text, &b, error))
    return FALSE;
  if ((op == WEIR_OPERATOR_DIVIDE || op == WEIR_OPERATOR_REMAINDER) && mpz_sgn (b.digits) == 0)
    return weir_fail_record (error, "expression", "cannot divide a decimal by zero");

  if (op == WEIR_OPERATOR_MULTIPLY)
    {
      mpz_mul (a.digits, a.digits, b.digits);
      a.scale += b.scale;
    }
  else if (op == WEIR_OPERATOR_DIVIDE)
    divide (&a, &b);
  else
    {
      widen (&a, b.scale);
      widen (&b, a.scale);
      (op == WEIR_OPERATOR_ADD        ? mpz_add
       : op == WEIR_OPERATOR_SUBTRACT ? mpz_sub
                                      : mpz_tdiv_r) (a.digits, a.digits, b.digits);
    }
  *result = to_value (&a, arena);
  return TRUE;
}

gboolean
weir_decimal_compare (WeirSpan a_text, WeirSpan b_text, int *order, GError **error)
{
  g_auto (Decimal) a = decimal_zero ();
  g_auto (Decimal) b = decimal_zero ();

  if (!parse (a_text, &a, error) || !parse (b_text, &b, error))
    return FALSE;
  widen (&a, b.scale);
  widen (&b, a.scale);
  *order = mpz_cmp (a.digits, b.digits);
  return TRUE;
}
