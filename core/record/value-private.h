#pragma once

#include <weir/value.h>

/* Room for any native integer or double as text. */
#define WEIR_NUMBER_TEXT_SIZE 32

/* The text of a value that is null, a boolean, a number or text already. */
WeirSpan weir_value_get_scalar_text (const WeirValue *value, char buffer[WEIR_NUMBER_TEXT_SIZE]);

/* An optional sign, digits with perhaps a point, perhaps an exponent; and nothing else. */
gboolean weir_text_is_number (WeirSpan text);

/* Writes 2 * @bytes.length digits. */
void weir_hex_encode (WeirSpan bytes, char *hex);
/* Writes @hex.length / 2 bytes. */
gboolean weir_hex_decode (WeirSpan hex, char *bytes);

/* The bytes of its text, counting eight for each other value. */
gsize weir_value_measure (const WeirValue *value);

static inline WeirSpan
weir_value_span (const WeirValue *value)
{
  return (WeirSpan){ value->as.text, value->length };
}

/* Microseconds since 1970 as ISO 8601 in UTC, and back. A text with no zone is in UTC. */
const char *weir_time_format (gint64 time, WeirArena *arena);
gboolean weir_time_parse (const char *text, gint64 *time);
