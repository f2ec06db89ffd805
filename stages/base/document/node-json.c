/* Nodes as a store gets them, and how large that is. */
#include "node-private.h"

void
weir_measure_name (WeirSpan name, WeirMeasure *measure)
{
  measure->size += name.length;
  measure->has_nul_in_name |= name.length > 0 && memchr (name.data, '\0', name.length) != NULL;
}

static gsize
count_digits (const WeirValue *number)
{
  const char *end = number->as.text + number->length, *at = number->as.text;
  gsize exponent = 0;

  while (at < end && *at != 'e' && *at != 'E')
    at++;
  for (; at < end && exponent < G_MAXINT32; at++)
    if (g_ascii_isdigit (*at))
      exponent = exponent * 10 + (gsize) (*at - '0');
  return number->length + exponent;
}

static void
measure_value (const WeirValue *value, guint depth, WeirMeasure *measure)
{
  /* In BSON: a type, a place in a list as its name, and a decimal128 or a length. */
  measure->size += 28;
  if (value->type >= WEIR_TYPE_LIST)
    measure->depth = MAX (measure->depth, depth);

  if (value->type == WEIR_TYPE_LIST)
    for (guint i = 0; i < value->length; i++)
      measure_value (&value->as.items[i], depth + 1, measure);
  else if (value->type == WEIR_TYPE_MAP)
    for (gsize i = 0; i < value->as.map->count; i++)
      {
        if (value->as.map->values[i].type == WEIR_TYPE_ABSENT)
          continue;
        weir_measure_name (weir_shape_get_names (value->as.map->shape)[i], measure);
        measure_value (&value->as.map->values[i], depth + 1, measure);
      }
  else if (value->type != WEIR_TYPE_BYTES && value->length > 0)
    {
      measure->size += value->length;
      measure->has_nul |= memchr (value->as.text, '\0', value->length) != NULL;
      if (value->type == WEIR_TYPE_DOUBLE || value->type == WEIR_TYPE_DECIMAL)
        measure->digits = MAX (measure->digits, count_digits (value));
    }
}

void
weir_node_measure (const WeirNode *node, guint depth, WeirMeasure *measure)
{
  if (node->items == NULL)
    {
      measure_value (&node->value, depth, measure);
      return;
    }
  measure_value (&(WeirValue){ WEIR_TYPE_LIST }, depth, measure);
  for (const WeirNode *item = node->items->first; item != NULL; item = item->next)
    {
      if (is_map (node))
        weir_measure_name (item->name, measure);
      weir_node_measure (item, depth + 1, measure);
    }
}

void
weir_top_node_init (WeirTopNode *top, WeirValue members)
{
  WeirMeasure measure = { 0 };

  measure_value (&members, 0, &measure);
  *top = (WeirTopNode){ { members, .is_top = TRUE }, measure.size };
}

void
weir_node_append_json (GString *out, const WeirNode *node)
{
  if (node->original != NULL)
    node = node->original;
  if (node->items == NULL)
    {
      weir_json_append (out, &node->value);
      return;
    }
  g_string_append_c (out, is_map (node) ? '{' : '[');
  for (const WeirNode *item = node->items->first; item != NULL; item = item->next)
    {
      if (is_map (node))
        {
          weir_json_append_string (out, item->name);
          g_string_append_c (out, ':');
        }
      weir_node_append_json (out, item);
      if (item->next != NULL)
        g_string_append_c (out, ',');
    }
  g_string_append_c (out, is_map (node) ? '}' : ']');
}
