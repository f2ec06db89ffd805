#include "processors.h"

void
weir_sql_fields_init (WeirSqlFields *fields)
{
  *fields = (WeirSqlFields){ g_ptr_array_new_with_free_func ((GDestroyNotify) weir_field_path_free),
                             g_hash_table_new (NULL, NULL) };
}

void
weir_sql_fields_clear (WeirSqlFields *fields)
{
  g_clear_pointer (&fields->paths, g_ptr_array_unref);
  g_clear_pointer (&fields->tables, g_hash_table_unref);
}

gboolean
weir_sql_fields_check (WeirContext *context, const GPtrArray *entries, const char *option)
{
  gboolean are_sound = TRUE;

  for (guint i = 0; i < entries->len; i++)
    {
      g_autoptr (GError) problem = NULL;
      g_autoptr (WeirFieldPath) path = weir_field_path_parse_name (
          ((const WeirOptionEntry *) entries->pdata[i])->value, &problem);

      if (path == NULL)
        weir_context_report (context, option, problem);
      are_sound &= path != NULL;
    }
  return are_sound;
}

const WeirMap *
weir_sql_fields_set (const WeirSqlFields *fields, const WeirMap *row, const WeirValue *values,
                     WeirArena *arena, GError **error)
{
  for (guint i = 0; row != NULL && i < fields->paths->len; i++)
    row = values != NULL && values[i].type != WEIR_TYPE_ABSENT
              ? weir_field_path_set (fields->paths->pdata[i], arena, row, values[i], error)
              : weir_field_path_remove (fields->paths->pdata[i], arena, row);
  return row;
}

const WeirTable *
weir_sql_fields_describe (WeirSqlFields *fields, const WeirTable *table, const WeirType *types)
{
  const WeirTable *described = g_hash_table_lookup (fields->tables, table);

  if (described != NULL)
    return described;

  /* A table with no columns says nothing of its rows, and one column would claim to. */
  described = table;
  for (guint i = 0; table->n_columns > 0 && i < fields->paths->len; i++)
    if (weir_field_path_get_depth (fields->paths->pdata[i]) == 1)
      described = weir_table_with_column (
          described, &(WeirColumn){ weir_field_path_get_column (fields->paths->pdata[i]), types[i],
                                    WEIR_COLUMN_DERIVED });
  g_hash_table_insert (fields->tables, (gpointer) table, (gpointer) described);
  return described;
}
