/* The JSON scanner. It checks all of the grammar and UTF-8, keeps numbers as they are written, and
 * copies only strings that have escapes. */
#pragma once

#include <weir/error.h>
#include <weir/value.h>

typedef struct WeirJsonReader WeirJsonReader;

WeirJsonReader *weir_json_reader_new (void);
void weir_json_reader_free (WeirJsonReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirJsonReader, weir_json_reader_free)

/* Like weir_json_parse(), but quicker on texts whose keys it has seen before. The outermost
 * @envelope levels do not count towards WEIR_MAX_DEPTH. */
gboolean weir_json_reader_parse (WeirJsonReader *reader, WeirSpan text, guint envelope,
                                 WeirArena *arena, WeirValue *value, GError **error);

/* The same for a text that must be an object. */
const WeirMap *weir_json_reader_parse_object (WeirJsonReader *reader, WeirSpan text, guint envelope,
                                              WeirArena *arena, GError **error);

gboolean weir_json_is_well_formed (WeirSpan text);

static inline gboolean
weir_json_is_space (char c)
{
  return c == ' ' || c == '\n' || c == '\t' || c == '\r';
}
