#include "fields.h"

typedef enum
{
  ACTION_REMOVE,
  ACTION_KEEP,
  ACTION_REMOVE_NULL,
  ACTION_REMOVE_EMPTY,
  ACTION_REMOVE_NULL_EMPTY,
  ACTION_REMOVE_CONSTANT
} Action;

typedef struct
{
  GPtrArray *fields;
  Action action;
  char *constant;
} RemoverConfig;

static const WeirOption remover_options[] = {
  { .name = "fields",
    .type = WEIR_OPTION_FIELD,
    .flags = WEIR_OPTION_REQUIRED | WEIR_OPTION_LIST,
    .offset = G_STRUCT_OFFSET (RemoverConfig, fields),
    .summary = "Field paths, such as `/ssn` or `/address/street`. One that a record lacks is "
               "passed over." },
  { .name = "action",
    .type = WEIR_OPTION_CHOICE,
    .default_value = "remove",
    .offset = G_STRUCT_OFFSET (RemoverConfig, action),
    .choices = (const char *const[]){ "remove", "keep", "remove_null", "remove_empty",
                                      "remove_null_empty", "remove_constant", NULL },
    .summary = "Removes the fields; keeps only these top-level fields; or removes each that is "
               "null, an empty string, either, or `constant`." },
  { .name = "constant",
    .type = WEIR_OPTION_STRING,
    .offset = G_STRUCT_OFFSET (RemoverConfig, constant),
    .summary = "The text that `remove_constant` looks for." },
  { 0 },
};

static void
remover_check (WeirContext *context)
{
  const RemoverConfig *config = weir_context_get_config (context);
  g_autoptr (GError) error = NULL;

  if ((config->action == ACTION_REMOVE_CONSTANT) != (config->constant != NULL))
    {
      weir_fail (&error, WEIR_ERROR_INVALID,
                 "\"action: remove_constant\" and \"constant\" go together");
      weir_context_report (context, "action", error);
    }
  for (guint i = 0; error == NULL && i < config->fields->len; i++)
    {
      const WeirFieldPath *field = config->fields->pdata[i];

      if (weir_field_path_get_column (field) != NULL
          && (config->action != ACTION_KEEP || weir_field_path_get_depth (field) == 1))
        continue;
      weir_fail (&error, WEIR_ERROR_INVALID, "cannot %s \"%s\"",
                 config->action == ACTION_KEEP ? "keep" : "remove",
                 weir_field_path_get_text (field));
      weir_hint (&error, "Name a field, as in /name. To keep part of a nested one, keep it whole "
                         "and remove the rest in a second field_remover.");
      weir_context_report (context, "fields", error);
    }
}

static gboolean
names_column (const RemoverConfig *config, const char *name)
{
  for (guint i = 0; i < config->fields->len; i++)
    if (weir_field_path_get_depth (config->fields->pdata[i]) == 1
        && strcmp (weir_field_path_get_column (config->fields->pdata[i]), name) == 0)
      return TRUE;
  return FALSE;
}

/* A column that is removed only for some values stays in the table. */
static const WeirTable *
edit_table (gconstpointer data, const WeirTable *table)
{
  const RemoverConfig *config = data;
  const WeirTable *edited = table;

  for (guint i = 0; config->action <= ACTION_KEEP && i < table->n_columns + table->n_key; i++)
    {
      const char *name =
          i < table->n_columns ? table->columns[i].name : table->key[i - table->n_columns];

      if (names_column (config, name) == (config->action == ACTION_REMOVE))
        edited = weir_table_without_column (edited, name);
    }
  return edited;
}

static gboolean
should_remove (const RemoverConfig *config, WeirValue value, WeirArena *arena)
{
  gboolean is_empty = value.type == WEIR_TYPE_STRING && value.length == 0;

  switch (config->action)
    {
    case ACTION_REMOVE_NULL:
      return value.type == WEIR_TYPE_NULL;
    case ACTION_REMOVE_EMPTY:
      return is_empty;
    case ACTION_REMOVE_NULL_EMPTY:
      return value.type == WEIR_TYPE_NULL || is_empty;
    default:
      return value.type > WEIR_TYPE_NULL
             && weir_span_compare (weir_value_get_text (&value, arena),
                                   (WeirSpan){ config->constant, strlen (config->constant) })
                    == 0;
    }
}

static const WeirMap *
keep_only (const RemoverConfig *config, const WeirMap *row, WeirArena *arena)
{
  const WeirSpan *names = weir_shape_get_names (row->shape);
  WeirMap *kept = weir_map_new (arena, row->shape);

  for (gsize i = 0; i < row->count; i++)
    if (names_column (config, names[i].data))
      kept->values[i] = row->values[i];
  return kept;
}

static const WeirMap *
edit_row (const RemoverConfig *config, const WeirMap *row, WeirArena *arena)
{
  if (row == NULL)
    return NULL;
  if (config->action == ACTION_KEEP)
    return keep_only (config, row, arena);

  for (guint i = 0; i < config->fields->len; i++)
    {
      WeirFieldPath *field = config->fields->pdata[i];

      if (config->action == ACTION_REMOVE
          || should_remove (config, weir_field_path_get (field, row), arena))
        row = weir_field_path_remove (field, arena, row);
    }
  return row;
}

static gboolean
edit_record (gconstpointer config, WeirRecord *record, WeirArena *arena, GError **error)
{
  weir_record_set_row (record, edit_row (config, weir_record_get_row (record), arena));
  weir_record_set_old (record, edit_row (config, weir_record_get_old (record), arena));
  return TRUE;
}

static gboolean
remover_process (WeirContext *context, const WeirBatch *batch, GError **error)
{
  return weir_field_editor_process (context, batch, edit_table, edit_record, error);
}

const WeirStageDescriptor weir_field_remover_processor = {
  WEIR_DESCRIPTOR (WeirStageDescriptor, WEIR_KIND_PROCESSOR, "field_remover"),
  .summary = "Removes fields from the row, the old row and the table.\n\nRemoving a column of the "
             "key leaves the table with no key.",
  .options = remover_options,
  .config_size = sizeof (RemoverConfig),
  .state_size = sizeof (WeirFieldEditor),
  .check = remover_check,
  .open = weir_field_editor_open,
  .close = weir_field_editor_close,
  .process = remover_process,
};
