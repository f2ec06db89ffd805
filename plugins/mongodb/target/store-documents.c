#include "store-documents.h"

static gboolean
is_like_id (const char *name)
{
  return *name == '_' && strcmp (name + strspn (name, "_"), "id") == 0;
}

bson_t *
weir_mongodb_encode_document (const char *id, WeirSpan json, WeirArena *arena, GError **error)
{
  g_autoptr (bson_t) document = bson_sized_new (MIN (json.length, WEIR_BSON_MAX_SIZE) + 64);
  WeirValue parsed;

  if (!weir_bson_parse_json (json, arena, &parsed, error))
    return NULL;
  g_return_val_if_fail (parsed.type == WEIR_TYPE_MAP, NULL);

  BSON_APPEND_UTF8 (document, "_id", id);
  for (gsize i = 0; i < parsed.as.map->count; i++)
    {
      WeirSpan name = weir_shape_get_names (parsed.as.map->shape)[i];

      if (is_like_id (name.data))
        name = (WeirSpan){ weir_arena_printf (arena, "_%s", name.data), strlen (name.data) + 1 };
      if (!weir_bson_append_value (document, name, &parsed.as.map->values[i], arena, error))
        return NULL;
    }
  return g_steal_pointer (&document);
}

/* Undoes what weir_bson_parse_json() does to the longest numbers. Code that is no number is still
 * written as a string. */
static void
restore_number (WeirValue *value)
{
  if (value->type == WEIR_TYPE_STRING && value->subtype == WEIR_SUBTYPE_CODE)
    value->type = WEIR_TYPE_DECIMAL;
}

gboolean
weir_mongodb_decode_document (const bson_t *document, WeirArena *arena, WeirSpan *json,
                              GError **error)
{
  g_autoptr (WeirArena) scratch = weir_arena_new ();
  g_autoptr (GString) text = g_string_new ("{");
  const WeirMap *map = weir_bson_to_map (document, scratch, error);

  if (map == NULL)
    return FALSE;
  for (gsize i = 0; i < map->count; i++)
    {
      WeirSpan name = weir_shape_get_names (map->shape)[i];
      WeirValue value = map->values[i];

      if (strcmp (name.data, "_id") == 0)
        continue;
      if (is_like_id (name.data))
        name = (WeirSpan){ name.data + 1, name.length - 1 };
      weir_json_append_string (g_string_append (text, text->len > 1 ? "," : ""), name);
      weir_bson_edit_scalars (&value, restore_number);
      weir_json_append (g_string_append_c (text, ':'), &value);
    }
  g_string_append_c (text, '}');
  *json = (WeirSpan){ weir_arena_copy (arena, text->str, text->len), text->len };
  return TRUE;
}
