#include "fields.h"

typedef struct
{
  GPtrArray *fields, *attributes, *add_key;
} ExpressionConfig;

static const WeirOption expression_options[] = {
  { .name = "fields",
    .type = WEIR_OPTION_EXPRESSION,
    .flags = WEIR_OPTION_MAP | WEIR_OPTION_FIELD_KEYS,
    .offset = G_STRUCT_OFFSET (ExpressionConfig, fields),
    .summary = "Field paths and their values, set in order. Each expression sees the results of "
               "those before it." },
  { .name = "attributes",
    .type = WEIR_OPTION_EXPRESSION,
    .flags = WEIR_OPTION_MAP,
    .offset = G_STRUCT_OFFSET (ExpressionConfig, attributes),
    .summary = "Attributes and their values, set after the fields. Setting `sdc.operation.type` "
               "changes the operation." },
  { .name = "add_key",
    .type = WEIR_OPTION_STRING,
    .flags = WEIR_OPTION_LIST,
    .offset = G_STRUCT_OFFSET (ExpressionConfig, add_key),
    .summary = "Names of fields to add to the record's key." },
  { 0 },
};

static const WeirTable *
edit_table (WeirContext *context, const WeirTable *table, GError **error)
{
  const ExpressionConfig *config = weir_context_get_config (context);

  /* A table with no columns says nothing of its rows, and one column would claim to. */
  for (guint i = 0; table->n_columns > 0 && i < config->fields->len; i++)
    {
      const WeirFieldPath *path = ((const WeirOptionEntry *) config->fields->pdata[i])->field;
      WeirTable bare = *table;

      bare.n_columns = 0;
      if (weir_field_path_get_depth (path) == 0)
        table = weir_table_intern (&bare);
      else if (weir_field_path_get_depth (path) == 1 && weir_field_path_get_column (path) != NULL)
        table =
            weir_table_with_column (table, &(WeirColumn){ .name = weir_field_path_get_column (path),
                                                          .flags = WEIR_COLUMN_DERIVED });
    }
  for (guint i = 0; i < config->add_key->len; i++)
    table = weir_table_with_key_column (table, config->add_key->pdata[i]);
  return table;
}

/* Leaves out a field that cannot be worked out. To later expressions it is then a column that was
 * not sent, rather than null. */
static void
leave_unset (WeirRecord *record, WeirFieldPath *path, WeirArena *arena)
{
  const char *column = weir_field_path_get_column (path);
  const WeirTable *table = weir_record_get_table (record);

  if (column == NULL)
    return;
  weir_record_set_row (record, weir_field_path_remove (path, arena, weir_record_get_row (record)));
  if (weir_table_find_column (table, column) == NULL)
    weir_record_set_table (record, weir_table_with_column (table, &(WeirColumn){ .name = column }));
}

typedef enum
{
  ROW_WRITTEN,
  ROW_DELETED,
  ROW_OLD
} RowKind;

/* A delete's row and an old row are often only the key, so they get the fields that can be worked
 * out from what they have. */
static gboolean
set_fields (const ExpressionConfig *config, WeirRecord *record, RowKind kind, WeirArena *arena,
            GError **error)
{
  for (guint i = 0; i < config->fields->len; i++)
    {
      const WeirOptionEntry *field = config->fields->pdata[i];
      const WeirMap *row = NULL;
      g_autoptr (GError) cause = NULL;
      WeirValue value;

      /* That tells the expression that `row` is an old row. */
      if (kind == ROW_OLD)
        weir_record_set_old (record, weir_record_get_row (record));
      if (weir_expression_evaluate (field->value, record, arena, &value, &cause))
        row =
            weir_field_path_set (field->field, arena, weir_record_get_row (record), value, &cause);

      if (row != NULL)
        weir_record_set_row (record, row);
      else if (kind != ROW_WRITTEN)
        leave_unset (record, field->field, arena);
      else
        {
          g_propagate_prefixed_error (error, g_steal_pointer (&cause),
                                      "cannot set \"%s\": ", field->key);
          return FALSE;
        }
    }
  return TRUE;
}

static gboolean
set_attributes (const ExpressionConfig *config, WeirRecord *record, gboolean is_partial,
                WeirArena *arena, GError **error)
{
  for (guint i = 0; i < config->attributes->len; i++)
    {
      const WeirOptionEntry *attribute = config->attributes->pdata[i];
      g_autoptr (GError) cause = NULL;
      const char *value = weir_expression_evaluate_text (attribute->value, record, arena, &cause);

      if (value != NULL)
        weir_record_set_attribute (record, arena, attribute->key, value);
      else if (!is_partial || !weir_error_has_code (cause, WEIR_CODE_UNSENT_COLUMN))
        {
          g_propagate_prefixed_error (error, g_steal_pointer (&cause),
                                      "cannot set attribute \"%s\": ", attribute->key);
          return FALSE;
        }
    }
  return TRUE;
}

static gboolean
edit_record (gconstpointer data, WeirRecord *record, WeirArena *arena, GError **error)
{
  const ExpressionConfig *config = data;
  gboolean is_event = weir_record_get_event (record) != WEIR_EVENT_NONE;
  gboolean is_delete = weir_record_get_operation (record) == WEIR_OPERATION_DELETE;
  WeirRecord *before =
      weir_record_get_old (record) != NULL ? weir_record_copy (arena, record) : NULL;

  if (!is_event
      && !set_fields (config, record, is_delete ? ROW_DELETED : ROW_WRITTEN, arena, error))
    return FALSE;
  if (!set_attributes (config, record, is_delete || is_event, arena, error))
    return FALSE;
  if (is_event)
    weir_record_set_operation (record, WEIR_OPERATION_UNSUPPORTED);

  if (before != NULL)
    {
      weir_record_set_row (before, weir_record_get_old (before));
      set_fields (config, before, ROW_OLD, arena, NULL);
      weir_record_set_old (record, weir_record_get_row (before));
    }
  return TRUE;
}

static gboolean
expression_process (WeirContext *context, const WeirBatch *batch, GError **error)
{
  return weir_field_editor_process (context, batch, edit_table, edit_record, error);
}

const WeirStageDescriptor weir_expression_processor = {
  WEIR_DESCRIPTOR (WeirStageDescriptor, WEIR_KIND_PROCESSOR, "expression"),
  .head.aliases = (const char *const[]){ "expression_evaluator", NULL },
  .summary = "Sets fields and attributes from expressions.\n\nEach field is set in the old row "
             "too, from the old row's values. A delete or an old row goes without a field that "
             "cannot be worked out from what the source sent.",
  .options = expression_options,
  .config_size = sizeof (ExpressionConfig),
  .state_size = sizeof (WeirFieldEditor),
  .open = weir_field_editor_open,
  .close = weir_field_editor_close,
  .process = expression_process,
};
