/* Fields as documents hold them. */
#pragma once

#include <weir/weir.h>

static inline WeirValue
weir_empty_map (void)
{
  return weir_value_map (weir_map_empty ());
}

/* A copy in JSON's types, which is what a store would give back. Numbers keep their digits, times
 * are ISO 8601, bytes base64, and a JSON text is a string. */
WeirValue weir_to_document_value (const WeirValue *value, WeirArena *arena);

/* The field called @name, whatever its case; or NULL. Sets @name to the row's own spelling. */
const WeirValue *weir_find_field (const WeirMap *row, const char **name);

/* The same as weir_to_document_value() for a column of @table. An array becomes a list, whose items
 * are strings unless it @is_typed. */
WeirValue weir_read_column (const WeirTable *table, const char *name, const WeirValue *value,
                            gboolean is_typed, WeirArena *arena);

/* The values that find a document or an item. */
typedef struct
{
  WeirValue *parts; /* As documents hold them. */
  guint count;
} WeirKey;

/* With slashes between the parts, and a NUL after it. Equal numbers are spelt alike. */
WeirSpan weir_key_spell (WeirKey key, WeirArena *arena);
gboolean weir_key_is_null (WeirKey key);
gboolean weir_key_equal (WeirKey a, WeirKey b, gboolean ignores_case, WeirArena *arena);

/* In lower case, with a NUL after it. */
WeirSpan weir_fold_case (WeirSpan text, WeirArena *arena);
