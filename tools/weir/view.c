#include "view.h"

#include "log.h"
#include "record-private.h"

const char *
weir_view_name_operation (const WeirRecord *record, WeirArena *arena)
{
  if (record->event == WEIR_EVENT_TRUNCATE)
    return "truncate";
  return record->operation != WEIR_OPERATION_NONE
             ? weir_operation_get_name (record->operation)
             : weir_record_get_attribute (record, WEIR_OPERATION_ATTRIBUTE, arena);
}

static WeirValue
map_unless_empty (const WeirMap *map)
{
  return map != NULL && map->count > 0 ? weir_value_map (map) : (WeirValue){ 0 };
}

WeirValue
weir_view_record (const WeirRecord *record, gboolean with_incidental, WeirArena *arena)
{
  const WeirTable *table = record->table;
  WeirValue *key = weir_arena_alloc (arena, table->n_key * sizeof *key);

  for (guint i = 0; i < table->n_key; i++)
    key[i] = weir_value_string (table->key[i]);
  return WEIR_OBJECT (
      arena, { "op", weir_value_optional (weir_view_name_operation (record, arena)) },
      { "schema", weir_value_optional (table->schema) },
      { "table", weir_value_optional (table->name) },
      { "key", table->n_key > 0 ? weir_value_list (key, table->n_key) : (WeirValue){ 0 } },
      { "row", weir_value_map (record->row) }, { "old", map_unless_empty (record->old) },
      { "attributes",
        map_unless_empty (weir_record_collect_attributes (record, with_incidental, arena)) });
}

WeirValue
weir_view_refusal (const WeirStep *step, WeirArena *arena)
{
  g_autofree char *message = weir_redact (step->cause->message);
  const char *code = weir_error_get_code (step->cause);

  return WEIR_OBJECT (arena, { "stage", weir_value_string (step->stage->id) },
                      { "code", weir_value_string (code != NULL ? code : "error") },
                      { "message", weir_value_string (weir_arena_strdup (arena, message)) },
                      { "hint", weir_value_optional (weir_error_get_hint (step->cause)) });
}

WeirValue
weir_view_failure (const GError *error, WeirArena *arena)
{
  WeirValue cause = WEIR_OBJECT (arena, { "message", weir_value_string (error->message) },
                                 { "hint", weir_value_optional (weir_error_get_hint (error)) });

  return WEIR_OBJECT (arena, { "error", weir_view_redact (&cause, arena) });
}

WeirValue
weir_view_get (const WeirValue *map, const char *name)
{
  const WeirValue *member = map->type == WEIR_TYPE_MAP ? weir_map_lookup (map->as.map, name) : NULL;

  return member != NULL ? *member : (WeirValue){ 0 };
}

WeirValue
weir_view_merge (const WeirValue *first, const WeirValue *second, WeirArena *arena)
{
  g_autoptr (GArray) members = g_array_new (FALSE, FALSE, sizeof (WeirMember));

  for (guint side = 0; side < 2; side++)
    {
      const WeirValue *map = side == 0 ? first : second;

      for (gsize i = 0; map->type == WEIR_TYPE_MAP && i < map->as.map->count; i++)
        {
          const char *name = weir_shape_get_names (map->as.map->shape)[i].data;
          WeirMember member = { name, weir_view_get (second, name) };

          if (map->as.map->values[i].type == WEIR_TYPE_ABSENT
              || weir_view_get (map, name).type == WEIR_TYPE_ABSENT
              || (side == 1 && weir_view_get (first, name).type != WEIR_TYPE_ABSENT))
            continue;
          if (member.value.type == WEIR_TYPE_ABSENT)
            member.value = map->as.map->values[i];
          g_array_append_val (members, member);
        }
    }
  return weir_object_from_array (arena, members);
}

WeirValue
weir_view_redact (const WeirValue *value, WeirArena *arena)
{
  if (value->type == WEIR_TYPE_STRING)
    {
      g_autofree char *text =
          g_utf8_make_valid (value->length > 0 ? value->as.text : "", value->length);
      g_autofree char *safe = weir_redact (text);

      return weir_value_string (weir_arena_strdup (arena, safe));
    }
  if (value->type == WEIR_TYPE_LIST)
    {
      WeirValue *items = weir_arena_alloc (arena, value->length * sizeof *items);

      for (guint i = 0; i < value->length; i++)
        items[i] = weir_view_redact (&value->as.items[i], arena);
      return weir_value_list (items, value->length);
    }
  if (value->type == WEIR_TYPE_MAP)
    {
      WeirMap *map = weir_map_copy (arena, value->as.map);

      for (gsize i = 0; i < map->count; i++)
        map->values[i] = weir_view_redact (&map->values[i], arena);
      return weir_value_map (map);
    }
  return *value;
}

void
weir_view_append (GString *out, const WeirValue *value)
{
  g_autoptr (GString) json = g_string_new (NULL);
  gboolean is_in_string = FALSE;

  weir_json_append (json, value);
  for (const char *p = json->str; *p != '\0'; p++)
    {
      g_string_append_c (out, *p);
      if (*p == '\\')
        g_string_append_c (out, *++p);
      else if (*p == '"')
        is_in_string = !is_in_string;
      else if (!is_in_string && (*p == ',' || *p == ':') && p[1] != ' ')
        g_string_append_c (out, ' ');
    }
}
