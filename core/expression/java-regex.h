/* Java's regular expressions, on GRegex. */
#pragma once

#include <weir/value.h>

/* With @whole, it matches only all of a text. Fails with a record error. */
GRegex *weir_java_regex_new (const char *pattern, gboolean whole, GError **error);

/* Sets @match to the first match at or after byte @from, or to NULL if there is none. A search
 * that backtracks without end is a record error. */
gboolean weir_java_regex_find (const GRegex *regex, WeirSpan text, gsize from, GMatchInfo **match,
                               GError **error);
