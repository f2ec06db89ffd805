/* Values and rows as bytes that are equal just if their contents are.
 *
 * A value is JSON with sorted members and plain numbers, then a NUL, then its tags: a type and a
 * subtype for each thing in it that JSON has no type for. A row is its fields in the order of their
 * names, each a counted name and a counted value. */
#pragma once

#include <weir/value.h>

/* @arena is for scratch. */
void weir_canonical_append (GString *out, const WeirValue *value, WeirArena *arena);
WeirSpan weir_canonical_get_json (WeirSpan value);
/* Of the value as a whole. */
const char *weir_canonical_get_type_name (WeirSpan value);

/* Returns: (transfer full): the places of a map's fields, in the order of their names. */
guint *weir_canonical_order_fields (const WeirMap *map);

typedef struct
{
  WeirSpan name, value;
} WeirCanonicalField;

void weir_canonical_append_field (GString *row, WeirCanonicalField field);

/* Walks through two rows, a name at a time. Start with the first two members. */
typedef struct
{
  WeirSpan left, right;
  WeirSpan name, left_value, right_value; /* A value has no data in a row that lacks the name. */
} WeirCanonicalPair;

gboolean weir_canonical_pair_next (WeirCanonicalPair *pair);
