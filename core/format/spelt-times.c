/* Dates and times in the spellings that have one reading, or in the formats that the user names. */
#include "spelling-private.h"

#include <pthread.h>

#define DATE_LENGTH 10

/* Java's yyyy reads 24 as the year 24. */
#define MIN_YEAR 1000

/* No date is this long, and the patterns need not see a text that is. */
#define MAX_TIME_LENGTH 200

#define CLOCK_PATTERN                                                                              \
  "(?:^|,?\\s+(?:at\\s+)?|(?<=\\d)T)(\\d\\d?):(\\d\\d)(?::(\\d\\d)(?:[.,](\\d+))?)?\\s*"           \
  "(?:([ap])\\.?m\\.?)?\\s*(z|utc|gmt)?([+-]\\d\\d(?::?\\d\\d)?)?\\z"
#define PART "(?|(\\d{1,4})(?:st|nd|rd|th)?|([a-z]{3,9}))"
#define DATE_PATTERN                                                                               \
  "^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\\.?,?\\s+)?"                                          \
  "(?|(\\d{4})(\\d\\d)(\\d\\d)|" PART "(?:[-/]|[.,]?\\s+|\\.)" PART "(?:[-/]|[.,]?\\s+|\\.)" PART  \
  ")\\z"

static GRegex *clock_pattern, *date_pattern;

static void
compile_patterns (void)
{
  clock_pattern = g_regex_new (CLOCK_PATTERN, G_REGEX_CASELESS, 0, NULL);
  date_pattern = g_regex_new (DATE_PATTERN, G_REGEX_CASELESS, 0, NULL);
}

/* Returns more than 99 unless @p has two digits. */
static inline guint
two_digits (const char *p)
{
  guint tens = (guint8) (p[0] - '0'), ones = (guint8) (p[1] - '0');

  return tens <= 9 && ones <= 9 ? tens * 10 + ones : 100;
}

static inline gboolean
is_day (guint year, guint month, guint day)
{
  return year >= 1 && month >= 1 && month <= 12 && day >= 1
         && (day <= 28 || (day <= 31 && g_date_valid_dmy (day, month, year)));
}

static gboolean
is_iso_offset (const char *p, const char *end)
{
  if (p == end || (end - p == 1 && *p == 'Z'))
    return TRUE;
  if (end - p < 3 || (*p != '+' && *p != '-') || two_digits (p + 1) > 15)
    return FALSE;
  return end - p == 3 || (end - p == 6 && p[3] == ':' && two_digits (p + 4) < 60);
}

static gboolean
is_iso_clock (const char *p, const char *end)
{
  if (end - p < 8 || two_digits (p) > 23 || p[2] != ':' || two_digits (p + 3) > 59 || p[5] != ':'
      || two_digits (p + 6) > 59)
    return FALSE;
  p += 8;
  if (p < end && *p == '.')
    p = weir_skip_digits (p + 1, end);
  return p != NULL && is_iso_offset (p, end);
}

gboolean
weir_is_iso_time (WeirType type, WeirSpan text)
{
  const char *p = text.data, *end = p + text.length;
  guint century, year;

  if (type == WEIR_TYPE_TIME)
    return is_iso_clock (p, end);
  if (text.length < DATE_LENGTH || p[4] != '-' || p[7] != '-')
    return FALSE;
  century = two_digits (p);
  year = two_digits (p + 2);
  if (century > 99 || year > 99
      || !is_day (century * 100 + year, two_digits (p + 5), two_digits (p + 8)))
    return FALSE;
  p += DATE_LENGTH;
  return p == end
         || (type != WEIR_TYPE_DATE && (*p == ' ' || *p == 'T') && is_iso_clock (p + 1, end));
}

static const char *
get_group (const GMatchInfo *match, int group, WeirArena *arena)
{
  int start = -1, end = -1;

  g_match_info_fetch_pos (match, group, &start, &end);
  return start >= 0 ? weir_arena_copy (arena, g_match_info_get_string (match) + start, end - start)
                    : "";
}

static guint
to_number (const char *digits)
{
  return (guint) g_ascii_strtoull (digits, NULL, 10);
}

/* Cuts a time of day off the end of @text, and returns it in ISO 8601; or "" if there is none. */
static const char *
take_clock (char *text, WeirArena *arena)
{
  g_autoptr (GMatchInfo) match = NULL;
  const char *fraction, *offset, *clock;
  guint hour;
  int start;
  char half;

  if (strchr (text, ':') == NULL || !g_regex_match (clock_pattern, text, 0, &match))
    return "";
  hour = to_number (get_group (match, 1, arena));
  fraction = get_group (match, 4, arena);
  half = g_ascii_tolower (*get_group (match, 5, arena));
  offset = get_group (match, 7, arena);
  if (half != '\0' && hour > 12)
    return "";
  if (half != '\0')
    hour = hour % 12 + (half == 'p' ? 12 : 0);
  if (strlen (offset) == strlen ("+0100"))
    offset = weir_arena_printf (arena, "%.3s:%s", offset, offset + 3);
  else if (*offset == '\0' && *get_group (match, 6, arena) != '\0')
    offset = "+00:00";

  clock = weir_arena_printf (arena, "%02u:%s:%02u%s%s%s", hour, get_group (match, 2, arena),
                             to_number (get_group (match, 3, arena)), *fraction != '\0' ? "." : "",
                             fraction, offset);
  g_match_info_fetch_pos (match, 0, &start, NULL);
  text[start] = '\0';
  return clock;
}

/* Returns 0 if @word does not start the English name of a month. */
static guint
find_month (const char *word)
{
  static const char *const names[] = { "january",   "february", "march",    "april",
                                       "may",       "june",     "july",     "august",
                                       "september", "october",  "november", "december" };

  for (guint i = 0; i < G_N_ELEMENTS (names); i++)
    if (g_ascii_strncasecmp (word, names[i], strlen (word)) == 0)
      return i + 1;
  return 0;
}

static gboolean
refuse_time (const WeirValue *value, WeirType type, GError **error)
{
  weir_spelling_refuse (value, type == WEIR_TYPE_TIME ? "is not a time of day" : "is not a date",
                        error);
  return weir_hint (error, "If it is one, give its pattern in \"date_format\" on the origin. If it "
                           "stands for no value in a CSV file, name it in \"null_text\".");
}

static const char *
format_day (guint year, guint month, guint day, WeirArena *arena)
{
  return weir_arena_printf (arena, "%04u-%02u-%02u", year, month, day);
}

/* Returns the date in ISO 8601, if @text can be only one. */
static const char *
read_evident_date (const char *text, const WeirValue *value, WeirArena *arena, GError **error)
{
  g_autoptr (GMatchInfo) match = NULL;
  gboolean matches = g_regex_match (date_pattern, text, 0, &match);
  const char *first = matches ? get_group (match, 1, arena) : "";
  const char *second = matches ? get_group (match, 2, arena) : "";
  const char *third = matches ? get_group (match, 3, arena) : "";
  gboolean starts_with_year = strspn (first, G_CSET_DIGITS) == 4;
  gboolean is_named = g_ascii_isalpha (*first) || g_ascii_isalpha (*second);
  guint year = to_number (starts_with_year ? first : third);
  guint day = to_number (starts_with_year ? third : first);
  guint month = g_ascii_isalpha (*second) ? find_month (second) : to_number (second);
  char mark = text[matches ? strcspn (text, "-/. ") : strlen (text)];

  if (g_ascii_isalpha (*first))
    {
      month = find_month (first);
      day = to_number (second);
    }
  if (!starts_with_year && strspn (third, G_CSET_DIGITS) == 2)
    {
      weir_spelling_refuse (value, "has a year of two digits", error);
      weir_hint (error, "Give its pattern in \"date_format\" on the origin, such as \"%s\".",
                 weir_arena_printf (arena, "d%c%s%cyy", mark, is_named ? "MMM" : "M", mark));
      return NULL;
    }
  if (!starts_with_year && !is_named && is_day (year, day, month))
    {
      guint other = day;

      if (day != month && is_day (year, month, day))
        {
          weir_spelling_refuse (value, "may have its day or its month first", error);
          weir_hint (error,
                     "Set \"date_format\" on the origin to \"d%cM%cyyyy\" or \"M%cd%cyyyy\".", mark,
                     mark, mark, mark);
          return NULL;
        }
      day = month;
      month = other;
    }
  if ((starts_with_year || strlen (third) == 4) && is_day (year, month, day))
    return format_day (year, month, day, arena);
  refuse_time (value, WEIR_TYPE_DATE, error);
  return NULL;
}

static gboolean
has_letter (const char *pattern, const char *letters)
{
  for (gboolean is_quoted = FALSE; *pattern != '\0'; pattern++)
    {
      is_quoted ^= *pattern == '\'';
      if (!is_quoted && strchr (letters, *pattern) != NULL)
        return TRUE;
    }
  return FALSE;
}

WeirDateFormat *
weir_date_format_new (const char *text, GError **error)
{
  gboolean has_clock =
      has_letter (text, "Hk") || (has_letter (text, "hK") && has_letter (text, "a"));
  gboolean has_date = has_letter (text, "y") && has_letter (text, "ML") && !has_letter (text, "YD");
  WeirDateFormat format = { .type = !has_date   ? WEIR_TYPE_TIME
                                    : has_clock ? WEIR_TYPE_TIMESTAMP
                                                : WEIR_TYPE_DATE };

  if ((!has_date && has_letter (text, "yYMLdD"))
      || (!has_clock && (!has_date || has_letter (text, "hKms"))))
    {
      weir_fail (error, WEIR_ERROR_INVALID, "\"%s\" spells no whole date or time", text);
      weir_hint (error, "Write as in \"dd/MM/yyyy HH:mm:ss\": M is the month and m the minute, and "
                        "the hour h needs a for AM or PM.");
      return NULL;
    }
  format.pattern = weir_time_pattern_new (text, error);
  return format.pattern != NULL ? g_memdup2 (&format, sizeof format) : NULL;
}

void
weir_date_format_free (WeirDateFormat *format)
{
  weir_time_pattern_free (format->pattern);
  g_free (format);
}

/* Returns @text in ISO 8601, if a format for values like those of @type reads it; else NULL. */
static const char *
read_by_formats (const WeirSpelling *spelling, WeirType type, WeirSpan text, WeirArena *arena)
{
  for (guint i = 0; spelling->date_formats != NULL && i < spelling->date_formats->len; i++)
    {
      const WeirDateFormat *format = spelling->date_formats->pdata[i];
      WeirType spelt = format->type;
      WeirDateTime time;
      WeirValue iso;

      if ((spelt == WEIR_TYPE_TIME) != (type == WEIR_TYPE_TIME)
          || !weir_time_pattern_parse (format->pattern, text, WEIR_TIME_STRICT, &time, NULL)
          || time.year < MIN_YEAR)
        continue;
      if (spelt == WEIR_TYPE_TIMESTAMP && time.has_offset)
        spelt = WEIR_TYPE_ZONED_TIMESTAMP;
      iso = weir_datetime_to_value (&time, spelt, arena);
      return weir_arena_copy (arena, iso.as.text, iso.length);
    }
  return NULL;
}

/* Returns the date in ISO 8601. With formats, no other order of day and month is tried. */
static const char *
read_date (const WeirSpelling *spelling, const char *text, const WeirValue *value, WeirArena *arena,
           GError **error)
{
  const char *date;

  if (spelling->date_formats == NULL)
    return read_evident_date (text, value, arena, error);
  date = read_by_formats (spelling, WEIR_TYPE_DATE, weir_span (text), arena);
  if (date != NULL || weir_is_iso_time (WEIR_TYPE_DATE, weir_span (text)))
    return date != NULL ? date : text;
  weir_spelling_refuse (value, "is not a date in any \"date_format\"", error);
  weir_hint (error, "Correct the value, or add its pattern to \"date_format\" on the origin.");
  return NULL;
}

static gboolean
is_midnight (const char *clock)
{
  return strspn (clock, "0:.") == strcspn (clock, "+-");
}

/* Sets @iso to what a date, a time of day or both spell. */
static gboolean
read_in_parts (const WeirSpelling *spelling, WeirType type, WeirSpan text, const WeirValue *value,
               const char **iso, WeirArena *arena, GError **error)
{
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  char *rest = weir_arena_copy (arena, text.data, MIN (text.length, MAX_TIME_LENGTH));
  const char *clock;

  pthread_once (&once, compile_patterns);
  if (strlen (rest) != text.length)
    return refuse_time (value, type, error);
  clock = take_clock (rest, arena);
  if (type == WEIR_TYPE_TIME)
    {
      *iso = clock;
      return *rest == '\0' || refuse_time (value, type, error);
    }

  *iso = read_date (spelling, rest, value, arena, error);
  if (*iso == NULL || *clock == '\0')
    return *iso != NULL;
  if (type != WEIR_TYPE_DATE)
    *iso = weir_arena_printf (arena, "%s %s", *iso, clock);
  else if (!is_midnight (clock))
    {
      weir_spelling_refuse (value, "would lose its time of day", error);
      return weir_hint (error, "Give it a timestamp type.");
    }
  return TRUE;
}

gboolean
weir_spelling_read_time (const WeirSpelling *spelling, WeirType type, WeirSpan text,
                         WeirValue *value, WeirArena *arena, GError **error)
{
  const char *iso = read_by_formats (spelling, type, text, arena);
  gboolean is_endless = type != WEIR_TYPE_TIME
                        && (weir_span_equal (text, weir_span ("infinity"))
                            || weir_span_equal (text, weir_span ("-infinity")));

  if (iso != NULL)
    text = weir_span (iso);
  if (!is_endless && !weir_is_iso_time (type, text))
    {
      if (!read_in_parts (spelling, type, text, value, &iso, arena, error) || iso == NULL)
        return FALSE;
      text = weir_span (iso);
      if (!weir_is_iso_time (type, text))
        return refuse_time (value, type, error);
    }
  *value = weir_value_text (type, text.data, text.length);
  return TRUE;
}
