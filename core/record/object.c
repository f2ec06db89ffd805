#include "object.h"

#include "text.h"

WeirValue
weir_object_new (WeirArena *arena, const WeirMember *members, gsize count)
{
  WeirSpan *names = weir_arena_alloc (arena, count * sizeof *names);
  WeirMap *map;

  for (gsize i = 0; i < count; i++)
    names[i] = weir_span (members[i].name);
  map = weir_map_new (arena, weir_shape_get (arena, names, count));
  for (gsize i = 0; i < count; i++)
    map->values[i] = members[i].value;
  return weir_value_map (map);
}

WeirValue
weir_list_from_array (WeirArena *arena, const GArray *values)
{
  return weir_value_list (
      (const WeirValue *) weir_arena_copy (arena, values->data, values->len * sizeof (WeirValue)),
      values->len);
}

WeirValue
weir_object_from_array (WeirArena *arena, const GArray *members)
{
  return weir_object_new (arena, (const WeirMember *) members->data, members->len);
}

WeirValue
weir_list_from_strings (WeirArena *arena, const char *const *strings)
{
  g_autoptr (GArray) values = g_array_new (FALSE, FALSE, sizeof (WeirValue));

  for (; strings != NULL && *strings != NULL; strings++)
    {
      WeirValue value = weir_value_string (weir_arena_strdup (arena, *strings));

      if (value.length > 0)
        g_array_append_val (values, value);
    }
  return values->len > 0 ? weir_list_from_array (arena, values) : (WeirValue){ 0 };
}
