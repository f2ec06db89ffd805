#include "route.h"

gboolean
weir_route_misreads (const WeirExpression *condition, const WeirTable *table, const WeirMap *row)
{
  if ((weir_expression_get_reads (condition) & WEIR_READS_PRESENCE) == 0)
    return FALSE;
  if (table->n_columns > 0)
    return weir_row_find_unsent (row, table) != NULL;

  for (gsize i = 0; i < row->count; i++)
    if (row->values[i].type != WEIR_TYPE_ABSENT
        && !weir_table_has_key_column (table, weir_shape_get_names (row->shape)[i].data))
      return FALSE;
  return TRUE;
}

gboolean
weir_route_test (WeirExpression *condition, const WeirRecord *record, WeirArena *arena,
                 gboolean *holds, gboolean *undecided, GError **error)
{
  if ((weir_record_get_operation (record) != WEIR_OPERATION_DELETE
       && weir_record_get_event (record) == WEIR_EVENT_NONE)
      || !weir_route_misreads (condition, weir_record_get_table (record),
                               weir_record_get_row (record)))
    return weir_expression_test (condition, record, arena, holds, undecided, error);

  *holds = *undecided = TRUE;
  return TRUE;
}

WeirRecord *
weir_route_mark (const WeirRecord *record, WeirArena *arena)
{
  WeirRecord *copy = weir_record_copy (arena, record);

  if (weir_record_get_event (record) == WEIR_EVENT_NONE)
    weir_record_set_flags (copy, weir_record_get_flags (record) | WEIR_RECORD_FILTERED);
  return copy;
}

WEIR_PLUGIN_DEFINE (&weir_deduplicator_processor, &weir_filter_processor, &weir_selector_processor,
                    &weir_table_renamer_processor)
