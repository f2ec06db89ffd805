#include "route.h"

typedef struct
{
  GPtrArray *rename, *schemas;
} RenamerConfig;

typedef struct
{
  const WeirOptionEntry *entry;
  GRegex *regex; /* NULL for a plain name. */
  gboolean was_matched;
} Rule;

typedef struct
{
  GArray *rename, *schemas; /* Rule */
  GHashTable *tables;       /* What it has made of each. */
} Renamer;

static const WeirOption renamer_options[] = {
  { .name = "rename",
    .type = WEIR_OPTION_STRING,
    .flags = WEIR_OPTION_MAP,
    .offset = G_STRUCT_OFFSET (RenamerConfig, rename),
    .summary = "Tables and their new names, each as `[schema.]table`; the first that matches "
               "counts. A table may be a regular expression, whose groups are `$1` to `$9`. One "
               "that holds `\\.` is matched against `schema.table`." },
  { .name = "schemas",
    .type = WEIR_OPTION_STRING,
    .flags = WEIR_OPTION_MAP,
    .offset = G_STRUCT_OFFSET (RenamerConfig, schemas),
    .summary = "The same for schemas, where `rename` gives none. The new name `\"\"` is the "
               "target's default schema." },
  { 0 },
};

static gboolean
is_plain (const char *pattern)
{
  return strpbrk (pattern, "\\^[](){}|*+?") == NULL && !g_str_has_suffix (pattern, "$");
}

/* As a regular expression, "orders_*" is valid, and matches none of the tables that it means. */
static gboolean
is_glob (const char *pattern)
{
  const char *star = strchr (pattern, '*');

  return star != NULL && strpbrk (pattern, "\\[(") == NULL && (star == pattern || star[-1] != '.');
}

static gboolean
compile (Rule *rule, GError **error)
{
  const char *pattern = rule->entry->key;
  g_autofree char *whole = g_strdup_printf ("(?:%s)\\z", pattern);
  g_autoptr (GError) cause = NULL;
  g_autoptr (GRegex) bare = NULL;

  if (is_plain (pattern))
    return TRUE;
  if (is_glob (pattern))
    {
      weir_fail (error, WEIR_ERROR_INVALID, "\"%s\" is a glob, not a regular expression", pattern);
      return weir_hint (error, "Write .* for any text, and \\. between a schema and a table.");
    }

  /* By itself first, so that a message quotes what the user wrote. */
  bare = g_regex_new (pattern, 0, 0, &cause);
  if (bare != NULL)
    rule->regex = g_regex_new (whole, G_REGEX_ANCHORED | G_REGEX_DOTALL, 0, &cause);
  return rule->regex != NULL
         || weir_fail (error, WEIR_ERROR_INVALID, "cannot use \"%s\": %s", pattern, cause->message);
}

static gboolean
is_group (const char *at)
{
  return at[0] == '$' && g_ascii_isdigit (at[1]);
}

static gboolean
check_new_name (const Rule *rule, gboolean is_table, GError **error)
{
  const char *name = rule->entry->value;
  int n_groups = rule->regex != NULL ? g_regex_get_capture_count (rule->regex) : 0;

  if (is_table && (*name == '\0' || g_str_has_suffix (name, ".")))
    return weir_fail (error, WEIR_ERROR_INVALID, "the new name of \"%s\" is empty",
                      rule->entry->key);
  for (const char *at = name; *at != '\0'; at++)
    if (is_group (at) && at[1] - '0' > n_groups)
      {
        weir_fail (error, WEIR_ERROR_INVALID, "\"%s\" has no group $%c", rule->entry->key, at[1]);
        return weir_hint (error, "Put the part to keep in parentheses.");
      }
  return TRUE;
}

static void
rule_clear (gpointer rule)
{
  g_clear_pointer (&((Rule *) rule)->regex, g_regex_unref);
}

/* Leaves out the rules with mistakes, and reports them if there is a @context. */
static GArray *
read_rules (const GPtrArray *entries, const char *option, WeirContext *context)
{
  GArray *rules = g_array_new (FALSE, FALSE, sizeof (Rule));

  g_array_set_clear_func (rules, rule_clear);
  for (guint i = 0; i < entries->len; i++)
    {
      g_autoptr (GError) error = NULL;
      Rule rule = { entries->pdata[i] };

      if (compile (&rule, &error) && check_new_name (&rule, strcmp (option, "rename") == 0, &error))
        {
          g_array_append_val (rules, rule);
          continue;
        }
      rule_clear (&rule);
      if (context != NULL)
        weir_context_report (context, option, error);
    }
  return rules;
}

static void
renamer_check (WeirContext *context)
{
  const RenamerConfig *config = weir_context_get_config (context);
  g_autoptr (GError) error = NULL;

  g_array_unref (read_rules (config->rename, "rename", context));
  g_array_unref (read_rules (config->schemas, "schemas", context));
  if (config->rename->len + config->schemas->len > 0)
    return;
  weir_fail (&error, WEIR_ERROR_INVALID, "the stage renames nothing");
  weir_hint (&error, "Give it \"rename\" or \"schemas\", as in rename: {orders: sales}.");
  weir_context_report (context, NULL, error);
}

/* @qualified may be NULL. Sets @groups for a regular expression. */
static gboolean
matches (const Rule *rule, const char *name, const char *qualified, GMatchInfo **groups)
{
  const char *pattern = rule->entry->key;

  if (rule->regex == NULL)
    return strcmp (pattern, name) == 0 || g_strcmp0 (pattern, qualified) == 0;
  return g_regex_match (rule->regex,
                        qualified != NULL && strstr (pattern, "\\.") != NULL ? qualified : name, 0,
                        groups);
}

/* Returns: (transfer full) */
static char *
expand (const char *at, const char *end, const GMatchInfo *groups, const char *whole)
{
  GString *name = g_string_new (NULL);

  for (; at < end; at++)
    if (is_group (at))
      {
        g_autofree char *group = NULL;

        at++;
        group = groups != NULL ? g_match_info_fetch (groups, *at - '0') : g_strdup (whole);
        g_string_append (name, group != NULL ? group : "");
      }
    else
      g_string_append_c (name, *at);
  return g_string_free (name, FALSE);
}

/* Sets @result by the first rule that matches, and @schema too if that is asked for and the rule
 * gives one. A dot that a group brings is a part of the name. */
static void
apply (GArray *rules, const char *name, const char *qualified, char **schema, char **result)
{
  for (guint i = 0; name != NULL && i < rules->len; i++)
    {
      Rule *rule = &g_array_index (rules, Rule, i);
      const char *text = rule->entry->value, *dot = schema != NULL ? strchr (text, '.') : NULL;
      g_autoptr (GMatchInfo) groups = NULL;

      if (!matches (rule, name, qualified, &groups))
        continue;
      rule->was_matched = TRUE;
      if (*result != NULL)
        continue;
      if (dot != NULL)
        *schema = expand (text, dot, groups, name);
      *result = expand (dot != NULL ? dot + 1 : text, text + strlen (text), groups, name);
    }
}

static const WeirTable *
rename_table (Renamer *renamer, const WeirTable *table)
{
  g_autofree char *qualified = table->schema != NULL ? weir_table_describe (table) : NULL;
  g_autofree char *name = NULL, *schema = NULL;
  WeirTable draft = *table;

  apply (renamer->rename, table->name, qualified, &schema, &name);
  apply (renamer->schemas, table->schema, NULL, NULL, &schema);
  if (name != NULL)
    draft.name = name;
  if (schema != NULL && g_strcmp0 (schema, table->schema) != 0)
    {
      draft.schema = *schema != '\0' ? schema : NULL;
      draft.flags &= ~WEIR_TABLE_IN_DEFAULT_SCHEMA;
    }
  return weir_table_intern (&draft);
}

static void
renamer_init (Renamer *renamer, const RenamerConfig *config)
{
  *renamer =
      (Renamer){ read_rules (config->rename, "rename", NULL),
                 read_rules (config->schemas, "schemas", NULL), g_hash_table_new (NULL, NULL) };
}

static void
renamer_clear (Renamer *renamer)
{
  g_clear_pointer (&renamer->rename, g_array_unref);
  g_clear_pointer (&renamer->schemas, g_array_unref);
  g_clear_pointer (&renamer->tables, g_hash_table_unref);
}

/* A regular expression may be meant for tables that are yet to come. */
static void
report_unmatched (WeirContext *context, const GArray *rules, const char *option, const char *kind,
                  const GPtrArray *known)
{
  for (guint i = 0; i < rules->len; i++)
    {
      const Rule *rule = &g_array_index (rules, Rule, i);
      g_autoptr (GError) error = NULL;
      g_autofree char *hint = NULL;

      if (rule->was_matched)
        continue;
      if (rule->regex != NULL)
        {
          weir_context_log (context, WEIR_LOG_WARNING, "no %s matches \"%s\" so far", kind,
                            rule->entry->key);
          continue;
        }
      hint = weir_suggest_hint (rule->entry->key, known, "It gets");
      weir_fail (&error, WEIR_ERROR_INVALID, "the stage gets no %s \"%s\"", kind, rule->entry->key);
      weir_hint (&error, "%s", hint);
      weir_context_report (context, option, error);
    }
}

static void
add_name (GPtrArray *names, const char *name)
{
  if (name != NULL && !g_ptr_array_find_with_equal_func (names, name, g_str_equal, NULL))
    g_ptr_array_add (names, (gpointer) name);
}

static void
rename_declared (WeirContext *context, GPtrArray *tables)
{
  g_autoptr (GPtrArray) names = g_ptr_array_new ();
  g_autoptr (GPtrArray) schemas = g_ptr_array_new ();
  Renamer renamer;

  renamer_init (&renamer, weir_context_get_config (context));
  for (guint i = 0; i < tables->len; i++)
    {
      const WeirTable *table = tables->pdata[i];

      add_name (names, table->name);
      add_name (schemas, table->schema);
      tables->pdata[i] = (gpointer) rename_table (&renamer, table);
    }
  report_unmatched (context, renamer.rename, "rename", "table", names);
  report_unmatched (context, renamer.schemas, "schemas", "schema", schemas);
  renamer_clear (&renamer);
}

static gconstpointer
renamer_get_interface (const char *name)
{
  static const WeirRenameInterface interface = { rename_declared };

  return strcmp (name, WEIR_INTERFACE_RENAME) == 0 ? &interface : NULL;
}

static gboolean
renamer_open (WeirContext *context, GError **error)
{
  renamer_init (weir_context_get_state (context), weir_context_get_config (context));
  return TRUE;
}

static void
renamer_close (WeirContext *context)
{
  renamer_clear (weir_context_get_state (context));
}

static gboolean
renamer_process (WeirContext *context, const WeirBatch *batch, GError **error)
{
  Renamer *renamer = weir_context_get_state (context);
  const WeirRecord *const *records = weir_batch_get_records (batch);

  for (guint i = 0, count = weir_batch_get_count (batch); i < count; i++)
    {
      WeirRecord *copy = weir_record_copy (weir_batch_get_arena (batch), records[i]);
      const WeirTable *from = weir_record_get_table (copy);
      const WeirTable *to = g_hash_table_lookup (renamer->tables, from);

      if (to == NULL)
        {
          to = rename_table (renamer, from);
          g_hash_table_insert (renamer->tables, (gpointer) from, (gpointer) to);
        }
      weir_record_set_table (copy, to);
      weir_context_emit (context, WEIR_DEFAULT_LANE, copy);
    }
  return TRUE;
}

const WeirStageDescriptor weir_table_renamer_processor = {
  WEIR_DESCRIPTOR (WeirStageDescriptor, WEIR_KIND_PROCESSOR, "table_renamer"),
  .summary = "Renames tables and schemas, also many into one.\n\n`meta.source_table` and "
             "`meta.source_schema` keep the origin's names.",
  .flags = WEIR_STAGE_RENAMES_TABLES,
  .options = renamer_options,
  .config_size = sizeof (RenamerConfig),
  .state_size = sizeof (Renamer),
  .check = renamer_check,
  .open = renamer_open,
  .close = renamer_close,
  .process = renamer_process,
  .get_interface = renamer_get_interface,
};
