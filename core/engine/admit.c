/* Which records a stage sees: `tables`, `when`, `required_fields` and `preconditions`. */
#include "engine-private.h"

static gboolean
takes_table (WeirContext *context, const WeirTable *table)
{
  const GPtrArray *globs = context->config->tables;
  gpointer choice = NULL;

  if (globs == NULL || globs->len == 0)
    return TRUE;
  if (g_hash_table_lookup_extended (context->table_choices, table, NULL, &choice))
    return choice != NULL;

  for (guint i = 0; i < globs->len && choice == NULL; i++)
    if (weir_table_matches (table, globs->pdata[i]))
      choice = globs->pdata[i];
  g_hash_table_insert (context->table_choices, (gpointer) table, choice);
  return choice != NULL;
}

/* A column that the source did not send with this change is not missing from the row. */
static gboolean
has_field (const WeirRecord *record, WeirFieldPath *path)
{
  const char *column = weir_field_path_get_column (path);

  return weir_field_path_get (path, record->row).type != WEIR_TYPE_ABSENT
         || (column != NULL
             && (record->operation == WEIR_OPERATION_DELETE
                 || record->operation == WEIR_OPERATION_UPDATE)
             && weir_table_find_column (record->table, column) != NULL
             && weir_map_lookup (record->row, column) == NULL);
}

static gboolean
passes_guards (const WeirStageConfig *config, const WeirRecord *record, WeirArena *arena,
               GError **error)
{
  for (guint i = 0; i < config->required_fields->len; i++)
    if (!has_field (record, config->required_fields->pdata[i]))
      return weir_fail_record (error, "required_field", "required field \"%s\" is missing",
                               weir_field_path_get_text (config->required_fields->pdata[i]));

  for (guint i = 0; i < config->preconditions->len; i++)
    {
      gboolean holds;

      if (!weir_expression_test (config->preconditions->pdata[i], record, arena, &holds, NULL,
                                 error))
        return FALSE;
      if (!holds)
        return weir_fail_record (error, "precondition", "precondition %s does not hold",
                                 weir_expression_get_text (config->preconditions->pdata[i]));
    }
  return TRUE;
}

WeirAdmission
weir_context_admit (WeirContext *context, const WeirRecord *record, WeirArena *arena,
                    GError **error)
{
  const WeirStageConfig *config = context->config;
  GError *cause = NULL;
  gboolean holds = TRUE;

  if (!takes_table (context, record->table))
    return WEIR_ADMIT_PASS_BY;
  if (config->when != NULL
      && !weir_expression_test (config->when, record, arena, &holds, NULL, &cause))
    return weir_context_refuse (context, record, cause, error);
  if (!holds)
    return WEIR_ADMIT_PASS_BY;
  if (context->has_guards && record->event == WEIR_EVENT_NONE
      && !passes_guards (config, record, arena, &cause))
    return weir_context_refuse (context, record, cause, error);
  return WEIR_ADMIT_TAKE;
}
