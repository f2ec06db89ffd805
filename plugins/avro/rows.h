/* Datums as rows, and schemas as tables. */
#pragma once

#include "schema.h"

const WeirMap *weir_avro_make_row (WeirValue datum, WeirArena *arena);

/* @base with what it lacks: as its columns @value's fields and then @key's, and as its key the
 * fields of @key_names. Any of these may be NULL. This is slow. */
const WeirTable *weir_avro_describe_table (const WeirTable *base, const WeirAvroType *value,
                                           const WeirAvroType *key, const WeirMap *key_names);
