/* The processors that edit fields. Each acts on the row, the old row and the table alike. */
#pragma once

#include <weir/weir.h>

extern const WeirStageDescriptor weir_expression_processor, weir_field_remover_processor;

/* The state of such a processor: what it has made of each table. */
typedef struct
{
  GHashTable *tables;
} WeirFieldEditor;

/* Its error stops the run. */
typedef const WeirTable *(*WeirEditTableFunc) (WeirContext *context, const WeirTable *table,
                                               GError **error);
/* @copy is a copy of the record, still with its first table. Fails with a record error. */
typedef gboolean (*WeirEditRecordFunc) (gconstpointer config, WeirRecord *copy, WeirArena *arena,
                                        GError **error);

gboolean weir_field_editor_open (WeirContext *context, GError **error);
void weir_field_editor_close (WeirContext *context);
gboolean weir_field_editor_process (WeirContext *context, const WeirBatch *batch,
                                    WeirEditTableFunc edit_table, WeirEditRecordFunc edit_record,
                                    GError **error);
