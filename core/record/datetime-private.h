#pragma once

#include <weir/datetime.h>
#include <weir/error.h>

#define WEIR_SECONDS_PER_DAY G_GINT64_CONSTANT (86400)

static inline gint64
weir_floor_divide (gint64 a, gint64 b)
{
  return a / b - (a % b < 0);
}

/* Days since 1970. A month or day out of range rolls over. */
gint64 weir_days_from_date (gint64 year, gint64 month, gint64 day);

/* 0 is Sunday. */
static inline int
weir_weekday (gint64 days)
{
  return (int) ((days % 7 + 11) % 7);
}

/* The Sunday that starts the week of that day. */
static inline gint64
weir_week_start (gint64 days)
{
  return days - weir_weekday (days);
}

/* Reads Z, or +H, +HH, +HHMM, +HH:MM or +HH:MM:SS. Returns NULL, or the text that follows. */
const char *weir_offset_parse (const char *text, int *offset);

/* Whether that is a well-known abbreviation, such as CEST. */
gboolean weir_offset_from_abbreviation (WeirSpan name, int *offset);

/* A run of one pattern letter; or, with no letter, one byte of literal text. */
typedef struct
{
  char letter, literal;
  guint count;
} WeirTimeField;

struct WeirTimePattern
{
  char *text;
  WeirTimeField fields[]; /* Ends with a count of 0. */
};

/* The number that a letter stands for. Names and zones are numbers too. */
int weir_time_field_get (char letter, const WeirDateTime *time);
/* The names that a field shows in place of its numbers, of which *@first is the lowest; or NULL. */
const char *const *weir_time_field_get_names (const WeirTimeField *field, int *first);
