/* Holds the mappings against the tables that a database origin has declared. */
#include "mapping.h"

typedef struct
{
  WeirContext *context;
  const WeirMapping *mapping;
  const WeirTable *table;
} Source;

static void
check_column (const Source *source, const char *option, const char *column, gboolean finds_place)
{
  const WeirMapping *mapping = source->mapping;
  const char *remedy =
      finds_place && (!mapping->ignores_deletes || mapping->delete_patch != NULL)
          ? weir_context_find_delete_remedy (source->context, source->table, column)
          : NULL;
  g_autofree char *name = weir_table_describe (source->table);
  GError *error = NULL;

  if (weir_context_find_column (source->context, source->table, column, &error) && remedy != NULL)
    {
      weir_fail (&error, WEIR_ERROR_INVALID,
                 "a delete from table \"%s\" lacks column \"%s\", so its place in %s could not be "
                 "found",
                 name, column, mapping->name);
      weir_hint (&error, "%s", remedy);
    }
  if (error != NULL)
    weir_mapping_report (source->context, mapping, option, &error);
}

static void
check_list (const Source *source, const char *option, const GPtrArray *columns,
            gboolean finds_place)
{
  for (guint i = 0; i < columns->len; i++)
    check_column (source, option, columns->pdata[i], finds_place);
}

static void
check_columns (const Source *source)
{
  const WeirMappingConfig *config = source->mapping->config;

  check_list (source, "key", config->key, TRUE);
  for (guint i = 0; i < source->mapping->joins->len; i++)
    check_list (source, "join", source->mapping->joins->pdata[i], TRUE);
  for (guint i = 0; i < config->linked->len; i++)
    check_list (source, "linked", ((const WeirLinkConfig *) config->linked->pdata[i])->join, FALSE);
  for (guint i = 0; i < config->columns->len; i++)
    {
      const WeirOptionEntry *entry = config->columns->pdata[i];
      g_autofree char *option = g_strconcat ("columns.", entry->key, NULL);

      check_column (source, option, ((const WeirColumnConfig *) entry->value)->column, FALSE);
    }
}

void
weir_mappings_check_tables (WeirContext *context, const GPtrArray *tables)
{
  g_autoptr (GPtrArray) mappings = weir_mappings_new (context);

  for (guint i = 0; mappings != NULL && i < mappings->len; i++)
    {
      const WeirMapping *mapping = mappings->pdata[i];
      const char *glob = mapping->config->source_table;
      GError *error = NULL;

      if (strpbrk (glob, "*?") == NULL && !weir_context_find_table (context, tables, glob, &error))
        weir_mapping_report (context, mapping, "source_table", &error);
      for (guint j = 0; j < tables->len; j++)
        if (weir_table_matches (tables->pdata[j], glob))
          check_columns (&(Source){ context, mapping, tables->pdata[j] });
    }
}
