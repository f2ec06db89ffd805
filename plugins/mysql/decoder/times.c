#include "times.h"

#include "cursor.h"
#include "numbers.h"

/* Any of its parts may be zero or out of range, as the server allows. */
typedef struct
{
  gboolean is_negative;
  guint64 year, month, day, hour, minute, second, microsecond;
} Time;

guint
weir_mysql_time_size (WeirMysqlTimeFormat format)
{
  static const guint8 old_times[] = { 3, 4, 4, 5, 5, 5, 6 };
  static const guint8 old_datetimes[] = { 8, 6, 6, 7, 7, 7, 8 };
  guint fraction = (format.scale + 1) / 2;

  switch (format.type)
    {
    case WEIR_MYSQL_TIME:
      return format.is_old ? old_times[format.scale] : 3 + fraction;
    case WEIR_MYSQL_DATETIME:
      return format.is_old ? old_datetimes[format.scale] : 5 + fraction;
    case WEIR_MYSQL_TIMESTAMP:
      return 4 + fraction;
    default:
      return 3;
    }
}

/* Takes the lowest digit, in @base, off @number. */
static inline guint64
split (guint64 *number, guint64 base)
{
  guint64 digit = *number % base;

  *number /= base;
  return digit;
}

static guint64
set_sign (Time *time, gint64 number)
{
  time->is_negative = number < 0;
  return number < 0 ? 0 - (guint64) number : (guint64) number;
}

static guint64
to_microseconds (guint64 fraction, guint digits)
{
  return fraction * weir_mysql_power_of_ten (WEIR_MYSQL_MAX_TIME_SCALE - digits);
}

static void
set_from_bit_fields (Time *time, WeirMysqlType type, guint64 fields)
{
  time->second = split (&fields, 64);
  time->minute = split (&fields, 64);
  time->hour = split (&fields, type == WEIR_MYSQL_TIME ? 1024 : 32);
  time->day = split (&fields, 32);
  time->month = split (&fields, 13);
  time->year = fields;
}

/* One big-endian number, offset by half its range, whose last bytes are pairs of digits. */
static void
read_current (Time *time, WeirMysqlTimeFormat format, WeirSpan bytes)
{
  guint pairs = (format.scale + 1) / 2;
  guint64 zero = (guint64) 1 << (8 * bytes.length - 1);
  guint64 number = set_sign (time, (gint64) (weir_mysql_big_endian (bytes) - zero));

  time->microsecond = to_microseconds (split (&number, (guint64) 1 << 8 * pairs), 2 * pairs);
  set_from_bit_fields (time, format.type, number);
}

/* The digits YYYYMMDDhhmmss or hhmmss as one number. */
static void
read_old (Time *time, WeirMysqlType type, WeirSpan bytes)
{
  guint64 number = set_sign (time, weir_mysql_signed (bytes));

  time->second = split (&number, 100);
  time->minute = split (&number, 100);
  time->hour = split (&number, type == WEIR_MYSQL_TIME ? 1000 : 100);
  time->day = split (&number, 100);
  time->month = split (&number, 100);
  time->year = number;
}

/* A count of the column's smallest units. A time's starts at -839 hours. */
static void
read_old_with_fraction (Time *time, WeirMysqlTimeFormat format, WeirSpan bytes)
{
  guint64 unit = weir_mysql_power_of_ten (format.scale);
  guint64 zero = format.type == WEIR_MYSQL_TIME ? unit * 839 * 3600 : 0;
  guint64 number = set_sign (time, (gint64) (weir_mysql_big_endian (bytes) - zero));

  time->microsecond = to_microseconds (split (&number, unit), format.scale);
  time->second = split (&number, 60);
  time->minute = split (&number, 60);
  time->hour = split (&number, format.type == WEIR_MYSQL_TIME ? 1000 : 24);
  time->day = split (&number, 32);
  time->month = split (&number, 13);
  time->year = number;
}

static void
read_timestamp (Time *time, WeirMysqlTimeFormat format, WeirSpan bytes)
{
  WeirSpan whole = { bytes.data, 4 }, fraction = { bytes.data + 4, bytes.length - 4 };
  guint64 seconds = format.is_old && format.scale == 0 ? weir_mysql_little_endian (whole)
                                                       : weir_mysql_big_endian (whole);
  WeirDateTime utc;

  time->microsecond = to_microseconds (weir_mysql_big_endian (fraction),
                                       format.is_old ? format.scale : 2 * (guint) fraction.length);
  /* The epoch itself stands for the zero date. */
  if ((seconds == 0 && time->microsecond == 0)
      || !weir_datetime_from_epoch ((gint64) seconds, 0, NULL, &utc, NULL))
    return;
  *time = (Time){ FALSE,    utc.year,   utc.month,  utc.day,
                  utc.hour, utc.minute, utc.second, time->microsecond };
}

static void
read_date (Time *time, WeirSpan bytes)
{
  guint64 number = weir_mysql_little_endian (bytes);

  time->day = split (&number, 32);
  time->month = split (&number, 16);
  time->year = number;
}

static inline char *
put_part (char *out, char separator, guint64 number)
{
  *out = separator;
  return weir_mysql_put_digits (out + 1, number, 2);
}

static gsize
print (const Time *time, WeirMysqlType type, guint scale, char *text)
{
  char *p = text;

  if (type == WEIR_MYSQL_TIME)
    {
      if (time->is_negative)
        *p++ = '-';
      p = weir_mysql_put_digits (p, time->hour, time->hour >= 100 ? 3 : 2);
    }
  else
    {
      p = weir_mysql_put_digits (p, time->year, 4);
      p = put_part (put_part (p, '-', time->month), '-', time->day);
      if (type == WEIR_MYSQL_DATE)
        return (gsize) (p - text);
      p = put_part (p, ' ', time->hour);
    }

  p = put_part (put_part (p, ':', time->minute), ':', time->second);
  if (scale > 0)
    {
      *p++ = '.';
      weir_mysql_put_digits (p, time->microsecond, WEIR_MYSQL_MAX_TIME_SCALE);
      p += scale;
    }
  if (type == WEIR_MYSQL_TIMESTAMP)
    p = g_stpcpy (p, WEIR_MYSQL_UTC_SUFFIX);
  return (gsize) (p - text);
}

gsize
weir_mysql_time_format (WeirMysqlTimeFormat format, WeirSpan bytes,
                        char text[WEIR_MYSQL_TIME_TEXT_SIZE])
{
  Time time = { 0 };

  if (format.type == WEIR_MYSQL_DATE)
    read_date (&time, bytes);
  else if (format.type == WEIR_MYSQL_TIMESTAMP)
    read_timestamp (&time, format, bytes);
  else if (!format.is_old)
    read_current (&time, format, bytes);
  else if (format.scale == 0)
    read_old (&time, format.type, bytes);
  else
    read_old_with_fraction (&time, format, bytes);
  return print (&time, format.type, format.scale, text);
}

gsize
weir_mysql_time_format_packed (WeirMysqlType type, gint64 packed,
                               char text[WEIR_MYSQL_TIME_TEXT_SIZE])
{
  Time time = { 0 };
  guint64 number = set_sign (&time, packed);

  time.microsecond = split (&number, 1 << 24);
  set_from_bit_fields (&time, type, number);
  return print (&time, type, WEIR_MYSQL_MAX_TIME_SCALE, text);
}
