/* Makes a schema from a table's columns and, where those do not tell, from a row's values. */
#pragma once

#include <weir/weir.h>

typedef struct WeirAvroDraft WeirAvroDraft;

/* For @table's rows or, with @is_key, its keys. */
WeirAvroDraft *weir_avro_draft_new (const WeirTable *table, gboolean is_key);
void weir_avro_draft_free (WeirAvroDraft *draft);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirAvroDraft, weir_avro_draft_free)

/* Adds @row's fields, and returns the schema. Types that an earlier call gave stay as they are, so
 * that each schema can read the data of those before. Returns: (transfer full) */
char *weir_avro_draft_extend (WeirAvroDraft *draft, const WeirMap *row);
