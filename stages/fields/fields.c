#include "fields.h"

gboolean
weir_field_editor_open (WeirContext *context, GError **error)
{
  WeirFieldEditor *editor = weir_context_get_state (context);

  editor->tables = g_hash_table_new (NULL, NULL);
  return TRUE;
}

void
weir_field_editor_close (WeirContext *context)
{
  WeirFieldEditor *editor = weir_context_get_state (context);

  g_clear_pointer (&editor->tables, g_hash_table_unref);
}

gboolean
weir_field_editor_process (WeirContext *context, const WeirBatch *batch,
                           WeirEditTableFunc edit_table, WeirEditRecordFunc edit_record,
                           GError **error)
{
  WeirFieldEditor *editor = weir_context_get_state (context);
  gconstpointer config = weir_context_get_config (context);
  const WeirRecord *const *records = weir_batch_get_records (batch);
  WeirArena *arena = weir_batch_get_arena (batch);
  const WeirTable *from = NULL, *to = NULL;

  for (guint i = 0, count = weir_batch_get_count (batch); i < count; i++)
    {
      WeirRecord *copy = weir_record_copy (arena, records[i]);
      g_autoptr (GError) cause = NULL;

      if (weir_record_get_table (copy) != from)
        {
          from = weir_record_get_table (copy);
          to = g_hash_table_lookup (editor->tables, from);
          if (to == NULL)
            {
              to = edit_table (context, from, error);
              if (to == NULL)
                return FALSE;
              g_hash_table_insert (editor->tables, (gpointer) from, (gpointer) to);
            }
        }

      if (edit_record (config, copy, arena, &cause))
        {
          weir_record_set_table (copy, to);
          weir_context_emit (context, WEIR_DEFAULT_LANE, copy);
        }
      else if (!weir_context_reject (context, records[i], cause, error))
        return FALSE;
    }
  return TRUE;
}

WEIR_PLUGIN_DEFINE (&weir_expression_processor, &weir_field_remover_processor)
