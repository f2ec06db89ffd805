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

static int
compare_paths (gconstpointer a, gconstpointer b)
{
  return strverscmp (weir_field_path_get_text (*(WeirFieldPath *const *) b),
                     weir_field_path_get_text (*(WeirFieldPath *const *) a));
}

/* Removing an item moves those after it, so the last goes first, and each only once. */
static void
order_fields (GPtrArray *fields)
{
  g_ptr_array_sort (fields, compare_paths);
  for (guint i = fields->len; i-- > 1;)
    if (compare_paths (&fields->pdata[i - 1], &fields->pdata[i]) == 0)
      g_ptr_array_remove_index (fields, i);
}

static void
remover_check (WeirContext *context)
{
  const RemoverConfig *config = weir_context_get_config (context);
  g_autoptr (GError) error = NULL;

  order_fields (config->fields);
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

/* Not every table need have the field, but a slip of the pen must not let a column through. */
static gboolean
check_spelling (WeirContext *context, const WeirTable *table, GError **error)
{
  const RemoverConfig *config = weir_context_get_config (context);
  g_autoptr (GPtrArray) others = g_ptr_array_new ();
  g_autofree char *name = weir_table_describe (table);

  for (guint i = 0; i < table->n_columns; i++)
    if (!names_column (config, table->columns[i].name))
      g_ptr_array_add (others, (gpointer) table->columns[i].name);

  for (guint i = 0; i < config->fields->len; i++)
    {
      const char *field = weir_field_path_get_column (config->fields->pdata[i]);
      const char *meant =
          weir_table_find_column (table, field) == NULL ? weir_suggest (field, others) : NULL;

      if (meant != NULL && g_ascii_strcasecmp (meant, field) == 0)
        {
          weir_fail (error, WEIR_ERROR_INVALID,
                     "table \"%s\" has no column \"%s\", but it has \"%s\"", name, field, meant);
          return weir_hint (error, "Case matters in \"fields\". If that column is not meant, leave "
                                   "the table out with \"tables\".");
        }
      if (meant != NULL)
        weir_context_log (context, WEIR_LOG_WARNING,
                          "table \"%s\" has no column \"%s\"; did you mean \"%s\"?", name, field,
                          meant);
    }
  return TRUE;
}

/* A column that is removed only for some values stays in the table. */
static const WeirTable *
edit_table (WeirContext *context, const WeirTable *table, GError **error)
{
  const RemoverConfig *config = weir_context_get_config (context);
  const WeirTable *edited = table;

  if (!check_spelling (context, table, error))
    return NULL;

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
remove_field (const RemoverConfig *config, WeirFieldPath *field, const WeirMap *row,
              WeirArena *arena)
{
  return config->action == ACTION_REMOVE
                 || should_remove (config, weir_field_path_get (field, row), arena)
             ? weir_field_path_remove (field, arena, row)
             : row;
}

/* A JSON column is text, which is parsed for a path into it and written anew only if it changes. */
static const WeirMap *
remove_in_json (const RemoverConfig *config, WeirFieldPath *field, const WeirMap *row, gsize column,
                WeirArena *arena, GError **error)
{
  WeirMap *opened = weir_map_copy (arena, row);
  const WeirMap *edited;
  WeirSpan text;

  if (!weir_json_parse (weir_value_get_text (&row->values[column], arena), arena,
                        &opened->values[column], error))
    return NULL;
  edited = remove_field (config, field, opened, arena);
  if (edited == opened)
    return row;
  text = weir_value_get_text (&edited->values[column], arena);
  opened->values[column] = weir_value_text (WEIR_TYPE_JSON, text.data, text.length);
  return opened;
}

static const WeirMap *
edit_row (const RemoverConfig *config, const WeirMap *row, WeirArena *arena, GError **error)
{
  if (config->action == ACTION_KEEP)
    return keep_only (config, row, arena);

  for (guint i = 0; row != NULL && i < config->fields->len; i++)
    {
      WeirFieldPath *field = config->fields->pdata[i];
      const WeirValue *column = weir_field_path_get_depth (field) > 1
                                    ? weir_map_lookup (row, weir_field_path_get_column (field))
                                    : NULL;

      row = column != NULL && column->type == WEIR_TYPE_JSON
                ? remove_in_json (config, field, row, (gsize) (column - row->values), arena, error)
                : remove_field (config, field, row, arena);
    }
  return row;
}

static gboolean
edit_record (gconstpointer config, WeirRecord *record, WeirArena *arena, GError **error)
{
  const WeirMap *row = edit_row (config, weir_record_get_row (record), arena, error);
  const WeirMap *old = weir_record_get_old (record);

  if (row == NULL || (old != NULL && (old = edit_row (config, old, arena, error)) == NULL))
    return FALSE;
  weir_record_set_row (record, row);
  weir_record_set_old (record, old);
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
