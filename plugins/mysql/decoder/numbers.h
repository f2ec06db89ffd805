/* The server's numbers, as it stores them and as it prints them. */
#pragma once

#include <weir/weir.h>

#define WEIR_MYSQL_DECIMAL_TEXT_SIZE 96

/* Writes the last @count digits of @number, and returns their end. */
static inline char *
weir_mysql_put_digits (char *out, guint64 number, guint count)
{
  for (guint i = count; i > 0; i--, number /= 10)
    out[i - 1] = (char) ('0' + number % 10);
  return out + count;
}

/* @exponent is at most 9. */
guint32 weir_mysql_power_of_ten (guint exponent);

/* As a decimal, since it may not fit an integer. */
WeirValue weir_mysql_unsigned_value (guint64 number, WeirArena *arena);

/* The bytes that a decimal takes, or 0 if there is no such type. */
guint weir_mysql_decimal_size (guint precision, guint scale);
/* @bytes are that many. The text is in @buffer, and is empty if they are no decimal. */
WeirSpan weir_mysql_decimal_format (const char *bytes, guint precision, guint scale,
                                    char buffer[WEIR_MYSQL_DECIMAL_TEXT_SIZE]);

/* The double with the fewest digits that stands for @real: 0.1, and not 0.10000000149011612. */
double weir_mysql_float_widen (float real);

/* Appends a finite double as MySQL prints it in JSON. */
void weir_mysql_double_append (GString *out, double real);
