#include "molt.h"

#include "sql-condition.h"

#define ANY ".*"
#define TEXT(...) weir_arena_printf (molt->import->arena, __VA_ARGS__)
#define REPLACE(...) weir_text_replace (molt->import->arena, __VA_ARGS__)
#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

typedef struct
{
  WeirImport *import;
  const WeirMoltSettings *settings;
  WeirDraft *renamer;
  guint n_stages;
} Molt;

typedef struct
{
  const WeirValue *json;
  const char *label;
  const char *schema, *table; /* Regular expressions for whole names. */
} Rule;

static const char *
get_text (const Molt *molt, const WeirValue *object, const char *name)
{
  return weir_json_get_text (molt->import->arena, weir_json_get (object, name));
}

static void
refuse_others (Molt *molt, const char *label, const WeirValue *object, const char *const *known)
{
  const WeirMap *map = object != NULL && object->type == WEIR_TYPE_MAP ? object->as.map : NULL;

  if (map == NULL && !weir_json_is_blank (object))
    weir_import_refuse (molt->import, molt->import->root, "%s: a part of it is no JSON object",
                        label);
  for (gsize i = 0; map != NULL && i < map->count; i++)
    {
      const char *name = weir_shape_get_names (map->shape)[i].data;

      if (!g_strv_contains (known, name) && !weir_json_is_blank (&map->values[i]))
        weir_import_refuse (molt->import, molt->import->root, "%s: weir has nothing for \"%s\"",
                            label, name);
    }
}

/* The same for a whole name, without anchors; or NULL if that cannot be had. */
static const char *
to_whole (const Molt *molt, const char *pattern)
{
  g_autoptr (GRegex) regex = pattern != NULL ? g_regex_new (pattern, 0, 0, NULL) : NULL;

  if (regex == NULL)
    return NULL;
  if (molt->settings->matches_parts && strchr (pattern, '|') != NULL
      && !weir_text_matches ("^\\^\\([^()]*\\)\\$$", pattern))
    pattern =
        weir_text_matches ("(?<![\\[\\\\])[$^]", pattern) ? "^$^" : TEXT (".*(%s).*", pattern);
  else if (molt->settings->matches_parts)
    pattern = TEXT ("%s%s%s", weir_text_matches ("^(\\^|\\.\\*)", pattern) ? "" : ANY, pattern,
                    weir_text_matches ("(?<!\\\\)(\\$|\\.\\*)$", pattern) ? "" : ANY);
  pattern = REPLACE (pattern,
                     strchr (pattern, '(') != NULL ? "^\\^|(?<!\\\\)\\$$"
                                                   : "(?<=^|\\|)\\^|(?<!\\\\)\\$(?=\\||$)",
                     "");
  return weir_text_matches ("(?<![\\[\\\\])[$^]", pattern) ? NULL : pattern;
}

/* Returns: (transfer full): globs that together match the same names, or NULL. */
static GStrv
to_globs (const Molt *molt, const char *pattern)
{
  g_auto (GStrv) choices = g_strsplit (REPLACE (pattern, "^\\(([^()]*)\\)$", "\\1"), "|", -1);

  for (char **choice = choices; *choice != NULL; choice++)
    {
      const char *glob = REPLACE (REPLACE (*choice, "\\.\\+", "?*"), "\\.\\*", "*");

      if (!weir_text_matches ("^([^][\\\\(){}*+?./'\"]|\\.[*+]?|\\\\[-$_#])++$", *choice))
        return NULL;
      g_free (*choice);
      *choice = g_strdup (REPLACE (REPLACE (glob, "\\.", "?"), "\\\\", ""));
    }
  return choices[0] != NULL ? g_steal_pointer (&choices) : NULL;
}

static gboolean
read_rule (Molt *molt, const WeirValue *json, const char *kind, guint number, Rule *rule)
{
  const WeirValue *specifier = weir_json_get (json, "resource_specifier");
  const char *schema = get_text (molt, specifier, "schema"),
             *table = get_text (molt, specifier, "table");
  const char *id = get_text (molt, json, "id");

  /* MySQL has no schema of that name, but MOLT puts its tables there. */
  if (molt->settings->dialect == WEIR_CONDITION_MYSQL && g_strcmp0 (schema, "public") == 0)
    schema = ANY;
  *rule = (Rule){ json, id != NULL ? TEXT ("%s %s", kind, id) : TEXT ("%s %u", kind, number),
                  to_whole (molt, schema != NULL && *schema != '\0' ? schema : ANY),
                  to_whole (molt, table != NULL && *table != '\0' ? table : ANY) };
  refuse_others (molt, rule->label, specifier, NAMES ("schema", "table"));
  if ((schema != NULL || table != NULL) && rule->schema != NULL && rule->table != NULL)
    return TRUE;
  weir_import_refuse (molt->import, molt->import->root,
                      "%s: resource_specifier needs a schema or a table, each a regular expression "
                      "with anchors only at its ends",
                      rule->label);
  return FALSE;
}

/* Java, whose regular expressions str:matches takes, spells [:alpha:] as \p{Alpha}. */
static const char *
to_match (const Molt *molt, const char *subject, const char *pattern)
{
  pattern = REPLACE (REPLACE (pattern, "\\[:xdigit:]", "\\\\p{XDigit}"), "\\[:([a-z]+):]",
                     "\\\\p{\\u\\1}");
  return TEXT ("str:matches(%s, %s)", subject,
               weir_text_to_expression (molt->import->arena, pattern));
}

static WeirDraft *
add_stage (Molt *molt, const char *type)
{
  WeirDraft *stage = weir_draft_map (weir_draft_list (molt->import->root, "processors"), NULL);

  weir_draft_set (stage, "id", TEXT ("%s_%u", type, ++molt->n_stages));
  weir_draft_set (stage, "type", type);
  return stage;
}

static WeirDraft *
add_stage_for (Molt *molt, const Rule *rule, const char *type)
{
  g_auto (GStrv) schemas = to_globs (molt, rule->schema), tables = to_globs (molt, rule->table);
  WeirDraft *stage = add_stage (molt, type);

  if (schemas == NULL || tables == NULL)
    weir_draft_set (stage, "when",
                    TEXT ("${%s && %s}", to_match (molt, "meta.schema", rule->schema),
                          to_match (molt, "meta.table", rule->table)));
  for (char **schema = schemas; schemas != NULL && *schema != NULL; schema++)
    for (char **table = tables; tables != NULL && *table != NULL; table++)
      weir_draft_set_literal (weir_draft_list (stage, "tables"), NULL,
                              strcmp (*schema, "*") == 0 ? *table
                                                         : TEXT ("%s.%s", *schema, *table));
  return stage;
}

static void
convert_filter (Molt *molt, const Rule *rule)
{
  g_autoptr (GPtrArray) columns = g_ptr_array_new ();
  WeirTerms terms = { molt->import->arena, molt->settings->dialect, columns };
  WeirDraft *stage = add_stage_for (molt, rule, "filter");
  const char *sql = get_text (molt, rule->json, "expr");
  g_autoptr (GError) error = NULL;
  const char *keep = weir_condition_translate (&terms, sql != NULL ? sql : "", &error);

  refuse_others (molt, rule->label, rule->json, NAMES ("id", "resource_specifier", "expr"));
  weir_draft_comment (stage, "WHERE %s", sql != NULL ? sql : "");
  if (keep == NULL)
    {
      weir_import_refuse (molt->import, stage, "write \"keep\" for the expr of %s: %s", rule->label,
                          error->message);
      return;
    }
  weir_draft_set (stage, "keep", keep);

  /* A column that a table lacks would read as NULL, and its rows would vanish. */
  for (guint i = 0; i < columns->len; i++)
    weir_draft_set_literal (weir_draft_list (stage, "required_fields"), NULL, columns->pdata[i]);
  if (terms.folds_case)
    weir_draft_comment (stage,
                        "Case is ignored, as in MySQL's default collations; accents are not.");
  if (terms.caveat != NULL)
    weir_import_refuse (molt->import, stage, "%s", terms.caveat);
}

static void
convert_exclusion (Molt *molt, const Rule *rule, const WeirValue *options)
{
  WeirDraft *stage = add_stage_for (molt, rule, "field_remover");
  const char *column = get_text (molt, options, "column"), *whole = to_whole (molt, column);
  g_auto (GStrv) globs = whole != NULL ? to_globs (molt, whole) : NULL;

  refuse_others (molt, rule->label, options, NAMES ("column", "add_computed_def"));
  for (char **glob = globs; globs != NULL && *glob != NULL; glob++)
    weir_draft_set_literal (weir_draft_list (stage, "fields"), NULL, TEXT ("/%s", *glob));
  if (globs == NULL)
    weir_import_refuse (
        molt->import, stage,
        "%s: list under \"fields\" the columns that \"%s\" matches, as no wildcard does",
        rule->label, column != NULL ? column : "");
  if (g_strcmp0 (get_text (molt, options, "add_computed_def"), "true") == 0)
    weir_import_refuse (
        molt->import, stage,
        "%s: add_computed_def: weir leaves the column out; define it in the target's table",
        rule->label);
}

static void
convert_rename (Molt *molt, const Rule *rule, const WeirValue *options, gboolean is_schema)
{
  const char *name = get_text (molt, options, "value");
  gboolean is_plain = weir_text_matches ("^\\w+/\\w+$", TEXT ("%s/%s", rule->schema, rule->table));
  const char *pattern =
      is_schema  ? (weir_text_matches ("^\\w+$", rule->schema) ? rule->schema
                                                               : TEXT ("(%s)", rule->schema))
      : is_plain ? TEXT ("%s.%s", rule->schema, rule->table)
                 : TEXT ("(%s)\\.(%s)", rule->schema, rule->table);
  g_autofree char *key = weir_draft_escape (pattern);
  WeirDraft *rules, *entry;
  guint at = 0;

  refuse_others (molt, rule->label, options, NAMES ("value"));
  if (name == NULL || weir_text_matches ("^$|\\.|\\$[0-9]", name)
      || (is_schema && strcmp (rule->table, ANY) != 0))
    {
      weir_import_refuse (molt->import, molt->import->root,
                          "%s: a new name needs a \"value\" with no dot or $1, and a schema is "
                          "renamed for all its tables",
                          rule->label);
      return;
    }
  if (molt->renamer == NULL)
    {
      molt->renamer = add_stage (molt, "table_renamer");
      weir_draft_comment (molt->renamer,
                          "Here the first rule that matches counts, so MOLT's last comes first.");
    }
  rules = weir_draft_map (molt->renamer, is_schema ? "schemas" : "rename");
  entry = weir_draft_set_literal (rules, key, name);
  g_ptr_array_find (rules->items, entry, &at);
  g_ptr_array_insert (rules->items, 0, g_ptr_array_steal_index (rules->items, at));
}

static void
convert_transformation (Molt *molt, const Rule *rule)
{
  static const char *const keys[] = { "column_exclusion_opts", "table_rename_opts",
                                      "schema_rename_opts",    "id",
                                      "resource_specifier",    NULL };
  const WeirValue *columns = weir_json_get (rule->json, keys[0]);
  const WeirValue *table = weir_json_get (rule->json, keys[1]);
  const WeirValue *schema = weir_json_get (rule->json, keys[2]);

  refuse_others (molt, rule->label, rule->json, keys);
  if (!weir_json_is_blank (columns))
    convert_exclusion (molt, rule, columns);
  if (!weir_json_is_blank (table))
    convert_rename (molt, rule, table, FALSE);
  if (!weir_json_is_blank (schema))
    convert_rename (molt, rule, schema, TRUE);
}

static void
convert_rules (Molt *molt, const GPtrArray *files, const char *key, const char *kind,
               void (*convert) (Molt *molt, const Rule *rule))
{
  guint number = 0;
  Rule rule;

  for (guint i = 0; i < files->len; i++)
    {
      const WeirValue *rules = weir_json_get (files->pdata[i], key);

      for (guint j = 0; j < weir_json_count_items (rules); j++)
        if (read_rule (molt, &rules->as.items[j], kind, ++number, &rule))
          convert (molt, &rule);
    }
}

gboolean
weir_molt_check (const WeirValue *file, GError **error)
{
  const WeirValue *filters = weir_json_get (file, "filters"),
                  *transforms = weir_json_get (file, "transforms");

  if ((filters != NULL || transforms != NULL)
      && (weir_json_is_blank (filters) || weir_json_count_items (filters) > 0)
      && (weir_json_is_blank (transforms) || weir_json_count_items (transforms) > 0))
    return TRUE;
  weir_fail (error, WEIR_ERROR_INVALID, "it has no list of \"filters\" or \"transforms\"");
  return weir_hint (error,
                    "Give the files of MOLT Fetch's --filter-path and --transformations-file.");
}

static void
add_end (Molt *molt, WeirDraft *stage, const char *type, const char *parameter, const char *example)
{
  weir_draft_set (stage, "type", type);
  weir_draft_set (stage, "url", weir_import_require (molt->import, parameter, example));
}

void
weir_molt_convert (WeirImport *import, const GPtrArray *files, const WeirMoltSettings *settings)
{
  gboolean is_mysql = settings->dialect == WEIR_CONDITION_MYSQL;
  GPtrArray *processors = weir_draft_list (import->root, "processors")->items;
  Molt molt = { import, settings };
  guint at;

  weir_draft_comment (import->root,
                      "From MOLT Fetch's rules, with regular expressions that match %s.",
                      settings->matches_parts ? "any part of a name" : "whole names");
  add_end (&molt, weir_draft_map (import->root, "origin"),
           is_mysql ? "mysql_binlog" : "postgres_cdc", "SOURCE_URL",
           is_mysql ? "mysql://localhost/source" : "postgres://localhost/source");
  add_end (&molt, weir_draft_map (weir_draft_list (import->root, "destinations"), NULL), "sql",
           "TARGET_URL", "postgres://localhost/target");

  /* Every rule names tables and columns as the source has them. */
  for (guint i = 0; i < files->len; i++)
    refuse_others (&molt, "a file", files->pdata[i], NAMES ("filters", "transforms"));
  convert_rules (&molt, files, "filters", "filter", convert_filter);
  convert_rules (&molt, files, "transforms", "transformation", convert_transformation);
  if (g_ptr_array_find (processors, molt.renamer, &at))
    g_ptr_array_add (processors, g_ptr_array_steal_index (processors, at));
}
