/* Compiles SimpleDateFormat patterns, and formats with them. */
#include "datetime-private.h"

#include <stdlib.h>

#define LETTERS "GyYMLwWDdFEuaHkKhmsSzZX"

WeirTimePattern *
weir_time_pattern_new (const char *text, GError **error)
{
  g_autoptr (WeirTimePattern) pattern =
      g_malloc0 (sizeof *pattern + (strlen (text) + 1) * sizeof (WeirTimeField));
  WeirTimeField *field = pattern->fields;
  gboolean is_quoted = FALSE;

  pattern->text = g_strdup (text);
  for (const char *p = text; *p != '\0'; p++)
    {
      if (*p == '\'' && p[1] != '\'')
        is_quoted = !is_quoted;
      else if (is_quoted || !g_ascii_isalpha (*p))
        {
          p += *p == '\'';
          *field++ = (WeirTimeField){ .literal = *p, .count = 1 };
        }
      else
        {
          *field = (WeirTimeField){ .letter = *p, .count = strspn (p, (char[]){ *p, '\0' }) };
          if (strchr (LETTERS, *p) == NULL || (*p == 'X' && field->count > 3))
            {
              weir_fail_record (error, "time", "\"%.*s\" has no meaning in date pattern \"%s\"",
                                (int) field->count, p, text);
              weir_hint (error, "Put plain letters in single quotes: yyyy-MM-dd'T'HH:mm:ssXXX.");
              return NULL;
            }
          p += (field++)->count - 1;
        }
    }
  if (!is_quoted)
    return g_steal_pointer (&pattern);
  weir_fail_record (error, "time", "a quote is not closed in date pattern \"%s\"", text);
  return NULL;
}

void
weir_time_pattern_free (WeirTimePattern *pattern)
{
  g_free (pattern->text);
  g_free (pattern);
}

int
weir_time_field_get (char letter, const WeirDateTime *time)
{
  gint64 days = weir_days_from_date (time->year, time->month, time->day);
  /* The week that holds 1 January is the first of the new year. */
  int week_year = time->year + (time->month == 12 && time->day + 6 - weir_weekday (days) > 31);

  switch (letter)
    {
    case 'G':
      return 1;
    case 'y':
      return time->year;
    case 'Y':
      return week_year;
    case 'M':
    case 'L':
      return time->month;
    case 'w':
      return (int) (days - weir_week_start (weir_days_from_date (week_year, 1, 1))) / 7 + 1;
    case 'W':
      return (int) (days - weir_week_start (days - time->day + 1)) / 7 + 1;
    case 'D':
      return (int) (days - weir_days_from_date (time->year, 1, 0));
    case 'd':
      return time->day;
    case 'F':
      return (time->day + 6) / 7;
    case 'E':
    case 'u':
      return (weir_weekday (days) + 6) % 7 + 1;
    case 'a':
      return time->hour % 24 / 12;
    case 'H':
      return time->hour;
    case 'k':
      return (time->hour + 23) % 24 + 1;
    case 'K':
      return time->hour % 12;
    case 'h':
      return (time->hour + 11) % 12 + 1;
    case 'm':
      return time->minute;
    case 's':
      return time->second;
    case 'S':
      return time->nanosecond / 1000000;
    default:
      return time->has_offset ? time->offset : 0;
    }
}

const char *const *
weir_time_field_get_names (const WeirTimeField *field, int *first)
{
  static const char *const months[] = { "January",  "February", "March",  "April",     "May",
                                        "June",     "July",     "August", "September", "October",
                                        "November", "December", NULL };
  static const char *const days[] = { "Monday", "Tuesday",  "Wednesday", "Thursday",
                                      "Friday", "Saturday", "Sunday",    NULL };
  static const char *const eras[] = { "BC", "AD", NULL }, *const halves[] = { "AM", "PM", NULL };

  *first = field->letter != 'G' && field->letter != 'a';
  switch (field->letter)
    {
    case 'M':
    case 'L':
      return field->count >= 3 ? months : NULL;
    case 'E':
      return days;
    case 'G':
      return eras;
    case 'a':
      return halves;
    default:
      return NULL;
    }
}

static void
append_offset (GString *text, int offset, const char *separator)
{
  g_string_append_printf (text, "%c%02d", offset < 0 ? '-' : '+', abs (offset) / 3600);
  if (separator != NULL)
    g_string_append_printf (text, "%s%02d", separator, abs (offset) / 60 % 60);
}

static void
append_zone_name (GString *text, const WeirDateTime *time, GTimeZone *zone)
{
  int offset = weir_time_field_get ('z', time);
  const char *name = offset == 0 ? "UTC" : "";

  if (zone != NULL)
    name = g_time_zone_get_abbreviation (
        zone, g_time_zone_find_interval (zone, G_TIME_TYPE_UNIVERSAL,
                                         weir_datetime_to_epoch (time, zone)));
  g_string_append (text, g_ascii_isalpha (*name) ? name : "GMT");
  if (!g_ascii_isalpha (*name) && offset != 0)
    append_offset (text, offset, ":");
}

static void
append_field (GString *text, const WeirTimeField *field, const WeirDateTime *time, GTimeZone *zone)
{
  int number = weir_time_field_get (field->letter, time), first;
  const char *const *names = weir_time_field_get_names (field, &first);

  if (names != NULL)
    g_string_append_printf (text, "%.*s", field->count < 4 ? 3 : -1, names[number - first]);
  else if (field->letter == 'z')
    append_zone_name (text, time, zone);
  else if (field->letter == 'Z')
    append_offset (text, number, "");
  else if (field->letter == 'X' && number == 0)
    g_string_append_c (text, 'Z');
  else if (field->letter == 'X')
    append_offset (text, number, field->count == 1 ? NULL : field->count == 2 ? "" : ":");
  else
    g_string_append_printf (
        text, "%0*d", (int) field->count,
        g_ascii_tolower (field->letter) == 'y' && field->count == 2 ? number % 100 : number);
}

WeirSpan
weir_time_pattern_format (const WeirTimePattern *pattern, const WeirDateTime *time, GTimeZone *zone,
                          WeirArena *arena)
{
  g_autoptr (GString) text = g_string_new (NULL);

  for (const WeirTimeField *field = pattern->fields; field->count > 0; field++)
    {
      if (field->letter != '\0')
        append_field (text, field, time, zone);
      else
        g_string_append_c (text, field->literal);
    }
  return (WeirSpan){ weir_arena_copy (arena, text->str, text->len), text->len };
}
