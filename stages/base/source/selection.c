#include "selection.h"

const WeirOption weir_selection_options[] = {
  { .name = "tables",
    .type = WEIR_OPTION_STRING,
    .flags = WEIR_OPTION_LIST | WEIR_OPTION_NOT_EMPTY,
    .offset = G_STRUCT_OFFSET (WeirSelection, tables),
    .summary = "Globs on `[schema.]table`. The default is every table of the database, outside the "
               "system schemas." },
  { .name = "exclude_tables",
    .type = WEIR_OPTION_STRING,
    .flags = WEIR_OPTION_LIST,
    .offset = G_STRUCT_OFFSET (WeirSelection, exclude_tables),
    .summary = "Globs for tables to leave out." },
  { 0 },
};

static gboolean
matches_any (const WeirTable *table, const GPtrArray *globs, gboolean needs_dot)
{
  for (guint i = 0; i < globs->len; i++)
    if ((!needs_dot || strchr (globs->pdata[i], '.') != NULL)
        && weir_table_matches (table, globs->pdata[i]))
      return TRUE;
  return FALSE;
}

gboolean
weir_selection_has_near (const WeirSelection *selection, const char *home, const char *schema,
                         const char *name)
{
  const WeirTable table = { .schema = schema, .name = name };
  gboolean is_away = home != NULL && g_strcmp0 (home, schema) != 0;

  return strcmp (name, "weir_offsets") != 0 && strcmp (name, "weir_receipts") != 0
         && ((selection->tables->len == 0 && !is_away)
             || matches_any (&table, selection->tables, is_away))
         && !matches_any (&table, selection->exclude_tables, FALSE);
}

gboolean
weir_selection_is_near (const WeirSelection *selection, const char *home, const char *schema,
                        const char *name)
{
  const WeirTable table = { .schema = schema, .name = name };

  return home == NULL || g_strcmp0 (home, schema) == 0
         || matches_any (&table, selection->tables, TRUE)
         || matches_any (&table, selection->exclude_tables, TRUE);
}

gboolean
weir_selection_has (const WeirSelection *selection, const char *schema, const char *name)
{
  return weir_selection_has_near (selection, NULL, schema, name);
}

int
weir_selection_rank (const WeirSelection *selection, const char *schema, const char *name)
{
  guint place = 0;

  while (place < selection->tables->len
         && !weir_table_matches (&(WeirTable){ schema, name }, selection->tables->pdata[place]))
    place++;
  return (int) place;
}

static gboolean
check_name (const char *name, const GArray *tables, const char *aside, GError **error)
{
  g_autoptr (GPtrArray) candidates = g_ptr_array_new_with_free_func (g_free);
  g_autofree char *hint = NULL;

  for (guint i = 0; i < tables->len; i++)
    {
      const WeirTable *table = &g_array_index (tables, WeirTable, i);

      if (weir_table_matches (table, name))
        return TRUE;
      g_ptr_array_add (candidates, strchr (name, '.') != NULL ? weir_table_describe (table)
                                                              : g_strdup (table->name));
    }
  hint = weir_suggest_hint (name, candidates, "Its tables are:");
  weir_fail (error, WEIR_ERROR_INVALID, "the source has no table \"%s\"", name);
  return weir_hint (error, "%s %s", hint, aside);
}

gboolean
weir_selection_check_names (const WeirSelection *selection, const GArray *tables, const char *aside,
                            GError **error)
{
  const GPtrArray *lists[] = { selection->tables, selection->exclude_tables };

  for (gsize list = 0; list < G_N_ELEMENTS (lists); list++)
    for (guint i = 0; i < lists[list]->len; i++)
      if (strpbrk (lists[list]->pdata[i], "*?") == NULL
          && !check_name (lists[list]->pdata[i], tables, aside, error))
        return FALSE;
  return TRUE;
}
