/* One value into another type, with nothing lost that the settings do not give up. */
#pragma once

#include <weir/weir.h>

typedef struct
{
  gint64 scale; /* Or WEIR_SCALE_KEEP. */
  WeirRounding rounding;
  gint64 ticks; /* Of a time as a number, in a second. */
  GTimeZone *zone;
  const WeirSpelling *spelling; /* For text that is read. */
  const WeirRecord *record;     /* In hand, if @spelling is its file's. */
  WeirTimePattern *pattern;     /* This and the next: for text that is written. */
  gboolean writes_comma;
} WeirConversion;

/* Null stays null. Fails with a record error. */
gboolean weir_convert (const WeirConversion *how, WeirType type, WeirValue *value, WeirArena *arena,
                       GError **error);
