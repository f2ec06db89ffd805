/* The processors that decide where records go, and whether they go on. */
#pragma once

#include <weir/weir.h>

extern const WeirStageDescriptor weir_deduplicator_processor, weir_filter_processor,
    weir_selector_processor, weir_table_renamer_processor;

/* Whether @condition may be misled by a @row that has only some of the fields of the real one. */
gboolean weir_route_misreads (const WeirExpression *condition, const WeirTable *table,
                              const WeirMap *row);

/* weir_expression_test(), but a delete or an event is also @undecided where it may be misread. */
gboolean weir_route_test (WeirExpression *condition, const WeirRecord *record, WeirArena *arena,
                          gboolean *holds, gboolean *undecided, GError **error);

/* A copy with WEIR_RECORD_FILTERED, unless it is an event. */
WeirRecord *weir_route_mark (const WeirRecord *record, WeirArena *arena);
