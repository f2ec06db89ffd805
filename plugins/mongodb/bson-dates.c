/* BSON's dates span 584 million years, and weir's calendar 9,999. The calendar repeats itself every
 * 400 years, so any other date is moved into it by whole cycles, and spelt as PostgreSQL would. */
#include "bson-values.h"

#define CYCLE_YEARS 400
#define CYCLE_MILLISECONDS (G_GINT64_CONSTANT (146097) * 24 * 60 * 60 * 1000)
#define YEAR_DIGITS 4
#define MAX_YEAR_DIGITS 9
#define ERA " BC"

WeirValue
weir_bson_date_to_value (gint64 milliseconds, WeirArena *arena)
{
  gint64 rest = milliseconds % CYCLE_MILLISECONDS, year;
  WeirDateTime time;
  WeirValue value;
  const char *text;

  weir_datetime_from_epoch (rest / 1000, rest % 1000 * 1000000, NULL, &time, NULL);
  year = time.year + milliseconds / CYCLE_MILLISECONDS * CYCLE_YEARS;
  if (year >= 1 && year <= 9999)
    time.year = (int) year;
  value = weir_datetime_to_value (&time, WEIR_TYPE_ZONED_TIMESTAMP, arena);
  if (time.year == year)
    return value;

  text = weir_arena_printf (arena, "%04" G_GINT64_FORMAT "%.*s%s", year > 0 ? year : 1 - year,
                            (int) value.length - YEAR_DIGITS, value.as.text + YEAR_DIGITS,
                            year > 0 ? "" : ERA);
  return weir_value_text (WEIR_TYPE_ZONED_TIMESTAMP, text, strlen (text));
}

/* Reads a date outside the calendar as one inside it, which is @cycles earlier. */
static gboolean
read_far_date (const WeirValue *value, WeirDateTime *time, gint64 *cycles)
{
  g_autofree char *text = g_strndup (value->as.text, value->length), *moved = NULL;
  gsize n_digits = strspn (text, G_CSET_DIGITS);
  gint64 year = g_ascii_strtoll (text, NULL, 10);
  WeirValue near;

  if (n_digits < YEAR_DIGITS || n_digits > MAX_YEAR_DIGITS || year == 0)
    return FALSE;
  if (g_str_has_suffix (text, ERA))
    {
      text[strlen (text) - strlen (ERA)] = '\0';
      year = 1 - year;
    }
  *cycles = (year - 2000) / CYCLE_YEARS;
  moved = g_strdup_printf ("%d%s", (int) (year - *cycles * CYCLE_YEARS), text + n_digits);
  near = weir_value_text (value->type, moved, strlen (moved));
  return weir_datetime_from_value (&near, time, NULL);
}

gboolean
weir_bson_date_from_value (const WeirValue *value, gint64 *milliseconds, gboolean *is_exact)
{
  gint64 cycles = 0;
  WeirDateTime time;
  gint64 near;

  if (!weir_datetime_from_value (value, &time, NULL) && !read_far_date (value, &time, &cycles))
    return FALSE;
  near = weir_datetime_to_epoch (&time, NULL) * 1000 + time.nanosecond / 1000000;
  *is_exact = time.nanosecond % 1000000 == 0;

  /* The whole cycles alone are to be no further from 1970 than the date, or they might overflow. */
  cycles += near / CYCLE_MILLISECONDS;
  near %= CYCLE_MILLISECONDS;
  if (cycles != 0 && (cycles < 0) != (near < 0))
    {
      near += cycles < 0 ? -CYCLE_MILLISECONDS : CYCLE_MILLISECONDS;
      cycles += cycles < 0 ? 1 : -1;
    }
  return !__builtin_mul_overflow (cycles, CYCLE_MILLISECONDS, milliseconds)
         && !__builtin_add_overflow (*milliseconds, near, milliseconds);
}
