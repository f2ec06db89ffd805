#include "canonical.h"

#include "text.h"

#include <math.h>
#include <weir/format.h>
#include <weir/scan.h>

/* A number whose point is further than this from its digits gets an exponent. */
#define MAX_ZEROS 30
#define MAX_EXPONENT_DIGITS 9

/* A count of less than this takes one byte. */
#define LONG_COUNT 0xFF

typedef struct
{
  GString *out;
  GString *tags; /* NULL until there is one. */
  WeirArena *arena;
} Encoder;

static void append_value (Encoder *encoder, const WeirValue *value);

static void
add_tag (Encoder *encoder, const WeirValue *value)
{
  if (encoder->tags == NULL)
    encoder->tags = g_string_new (NULL);
  g_string_append_c (g_string_append_c (encoder->tags, (char) value->type), (char) value->subtype);
}

static void
append_zeros (GString *out, gint64 count)
{
  for (; count > 0; count--)
    g_string_append_c (out, '0');
}

/* @digits start and end with no 0, and the first @point of them come before the point. */
static void
append_digits (GString *out, const char *digits, gint64 count, gint64 point)
{
  if (point > count + MAX_ZEROS || point < -MAX_ZEROS)
    g_string_append_printf (g_string_append_len (out, digits, count), "e%" G_GINT64_FORMAT,
                            point - count);
  else if (point >= count)
    append_zeros (g_string_append_len (out, digits, count), point - count);
  else
    {
      gint64 whole = MAX (point, 0);

      g_string_append_len (out, digits, whole);
      append_zeros (g_string_append (out, whole > 0 ? "." : "0."), -point);
      g_string_append_len (out, digits + whole, count - whole);
    }
}

static gboolean
read_exponent (const char *p, const char *end, gint64 *exponent)
{
  gboolean is_negative;

  *exponent = 0;
  if (p == end)
    return TRUE;
  if (g_ascii_tolower (*p) != 'e' || ++p == end)
    return FALSE;
  is_negative = *p == '-';
  p += *p == '-' || *p == '+';
  if (end - p > MAX_EXPONENT_DIGITS || weir_skip_digits (p, end) != end)
    return FALSE;
  for (; p < end; p++)
    *exponent = *exponent * 10 + (is_negative ? '0' - *p : *p - '0');
  return TRUE;
}

/* Returns FALSE, and appends nothing, unless @text spells a finite number. */
static gboolean
append_number (Encoder *encoder, WeirSpan text)
{
  const char *p = text.data, *end = p + text.length;
  char *digits = weir_arena_alloc (encoder->arena, text.length + 1);
  gint64 count = 0, point = -1, exponent;

  for (p += p < end && (*p == '-' || *p == '+'); p < end; p++)
    if (g_ascii_isdigit (*p))
      digits[count++] = *p;
    else if (*p == '.' && point < 0)
      point = count;
    else
      break;
  if (count == 0 || !read_exponent (p, end, &exponent))
    return FALSE;

  point = (point < 0 ? count : point) + exponent;
  for (; count > 0 && *digits == '0'; count--, point--)
    digits++;
  while (count > 0 && digits[count - 1] == '0')
    count--;
  if (count == 0)
    g_string_append_c (encoder->out, '0');
  else
    append_digits (*text.data == '-' ? g_string_append_c (encoder->out, '-') : encoder->out, digits,
                   count, point);
  return TRUE;
}

/* A column may keep a whole double as an integer, which has more digits than the shortest. */
static WeirValue
as_integer_if_whole (const WeirValue *value)
{
  return value->type == WEIR_TYPE_DOUBLE && value->encoding == WEIR_ENCODING_NATIVE
                 && fabs (value->as.real) < 0x1p63 && value->as.real == floor (value->as.real)
             ? weir_value_integer ((gint64) value->as.real)
             : *value;
}

static int
compare_names (gconstpointer left, gconstpointer right, gpointer data)
{
  const WeirSpan *names = data;

  return weir_span_compare (names[*(const guint *) left], names[*(const guint *) right]);
}

guint *
weir_canonical_order_fields (const WeirMap *map)
{
  GArray *order = g_array_sized_new (FALSE, FALSE, sizeof (guint), (guint) map->count);

  for (guint i = 0; i < map->count; i++)
    g_array_append_val (order, i);
  g_array_sort_with_data (order, compare_names, (gpointer) weir_shape_get_names (map->shape));
  return (guint *) g_array_free (order, FALSE);
}

static void
append_map (Encoder *encoder, const WeirMap *map)
{
  g_autofree guint *order = weir_canonical_order_fields (map);
  const char *separator = "";

  g_string_append_c (encoder->out, '{');
  for (gsize i = 0; i < map->count; i++)
    {
      if (map->values[order[i]].type == WEIR_TYPE_ABSENT)
        continue;
      weir_json_append_string (g_string_append (encoder->out, separator),
                               weir_shape_get_names (map->shape)[order[i]]);
      g_string_append_c (encoder->out, ':');
      append_value (encoder, &map->values[order[i]]);
      separator = ",";
    }
  g_string_append_c (encoder->out, '}');
}

static void
append_list (Encoder *encoder, const WeirValue *list)
{
  g_string_append_c (encoder->out, '[');
  for (guint i = 0; i < list->length; i++)
    {
      g_string_append (encoder->out, i > 0 ? "," : "");
      append_value (encoder, &list->as.items[i]);
    }
  g_string_append_c (encoder->out, ']');
}

static void
append_value (Encoder *encoder, const WeirValue *value)
{
  WeirValue plain = as_integer_if_whole (value);
  WeirSpan text;

  if (value->type == WEIR_TYPE_MAP)
    append_map (encoder, value->as.map);
  else if (value->type == WEIR_TYPE_LIST)
    append_list (encoder, value);
  else if (value->type <= WEIR_TYPE_NULL)
    g_string_append (encoder->out, "null");
  else if (value->type == WEIR_TYPE_BOOLEAN)
    g_string_append (encoder->out, value->as.boolean ? "true" : "false");
  if (value->type <= WEIR_TYPE_BOOLEAN || value->type >= WEIR_TYPE_LIST)
    return;

  text = weir_value_get_text (&plain, encoder->arena);
  if (weir_type_is_number (value->type) && append_number (encoder, text))
    return;
  if (value->type != WEIR_TYPE_STRING || value->subtype != WEIR_SUBTYPE_NONE)
    add_tag (encoder, value);
  if (value->type == WEIR_TYPE_JSON && weir_json_parse (text, encoder->arena, &plain, NULL))
    append_value (encoder, &plain);
  else
    weir_json_append_string (encoder->out, text);
}

void
weir_canonical_append (GString *out, const WeirValue *value, WeirArena *arena)
{
  Encoder encoder = { out, NULL, arena };

  append_value (&encoder, value);
  g_string_append_c (out, '\0');
  if (encoder.tags == NULL)
    return;
  g_string_append_len (out, encoder.tags->str, (gssize) encoder.tags->len);
  g_string_free (encoder.tags, TRUE);
}

WeirSpan
weir_canonical_get_json (WeirSpan value)
{
  return weir_span (value.data);
}

const char *
weir_canonical_get_type_name (WeirSpan value)
{
  gsize tags = strlen (value.data) + 1;

  if (tags < value.length)
    return weir_type_get_name ((WeirType) value.data[tags]);
  return *value.data == '"' ? "string" : *value.data == 'n' ? "null" : "plain value";
}

static void
append_counted (GString *out, WeirSpan bytes)
{
  guint64 count = bytes.length;

  g_string_append_c (out, (char) MIN (count, LONG_COUNT));
  if (count >= LONG_COUNT)
    g_string_append_len (out, (const char *) &count, sizeof count);
  g_string_append_len (out, bytes.data, (gssize) bytes.length);
}

void
weir_canonical_append_field (GString *row, WeirCanonicalField field)
{
  append_counted (row, field.name);
  append_counted (row, field.value);
}

static WeirSpan
take_counted (WeirSpan *rest)
{
  const char *p = rest->data;
  guint64 count = (guint8) *p++;

  if (count == LONG_COUNT)
    {
      memcpy (&count, p, sizeof count);
      p += sizeof count;
    }
  *rest = (WeirSpan){ p + count, rest->length - (gsize) (p + count - rest->data) };
  return (WeirSpan){ p, count };
}

static WeirSpan
peek_name (WeirSpan row)
{
  return take_counted (&row);
}

static WeirSpan
take_value (WeirSpan *row, WeirSpan *name)
{
  *name = take_counted (row);
  return take_counted (row);
}

gboolean
weir_canonical_pair_next (WeirCanonicalPair *pair)
{
  int order;

  if (pair->left.length == 0 && pair->right.length == 0)
    return FALSE;
  order = pair->left.length == 0 ? 1
          : pair->right.length == 0
              ? -1
              : weir_span_compare (peek_name (pair->left), peek_name (pair->right));
  pair->left_value = order <= 0 ? take_value (&pair->left, &pair->name) : (WeirSpan){ 0 };
  pair->right_value = order >= 0 ? take_value (&pair->right, &pair->name) : (WeirSpan){ 0 };
  return TRUE;
}

typedef struct
{
  WeirSpan bytes;
  WeirValue value;
} Item;

static int
compare_items (const void *left, const void *right)
{
  return weir_span_compare (((const Item *) left)->bytes, ((const Item *) right)->bytes);
}

WeirValue
weir_scan_sort_list (const WeirValue *list, WeirArena *arena)
{
  Item *items = weir_arena_alloc (arena, (list->length + 1) * sizeof *items);
  WeirValue *sorted = weir_arena_alloc (arena, (list->length + 1) * sizeof *sorted);
  g_autoptr (GString) bytes = g_string_new (NULL);

  for (guint i = 0; i < list->length; i++)
    {
      weir_canonical_append (g_string_truncate (bytes, 0), &list->as.items[i], arena);
      items[i] = (Item){ { weir_arena_copy (arena, bytes->str, bytes->len), bytes->len },
                         list->as.items[i] };
    }
  qsort (items, list->length, sizeof *items, compare_items);
  for (guint i = 0; i < list->length; i++)
    sorted[i] = items[i].value;
  return weir_value_list (sorted, list->length);
}
