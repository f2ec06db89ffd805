/* The functions of lists and maps. */
#include "functions.h"

gsize
weir_count_fields (const WeirMap *map)
{
  gsize count = 0;

  for (gsize i = 0; i < map->count; i++)
    count += map->values[i].type != WEIR_TYPE_ABSENT;
  return count;
}

static gint64
count_items (WeirValue value)
{
  if (value.type == WEIR_TYPE_NULL)
    return -1;
  return value.type == WEIR_TYPE_MAP ? (gint64) weir_count_fields (value.as.map) : value.length;
}

WEIR_FUNCTION (get_size)
{
  return weir_give (result, weir_value_integer (count_items (call->arguments[0])));
}
WEIR_FUNCTION (is_empty)
{
  return weir_give (result, weir_value_boolean (count_items (call->arguments[0]) <= 0));
}
WEIR_FUNCTION (empty_list) { return weir_give (result, weir_value_list (NULL, 0)); }
WEIR_FUNCTION (empty_map) { return weir_give (result, weir_value_map (weir_map_empty ())); }

static gboolean
join_items (const WeirCall *call, gboolean skips_nulls, WeirValue *result, GError **error)
{
  g_autoptr (GString) out = g_string_new (NULL);
  WeirValue container = call->arguments[0];
  const WeirMap *map = container.type == WEIR_TYPE_MAP ? container.as.map : NULL;
  gsize joined = 0;

  for (gsize i = 0;
       i < (map != NULL ? map->count : container.length) && weir_check_length (out->len, NULL); i++)
    {
      WeirValue item = map != NULL ? map->values[i] : container.as.items[i];

      if (item.type == WEIR_TYPE_ABSENT || (item.type == WEIR_TYPE_NULL && skips_nulls))
        continue;
      if (joined++ > 0)
        weir_append_span (out, weir_call_text (call, 1));
      if (map != NULL)
        {
          weir_append_span (out, weir_shape_get_names (map->shape)[i]);
          weir_append_span (out, weir_call_text (call, 2));
        }
      weir_append_span (out, item.type == WEIR_TYPE_NULL ? weir_span ("null")
                                                         : weir_coerce_text (item, call->arena));
    }
  return weir_give_built (call, out, result, error);
}

WEIR_FUNCTION (join) { return join_items (call, FALSE, result, error); }
WEIR_FUNCTION (join_without_nulls) { return join_items (call, TRUE, result, error); }

const WeirFunction weir_collection_functions[] = {
  { "list:join", "ls", join },     { "list:joinSkipNulls", "ls", join_without_nulls },
  { "map:join", "mss", join },     { "length", "l", get_size },
  { "size", "m", get_size },       { "isEmptyList", "l", is_empty },
  { "isEmptyMap", "m", is_empty }, { "emptyList", "", empty_list },
  { "emptyMap", "", empty_map },   { 0 },
};
