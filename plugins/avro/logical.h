/* Logical types, to and from the numbers and bytes that stand for them. A function that fails
 * returns what is wrong with the value, as the end of a sentence about it; else NULL. */
#pragma once

#include "schema.h"

/* @value is the integer, bytes or string of @type's kind. If that fails, it stays as it is. */
const char *weir_avro_logical_read (const WeirAvroType *type, WeirValue *value, WeirArena *arena);

/* With @may_cut, digits that are finer than the type's unit are dropped. */
const char *weir_avro_time_to_count (const WeirAvroType *type, const WeirValue *value,
                                     gboolean may_cut, gint64 *count);
const char *weir_avro_decimal_to_bytes (const WeirAvroType *type, const WeirValue *value,
                                        WeirArena *arena, WeirSpan *bytes);
const char *weir_avro_uuid_to_bytes (WeirSpan text, WeirArena *arena, WeirSpan *bytes);
