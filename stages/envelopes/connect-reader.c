/* Connect's values as weir's. */
#include "connect.h"

/* PostgreSQL's limit for a bit string that declares its length. */
#define MAX_BITS 83886080

static WeirValue
keep_text (WeirType type, const GString *text, WeirArena *arena)
{
  return weir_value_text (type, weir_arena_copy (arena, text->str, text->len), text->len);
}

static gboolean
read_base64 (const WeirValue *sent, WeirArena *arena, WeirSpan *bytes)
{
  WeirValue value = sent != NULL ? *sent : weir_value_null ();

  if (!weir_json_restore_type (&value, WEIR_TYPE_BYTES, arena))
    return FALSE;
  *bytes = weir_value_get_bytes (&value, arena);
  return TRUE;
}

/* With decimal.format set to NUMERIC, the converter sends a number. */
static gboolean
read_decimal (const WeirValue *digits, gint64 scale, WeirValue *value, WeirArena *arena)
{
  WeirSpan bytes;

  if (digits != NULL && weir_type_is_number (digits->type))
    {
      *value = *digits;
      value->type = WEIR_TYPE_DECIMAL;
      return TRUE;
    }
  return read_base64 (digits, arena, &bytes) && bytes.length > 0
         && weir_decimal_from_unscaled (bytes, scale, arena, value, NULL);
}

/* MySQL's times and PostgreSQL's intervals may be negative, or longer than a day. */
static WeirValue
read_clock (const WeirConnectType *type, gint64 count, WeirArena *arena)
{
  guint64 size = count < 0 ? -(guint64) count : (guint64) count, unit = (guint64) type->per_second;
  guint64 seconds = size / unit;
  char *text =
      weir_arena_printf (arena, "%s%02" G_GUINT64_FORMAT ":%02u:%02u.%09u", count < 0 ? "-" : "",
                         seconds / 3600, (guint) (seconds / 60 % 60), (guint) (seconds % 60),
                         (guint) (size % unit * (WEIR_CONNECT_NANOSECONDS / unit)));
  gsize length = strlen (text);

  while (text[length - 1] == '0')
    length--;
  return weir_value_text (type->type, text, length - (text[length - 1] == '.'));
}

static gboolean
read_count (const WeirConnectType *type, WeirValue *value, WeirArena *arena)
{
  gint64 count, seconds, nanoseconds = 0;
  WeirDateTime time;

  if (!weir_value_get_integer (value, &count))
    return FALSE;
  if (type->form == WEIR_FORM_CLOCK)
    {
      *value = read_clock (type, count, arena);
      return TRUE;
    }
  if (count == WEIR_CONNECT_INFINITY || count == WEIR_CONNECT_MINUS_INFINITY)
    {
      *value = weir_value_string (count > 0 ? "infinity" : "-infinity");
      value->type = (guint8) type->type;
      return TRUE;
    }

  if (type->form == WEIR_FORM_DAYS)
    seconds = CLAMP (count, G_MININT32, G_MAXINT32) * WEIR_CONNECT_DAY;
  else
    {
      seconds = count / type->per_second;
      nanoseconds = count % type->per_second * (WEIR_CONNECT_NANOSECONDS / type->per_second);
    }
  if (!weir_datetime_from_epoch (seconds, nanoseconds, NULL, &time, NULL))
    return FALSE;
  *value = weir_datetime_to_value (&time, type->type, arena);
  return TRUE;
}

static gboolean
read_iso (WeirType type, WeirValue *value, WeirArena *arena)
{
  WeirSpan text = weir_span_of_string (value);
  WeirValue sent = *value;
  WeirDateTime time;

  if (weir_span_is (text, "infinity") || weir_span_is (text, "-infinity"))
    {
      value->type = (guint8) type;
      return TRUE;
    }
  if (type == WEIR_TYPE_DATE && text.length > 0 && text.data[text.length - 1] == 'Z')
    sent.length--;
  if (text.data == NULL || !weir_datetime_from_value (&sent, &time, NULL))
    return FALSE;
  *value = weir_datetime_to_value (&time, type, arena);
  return TRUE;
}

/* The bytes are little-endian, and may lack their leading zeros. */
static gboolean
read_bits (const WeirConnectField *field, WeirConnectSystem system, WeirValue *value,
           WeirArena *arena)
{
  gsize count = field->size <= MAX_BITS ? (gsize) field->size : 0;
  guint64 number = 0;
  WeirSpan bytes;
  char *text;

  if (!read_base64 (value, arena, &bytes))
    return FALSE;
  if (system == WEIR_CONNECT_MYSQL)
    {
      for (gsize i = bytes.length; i-- > 0;)
        number = number << 8 | (guint8) bytes.data[i];
      *value = weir_value_string (weir_arena_printf (arena, "%" G_GUINT64_FORMAT, number));
      return bytes.length <= sizeof number
             && weir_json_restore_type (
                 value, field->size < 64 ? WEIR_TYPE_INTEGER : WEIR_TYPE_DECIMAL, arena);
    }

  for (gsize bit = count; bit < bytes.length * 8; bit++)
    if (((guint8) bytes.data[bit / 8] >> bit % 8 & 1) != 0)
      count = bit + 1;
  text = weir_arena_alloc (arena, count + 1);
  for (gsize bit = 0; bit < count; bit++)
    text[count - 1 - bit] =
        bit / 8 < bytes.length && ((guint8) bytes.data[bit / 8] >> bit % 8 & 1) != 0 ? '1' : '0';
  *value = weir_value_text (WEIR_TYPE_STRING, text, count);
  return TRUE;
}

static gboolean
read_point (const WeirMap *point, WeirValue *value, WeirArena *arena)
{
  const WeirValue *x = weir_member (point, "x"), *y = weir_member (point, "y");

  if (x == NULL || y == NULL || !weir_type_is_number (x->type) || !weir_type_is_number (y->type))
    return FALSE;
  *value = weir_value_string (
      weir_arena_printf (arena, "(%s,%s)", weir_span_dup (weir_value_get_text (x, arena), arena),
                         weir_span_dup (weir_value_get_text (y, arena), arena)));
  return TRUE;
}

/* MySQL puts the SRID before the WKB. PostGIS reads hex digits, with the SRID inside. */
static gboolean
read_geometry (const WeirMap *shape, WeirConnectSystem system, WeirValue *value, WeirArena *arena)
{
  guint32 srid = GUINT32_TO_LE ((guint32) weir_member_integer (shape, "srid", 0));
  g_autoptr (GString) text = g_string_new (NULL);
  WeirSpan wkb;

  if (!read_base64 (weir_member (shape, "wkb"), arena, &wkb))
    return FALSE;
  if (system == WEIR_CONNECT_MYSQL)
    {
      g_string_append_len (text, (const char *) &srid, sizeof srid);
      g_string_append_len (text, wkb.data, (gssize) wkb.length);
      *value = weir_value_bytes (weir_arena_copy (arena, text->str, text->len), text->len);
      return TRUE;
    }
  for (gsize i = 0; i < wkb.length; i++)
    g_string_append_printf (text, "%02X", (guint8) wkb.data[i]);
  *value = keep_text (WEIR_TYPE_STRING, text, arena);
  return TRUE;
}

/* As PostgreSQL prints an item of an array. */
static void
append_item (GString *out, const WeirValue *item, WeirArena *arena)
{
  WeirSpan text = weir_value_get_text (item, arena);
  gboolean is_quoted =
      text.length == 0 || (text.length == 4 && g_ascii_strncasecmp (text.data, "null", 4) == 0);

  if (item->type == WEIR_TYPE_NULL || item->type == WEIR_TYPE_BOOLEAN)
    {
      g_string_append (out, item->type == WEIR_TYPE_NULL ? "NULL" : item->as.boolean ? "t" : "f");
      return;
    }
  for (gsize i = 0; i < text.length; i++)
    is_quoted |= strchr ("{},\"\\ \t\n\r\v\f", text.data[i]) != NULL;
  g_string_append (out, is_quoted ? "\"" : "");
  for (gsize i = 0; i < text.length; i++)
    {
      if (text.data[i] == '"' || text.data[i] == '\\')
        g_string_append_c (out, '\\');
      g_string_append_c (out, text.data[i]);
    }
  g_string_append (out, is_quoted ? "\"" : "");
}

static gboolean
read_array (const WeirConnectField *field, WeirConnectSystem system, WeirValue *value,
            WeirArena *arena, GError **error)
{
  WeirValue *items = weir_arena_alloc (arena, value->length * sizeof *items);
  g_autoptr (GString) text = NULL;

  /* Text within text would double its backslashes at each level. */
  WeirConnectSystem inner =
      field->members->type->form >= WEIR_FORM_ARRAY ? WEIR_CONNECT_OTHER : system;

  for (guint i = 0; i < value->length; i++)
    {
      items[i] = value->as.items[i];
      if (!weir_connect_read (field->members, inner, &items[i], arena, error))
        return FALSE;
    }
  *value = weir_value_list (items, value->length);
  if (system != WEIR_CONNECT_POSTGRES)
    return TRUE;

  text = g_string_new ("{");
  for (guint i = 0; i < value->length; i++)
    append_item (g_string_append (text, i > 0 ? "," : ""), &items[i], arena);
  *value = keep_text (WEIR_TYPE_STRING, g_string_append_c (text, '}'), arena);
  return TRUE;
}

/* The result has the schema's shape. A field that was not sent is absent. */
static gboolean
read_struct (const WeirConnectField *field, WeirConnectSystem system, WeirValue *value,
             WeirArena *arena, GError **error)
{
  const WeirMap *sent = value->as.map;
  WeirMap *map = weir_map_new (arena, field->shape);

  for (gsize i = 0; i < sent->count; i++)
    {
      WeirSpan name = weir_shape_get_names (sent->shape)[i];
      int index = sent->shape == field->shape ? (int) i
                  : field->n_members > 0      ? weir_shape_find (field->shape, name)
                                              : -1;

      if (index < 0)
        return weir_fail_record (error, "malformed", "field \"%s\" is not in the schema",
                                 name.data);
      map->values[index] = sent->values[i];
      if (!weir_connect_read (&field->members[index], system, &map->values[index], arena, error))
        {
          g_prefix_error (error, "field \"%s\": ", name.data);
          return FALSE;
        }
    }
  *value = weir_value_map (map);
  return TRUE;
}

static gboolean
read_scalar (const WeirConnectField *field, WeirConnectSystem system, WeirValue *value,
             WeirArena *arena)
{
  const WeirConnectType *type = field->type;
  const WeirMap *parts = weir_map_of (value);

  switch (type->form)
    {
    case WEIR_FORM_PLAIN:
    case WEIR_FORM_ZONED_TIME:
      return weir_json_restore_type (value, type->type, arena);
    case WEIR_FORM_DECIMAL:
      return read_decimal (value, field->scale, value, arena);
    case WEIR_FORM_VARIABLE_DECIMAL:
      return read_decimal (weir_member (parts, "value"),
                           weir_member_integer (parts, "scale", G_MAXINT), value, arena);
    case WEIR_FORM_DAYS:
    case WEIR_FORM_CLOCK:
    case WEIR_FORM_EPOCH:
      return read_count (type, value, arena);
    case WEIR_FORM_ISO:
      return read_iso (type->type, value, arena);
    case WEIR_FORM_BITS:
      return read_bits (field, system, value, arena);
    case WEIR_FORM_POINT:
    case WEIR_FORM_GEOMETRY:
      return type->form == WEIR_FORM_POINT && system != WEIR_CONNECT_MYSQL
                 ? read_point (parts, value, arena)
                 : read_geometry (parts, system, value, arena);
    default:
      return type->form == WEIR_FORM_ANY;
    }
}

gboolean
weir_connect_read (const WeirConnectField *field, WeirConnectSystem system, WeirValue *value,
                   WeirArena *arena, GError **error)
{
  WeirValue sent = *value;

  if (value->type <= WEIR_TYPE_NULL)
    return TRUE;
  if (field->type->form == WEIR_FORM_STRUCT && value->type == WEIR_TYPE_MAP)
    return read_struct (field, system, value, arena, error);
  if (field->type->form == WEIR_FORM_ARRAY && value->type == WEIR_TYPE_LIST)
    return read_array (field, system, value, arena, error);
  return read_scalar (field, system, value, arena) || weir_connect_refuse (field, &sent, error);
}
