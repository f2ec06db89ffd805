#pragma once

#include <weir/weir.h>

extern const WeirStageDescriptor weir_sql_lookup_processor, weir_sql_tee_processor;

/* The fields in which a processor puts a database's values. */
typedef struct
{
  GPtrArray *paths;   /* WeirFieldPath */
  GHashTable *tables; /* Each WeirTable with those fields, by the one without. */
} WeirSqlFields;

void weir_sql_fields_init (WeirSqlFields *fields);
void weir_sql_fields_clear (WeirSqlFields *fields);
/* Reports each path of @entries, the value of @option, that does not start with a name. */
gboolean weir_sql_fields_check (WeirContext *context, const GPtrArray *entries, const char *option);

/* @values has one for each path, and an absent one removes its field; NULL removes all. Returns
 * NULL with a record error. */
const WeirMap *weir_sql_fields_set (const WeirSqlFields *fields, const WeirMap *row,
                                    const WeirValue *values, WeirArena *arena, GError **error);
/* @types counts only the first time for each @table. */
const WeirTable *weir_sql_fields_describe (WeirSqlFields *fields, const WeirTable *table,
                                           const WeirType *types);
