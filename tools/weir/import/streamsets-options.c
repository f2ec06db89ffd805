#include "streamsets-private.h"

static WeirSdcOption *
get_option (const WeirSdcStage *stage, guint index)
{
  return &g_array_index (stage->options, WeirSdcOption, index);
}

static void
add_option (WeirSdcStage *stage, const char *name, const WeirValue *value)
{
  gboolean has_objects = FALSE;

  if (weir_json_is_blank (value))
    return;
  for (guint i = 0; i < weir_json_count_items (value); i++)
    has_objects |= value->as.items[i].type >= WEIR_TYPE_LIST;

  if (value->type == WEIR_TYPE_MAP)
    for (gsize i = 0; i < value->as.map->count; i++)
      add_option (stage, TEXT ("%s.%s", name, weir_shape_get_names (value->as.map->shape)[i].data),
                  &value->as.map->values[i]);
  else if (has_objects)
    for (guint i = 0, number = 0; i < value->length; i++)
      {
        if (!weir_json_is_blank (&value->as.items[i]))
          add_option (stage, TEXT ("%s[%u]", name, number++), &value->as.items[i]);
      }
  else
    g_array_append_vals (stage->options, &(WeirSdcOption){ name, value }, 1);
}

static void
add_configuration (WeirSdcStage *stage, const WeirValue *owner)
{
  const WeirValue *list = weir_json_get (owner, "configuration");

  if (weir_json_count_items (list) == 0)
    add_option (stage, "configuration", list);
  for (guint i = 0; i < weir_json_count_items (list); i++)
    {
      const WeirValue *item = &list->as.items[i];
      const char *name = weir_json_get_text (stage->import->arena, weir_json_get (item, "name"));

      add_option (stage, name != NULL ? name : TEXT ("configuration[%u]", i),
                  name != NULL ? weir_json_get (item, "value") : item);
    }
}

void
weir_sdc_read_options (WeirSdcStage *stage)
{
  const WeirValue *services = weir_json_get (stage->json, "services");

  add_configuration (stage, stage->json);
  for (guint i = 0; i < weir_json_count_items (services); i++)
    add_configuration (stage, &services->as.items[i]);
}

static gboolean
ends_with_steps (const char *whole, const char *end)
{
  gsize before = strlen (whole) - strlen (end);

  return g_str_has_suffix (whole, end) && (before == 0 || whole[before - 1] == '.');
}

/* A member of a list is found only under the list's name. */
static WeirSdcOption *
find (const WeirSdcStage *stage, const char *name)
{
  for (guint i = 0; i < stage->options->len; i++)
    {
      WeirSdcOption *option = get_option (stage, i);

      if (!option->is_taken && ends_with_steps (option->name, name)
          && (strchr (name, '[') != NULL) == (strchr (option->name, '[') != NULL))
        return option;
    }
  return NULL;
}

const WeirValue *
weir_sdc_peek (const WeirSdcStage *stage, const char *name)
{
  const WeirSdcOption *option = find (stage, name);

  return option != NULL ? option->value : NULL;
}

const char *
weir_sdc_take (WeirSdcStage *stage, const char *name)
{
  WeirSdcOption *option = find (stage, name);

  if (option == NULL || option->value->type == WEIR_TYPE_LIST)
    return NULL;
  option->is_taken = TRUE;
  return weir_json_get_text (stage->import->arena, option->value);
}

const char *const *
weir_sdc_take_list (WeirSdcStage *stage, const char *name)
{
  WeirSdcOption *option = find (stage, name);
  guint count = option != NULL ? weir_json_count_items (option->value) : 0, used = 0;
  const char **items = weir_arena_alloc (stage->import->arena, (count + 2) * sizeof *items);

  for (guint i = 0; i < count; i++)
    if (!weir_json_is_blank (&option->value->as.items[i]))
      items[used++] = weir_json_get_text (stage->import->arena, &option->value->as.items[i]);
  if (count > 0)
    option->is_taken = TRUE;
  else
    items[used++] = weir_sdc_take (stage, name);
  items[used] = NULL;
  return items;
}

gboolean
weir_sdc_take_flag (WeirSdcStage *stage, const char *name, gboolean fallback)
{
  WeirSdcOption *option = find (stage, name);
  const char *text =
      option != NULL ? weir_json_get_text (stage->import->arena, option->value) : NULL;

  if (option == NULL || !weir_text_matches ("^(true|false)$", text))
    return fallback;
  option->is_taken = TRUE;
  return *text == 't';
}

guint
weir_sdc_count (const WeirSdcStage *stage, const char *list)
{
  const char *opening = TEXT ("%s[", list);
  guint count = 0;

  for (guint i = 0; i < stage->options->len; i++)
    {
      const char *name = get_option (stage, i)->name, *at = strstr (name, opening);

      /* The items come in order, so a name cannot claim more of them than there are. */
      if (at != NULL && (at == name || at[-1] == '.'))
        count += g_ascii_strtoull (at + strlen (opening), NULL, 10) == count;
    }
  return count;
}

const char *
weir_sdc_take_member (WeirSdcStage *stage, const char *list, guint index, const char *member)
{
  return weir_sdc_take (stage, TEXT ("%s[%u].%s", list, index, member));
}

void
weir_sdc_take_pairs (WeirSdcStage *stage, const char *list, const char *key, const char *value,
                     const char *to)
{
  WeirDraft *map = weir_draft_map (stage->draft, to);

  for (guint i = 0, count = weir_sdc_count (stage, list); i < count; i++)
    {
      const WeirSdcOption *first = find (stage, TEXT ("%s[%u].%s", list, i, key));
      const char *name =
          first != NULL ? weir_json_get_text (stage->import->arena, first->value) : NULL;
      const char *text = name != NULL && weir_draft_find (map, name) == NULL
                             ? weir_sdc_take_member (stage, list, i, value)
                             : NULL;

      if (text != NULL)
        weir_draft_set (map, weir_sdc_take_member (stage, list, i, key), text);
    }
}

const char *
weir_sdc_choose (WeirSdcStage *stage, const char *choices, const char *old)
{
  const char *start = TEXT (" %s=", old != NULL ? old : ""),
             *at = strstr (TEXT (" %s", choices), start);

  if (at == NULL || strchr (start + 1, ' ') != NULL)
    return NULL;
  at += strlen (start);
  return weir_arena_copy (stage->import->arena, at, strcspn (at, " "));
}

static void
apply_rule (WeirSdcStage *stage, const char *name, const WeirSdcRule *rule)
{
  const char *const *items = weir_sdc_take_list (stage, name);
  const char *text = items[0] != NULL ? items[0] : rule->fallback;
  const char *choice = rule->choices != NULL ? weir_sdc_choose (stage, rule->choices, text) : NULL;

  if (text == NULL || (choice != NULL && *choice == '\0'))
    return;
  if (items[0] != NULL && items[1] != NULL)
    for (; *items != NULL; items++)
      weir_draft_set (weir_draft_list (stage->draft, rule->to), NULL, *items);
  else if (choice != NULL)
    weir_draft_set_bare (stage->draft, rule->to, choice);
  else if (rule->choices != NULL)
    REFUSE ("%s is %s, for which weir has nothing", name, text);
  else if (rule->unit != NULL)
    weir_draft_set_bare (stage->draft, rule->to, TEXT ("%s%s", text, rule->unit));
  else
    weir_draft_set (stage->draft, rule->to, text);
}

void
weir_sdc_apply (WeirSdcStage *stage, const char *prefix, const WeirSdcRule *rules)
{
  for (; rules != NULL && rules->from != NULL; rules++)
    apply_rule (stage, TEXT ("%s%s", prefix, rules->from), rules);
}

/* The glob may match from any step of the name on. */
static gboolean
is_harmless (WeirSdcStage *stage, const WeirSdcOption *option, const char *name, const char *value)
{
  const char *step = option->name, *text;

  while (step != NULL && !g_pattern_match_simple (name, step))
    step = strchr (step, '.') != NULL ? strchr (step, '.') + 1 : NULL;
  if (step == NULL || value == NULL)
    return step != NULL;
  text = weir_json_get_text (stage->import->arena, option->value);
  return text != NULL && g_pattern_match_simple (value, text);
}

void
weir_sdc_dismiss (WeirSdcStage *stage, const char *words)
{
  g_auto (GStrv) each = g_strsplit (words != NULL ? words : "", " ", -1);

  for (char **word = each; *word != NULL; word++)
    {
      g_auto (GStrv) parts = g_strsplit (*word, "=", 2);

      for (guint i = 0; i < stage->options->len; i++)
        if (!get_option (stage, i)->is_taken)
          get_option (stage, i)->is_taken =
              is_harmless (stage, get_option (stage, i), parts[0], parts[1]);
    }
}

void
weir_sdc_refuse_rest (WeirSdcStage *stage)
{
  for (guint i = 0; i < stage->options->len; i++)
    {
      const WeirSdcOption *option = get_option (stage, i);

      /* The text of an option that weir does not know may be a secret. */
      if (!option->is_taken && option->value->type == WEIR_TYPE_BOOLEAN)
        REFUSE ("option %s is %s, for which weir has nothing", option->name,
                weir_json_get_text (stage->import->arena, option->value));
      else if (!option->is_taken)
        REFUSE ("option %s has a value for which weir has nothing", option->name);
    }
}
