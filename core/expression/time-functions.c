/* The time: functions. StreamSets' dates are instants, so those made here are zoned timestamps. */
#include "functions.h"

#define NANOSECONDS_PER_MILLISECOND 1000000

GTimeZone *
weir_process_zone (void)
{
  static GTimeZone *zone;

  if (g_once_init_enter (&zone))
    g_once_init_leave (&zone, g_time_zone_new_local ());
  return zone;
}

static gint64
to_milliseconds (const WeirDateTime *time)
{
  return weir_datetime_to_epoch (time, weir_process_zone ()) * 1000
         + time->nanosecond / NANOSECONDS_PER_MILLISECOND;
}

static gboolean
from_milliseconds (gint64 milliseconds, GTimeZone *zone, WeirDateTime *time, GError **error)
{
  return weir_datetime_from_epoch (
      milliseconds / 1000, milliseconds % 1000 * NANOSECONDS_PER_MILLISECOND, zone, time, error);
}

gboolean
weir_give_instant (const WeirCall *call, gint64 milliseconds, WeirValue *result, GError **error)
{
  WeirDateTime time;

  return from_milliseconds (milliseconds, weir_process_zone (), &time, error)
         && weir_give (result,
                       weir_datetime_to_value (&time, WEIR_TYPE_ZONED_TIMESTAMP, call->arena));
}

static gboolean
has_no_date (const WeirCall *call)
{
  return call->arguments[0].type == WEIR_TYPE_NULL;
}

/* The first argument as a clock in @zone shows it. */
static gboolean
read_date (const WeirCall *call, GTimeZone *zone, WeirDateTime *time, GError **error)
{
  return weir_datetime_from_value (&call->arguments[0], time, error)
         && weir_datetime_from_epoch (weir_datetime_to_epoch (time, weir_process_zone ()),
                                      time->nanosecond, zone, time, error);
}

static gint64
get_now (void)
{
  return g_get_real_time () / 1000;
}

WEIR_FUNCTION (now) { return weir_give_instant (call, get_now (), result, error); }
WEIR_FUNCTION (milliseconds_to_date)
{
  return weir_give_instant (call, call->arguments[0].as.integer, result, error);
}

WEIR_FUNCTION (date_to_milliseconds)
{
  WeirDateTime time;

  if (has_no_date (call))
    return weir_give (result, weir_value_integer (0));
  return weir_datetime_from_value (&call->arguments[0], &time, error)
         && weir_give (result, weir_value_integer (to_milliseconds (&time)));
}

static gboolean
trim (const WeirCall *call, gboolean keeps_date, WeirValue *result, GError **error)
{
  WeirType type = call->arguments[0].type;
  WeirDateTime time;

  if (has_no_date (call))
    return weir_give (result, weir_value_null ());
  if (!weir_datetime_from_value (&call->arguments[0], &time, error)
      || (time.has_offset && !weir_datetime_move_to_zone (&time, weir_process_zone (), error)))
    return FALSE;
  time = keeps_date
             ? (WeirDateTime){ time.year, time.month, time.day, 0, 0, 0, time.nanosecond }
             : (WeirDateTime){ 1970, 1, 1, time.hour, time.minute, time.second, time.nanosecond };
  return (type != WEIR_TYPE_ZONED_TIMESTAMP
          || weir_datetime_move_to_zone (&time, weir_process_zone (), error))
         && weir_give (result, weir_datetime_to_value (&time, type, call->arena));
}

WEIR_FUNCTION (trim_date) { return trim (call, FALSE, result, error); }
WEIR_FUNCTION (trim_time) { return trim (call, TRUE, result, error); }

static gboolean
format (const WeirCall *call, GTimeZone *zone, const WeirTimePattern *pattern, WeirValue *result,
        GError **error)
{
  WeirDateTime time;

  if (has_no_date (call) || zone == NULL)
    return weir_give (result, weir_value_string (""));
  return read_date (call, zone, &time, error)
         && weir_give_text (result, weir_time_pattern_format (pattern, &time, zone, call->arena));
}

WEIR_FUNCTION (format_here)
{
  return format (call, weir_process_zone (), call->objects[1], result, error);
}
WEIR_FUNCTION (format_in_zone)
{
  return format (call, call->objects[1], call->objects[2], result, error);
}

WEIR_FUNCTION (format_as_integer)
{
  g_autoptr (GString) digits = g_string_new (NULL);
  WeirValue text = { 0 };
  gint64 integer = 0;

  if (!format_here (call, &text, error))
    return FALSE;
  for (guint i = 0; i < text.length; i++)
    if (g_ascii_isdigit (text.as.text[i]))
      g_string_append_c (digits, text.as.text[i]);
  if (text.length > 0 && !g_ascii_string_to_signed (digits->str, 10, 0, G_MAXINT64, &integer, NULL))
    return weir_fail_to_read (text, "a 64-bit integer", error);
  return weir_give (result, weir_value_integer (integer));
}

static gboolean
parse (const WeirCall *call, GTimeZone *zone, guint pattern, WeirValue *result, GError **error)
{
  WeirDateTime time;

  if (call->arguments[0].length == 0 || zone == NULL
      || weir_coerce_text (call->arguments[pattern], call->arena).length == 0)
    return weir_give (result, weir_value_null ());
  return weir_time_pattern_parse (call->objects[pattern], weir_call_text (call, 0),
                                  WEIR_TIME_IGNORE_REST, &time, error)
         && weir_datetime_move_to_zone (&time, zone, error)
         && weir_give (result,
                       weir_datetime_to_value (&time, WEIR_TYPE_ZONED_TIMESTAMP, call->arena));
}

WEIR_FUNCTION (parse_here) { return parse (call, weir_process_zone (), 1, result, error); }

WEIR_FUNCTION (parse_in_zone)
{
  return parse (call, call->objects[1], 2, result, NULL) || weir_give (result, weir_value_null ());
}

static GTimeZone *
get_zone (const WeirCall *call, guint index)
{
  return call->objects[index] != NULL ? call->objects[index] : weir_process_zone ();
}

static gboolean
give_offset (WeirValue *result, const WeirDateTime *time)
{
  return weir_give (result, weir_value_integer ((gint64) time->offset * 1000));
}

WEIR_FUNCTION (offset_now)
{
  WeirDateTime time;

  return from_milliseconds (get_now (), get_zone (call, 0), &time, error)
         && give_offset (result, &time);
}

WEIR_FUNCTION (offset_then)
{
  GTimeZone *zone = get_zone (call, 1);
  WeirDateTime time;

  return (has_no_date (call) ? from_milliseconds (get_now (), zone, &time, error)
                             : read_date (call, zone, &time, error))
         && give_offset (result, &time);
}

WEIR_FUNCTION (extract_nanoseconds)
{
  WeirDateTime time;
  const char *text;
  int rest;

  if (call->arguments[0].length == 0)
    return weir_give (result, weir_value_string (""));
  if (!weir_datetime_from_value (&call->arguments[0], &time, error))
    return FALSE;
  text = weir_coerce_string (weir_value_integer (to_milliseconds (&time)), call->arena);
  rest = time.nanosecond % NANOSECONDS_PER_MILLISECOND;
  return weir_give (
      result,
      weir_value_string (rest > 0 ? weir_arena_printf (call->arena, "%s<n>%d", text, rest) : text));
}

static gboolean
show_now (const WeirCall *call, const char *pattern_text, WeirValue *result, GError **error)
{
  g_autoptr (WeirTimePattern) pattern = weir_time_pattern_new (pattern_text, NULL);
  WeirDateTime time;

  return from_milliseconds (get_now (), weir_process_zone (), &time, error)
         && weir_give_text (result, weir_time_pattern_format (pattern, &time, NULL, call->arena));
}

WEIR_FUNCTION (this_year) { return show_now (call, "yyyy", result, error); }
WEIR_FUNCTION (this_short_year) { return show_now (call, "yy", result, error); }
WEIR_FUNCTION (this_month) { return show_now (call, "MM", result, error); }
WEIR_FUNCTION (this_day) { return show_now (call, "dd", result, error); }
WEIR_FUNCTION (this_hour) { return show_now (call, "HH", result, error); }
WEIR_FUNCTION (this_minute) { return show_now (call, "mm", result, error); }
WEIR_FUNCTION (this_second) { return show_now (call, "ss", result, error); }

const WeirFunction weir_time_functions[] = {
  { "time:now", "", now, WEIR_READS_CHANGING },
  { "time:millisecondsToDateTime", "i", milliseconds_to_date },
  { "time:dateTimeToMilliseconds", "d", date_to_milliseconds },
  { "time:trimDate", "d", trim_date },
  { "time:trimTime", "d", trim_time },
  { "time:extractStringFromDate", "dF", format_here },
  { "time:extractStringFromDateTZ", "dZF", format_in_zone },
  { "time:extractLongFromDate", "dF", format_as_integer },
  { "time:extractDateFromString", "sF", parse_here },
  { "time:createDateFromStringTZ", "sZF", parse_in_zone },
  { "time:timeZoneOffset", "Z", offset_now, WEIR_READS_CHANGING },
  { "time:dateTimeZoneOffset", "dZ", offset_then },
  { "time:extractNanosecondsFromString", "s", extract_nanoseconds },
  { "YYYY", "", this_year, WEIR_READS_CHANGING },
  { "YY", "", this_short_year, WEIR_READS_CHANGING },
  { "MM", "", this_month, WEIR_READS_CHANGING },
  { "DD", "", this_day, WEIR_READS_CHANGING },
  { "hh", "", this_hour, WEIR_READS_CHANGING },
  { "mm", "", this_minute, WEIR_READS_CHANGING },
  { "ss", "", this_second, WEIR_READS_CHANGING },
  { 0 },
};
