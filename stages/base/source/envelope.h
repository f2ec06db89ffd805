/* For origins that wrap each row as StreamSets does: `record_layout: streamsets`. */
#pragma once

#include <weir/weir.h>

/* What the records of one table share, for as long as an arena lasts. */
typedef struct
{
  const WeirTable *source;
  const WeirTable *table; /* With no columns, since the fields are not those. */
  const char *key_specification;
} WeirEnvelope;

/* Does nothing if @envelope is that of @source already. */
void weir_envelope_prepare (WeirEnvelope *envelope, const WeirTable *source, WeirArena *arena);

/* Gives @record the fields of @root in place of its rows, and the jdbc.primaryKey attributes. */
void weir_envelope_wrap (const WeirEnvelope *envelope, WeirRecord *record, const WeirMap *root,
                         WeirArena *arena);

/* @words has the names, with spaces between them. */
const WeirShape *weir_envelope_get_shape (const char *words);
int weir_envelope_get_jdbc_type (const WeirColumn *column);
const char *weir_envelope_get_type_name (const WeirColumn *column);
