#include "bson-private.h"

#include <float.h>
#include <math.h>

/* What a server stores at most. Much more would make it refuse the whole command. */
#define MAX_DEPTH 180

typedef struct
{
  WeirArena *arena;
  GError **error;
  guint depth;
} Writer;

/* Where a value goes. */
typedef struct
{
  bson_t *document;
  const char *name;
  int length;
} Place;

#define AT(place) (place).document, (place).name, (place).length

static gboolean write_value (Writer *writer, Place place, const WeirValue *value);

bson_t *
weir_bson_new_element (bson_type_t type, WeirSpan name, WeirSpan payload)
{
  guint32 size = (guint32) (4 + 1 + name.length + 1 + payload.length + 1);
  bson_t *document = bson_new ();
  guint8 *bytes = memset (bson_reserve_buffer (document, size), 0, size);

  memcpy (bytes, &(guint32){ GUINT32_TO_LE (size) }, 4);
  bytes[4] = (guint8) type;
  memcpy (bytes + 5, name.data, name.length);
  memcpy (bytes + 6 + name.length, payload.data, payload.length);
  return document;
}

/* Copies the value of a document's only element, whose name is one letter. */
static gboolean
write_only_element (Place place, const guint8 *bytes, gsize size)
{
  const gsize start = 4 + 1 + 2;
  g_autoptr (bson_t) element = NULL;
  bson_iter_t iter;

  if (!bson_iter_init_from_data (&iter, bytes, size) || !bson_iter_next (&iter)
      || bson_iter_key_len (&iter) != 1 || iter.next_off + 1 != size)
    return FALSE;
  element = weir_bson_new_element (bytes[4], (WeirSpan){ place.name, (gsize) place.length },
                                   (WeirSpan){ (const char *) bytes + start, size - start - 1 });
  return bson_concat (place.document, element);
}

static gboolean
write_extended (Writer *writer, Place place, const WeirValue *parsed)
{
  const WeirValue *verbatim =
      parsed->type == WEIR_TYPE_MAP ? weir_map_lookup (parsed->as.map, WEIR_BSON_VERBATIM) : NULL;
  WeirSpan text = weir_value_get_text (verbatim != NULL ? verbatim : parsed, writer->arena);
  g_autofree char *terminated = g_strndup (text.data, text.length), *json = NULL;
  g_autofree guint8 *bytes = NULL;
  g_autoptr (bson_t) read = NULL;
  gsize size = 0;

  if (verbatim != NULL)
    {
      bytes = g_base64_decode (terminated, &size);
      return write_only_element (place, bytes, size);
    }
  json = g_strconcat ("{\"v\":", terminated, "}", NULL);
  read = bson_new_from_json ((const guint8 *) json, -1, NULL);
  return read != NULL && write_only_element (place, bson_get_data (read), read->len);
}

void
weir_bson_edit_scalars (WeirValue *value, void (*edit) (WeirValue *scalar))
{
  if (value->type == WEIR_TYPE_LIST)
    for (guint i = 0; i < value->length; i++)
      weir_bson_edit_scalars ((WeirValue *) &value->as.items[i], edit);
  else if (value->type == WEIR_TYPE_MAP)
    for (gsize i = 0; i < value->as.map->count; i++)
      weir_bson_edit_scalars ((WeirValue *) &value->as.map->values[i], edit);
  else
    edit (value);
}

static gboolean
fits_double (const WeirValue *number)
{
  double real;
  int order;

  if (!weir_value_get_double (number, &real))
    return FALSE;
  if (number->length <= DBL_DIG && isnormal (real))
    return TRUE;
  return weir_decimal_compare (*number, weir_value_double (real), &order, NULL) && order == 0;
}

static gboolean
read_decimal (const WeirValue *number, bson_decimal128_t *decimal)
{
  g_autofree char *text = g_strndup (number->as.text, number->length);

  return bson_decimal128_from_string (text, decimal);
}

static void
settle_number (WeirValue *value)
{
  bson_decimal128_t decimal;

  if (value->type == WEIR_TYPE_DOUBLE && !fits_double (value))
    value->type = WEIR_TYPE_DECIMAL;
  if (value->type != WEIR_TYPE_DECIMAL || read_decimal (value, &decimal))
    return;
  value->type = WEIR_TYPE_STRING;
  value->subtype = WEIR_SUBTYPE_CODE;
}

gboolean
weir_bson_parse_json (WeirSpan text, WeirArena *arena, WeirValue *value, GError **error)
{
  if (!weir_json_parse (text, arena, value, error))
    return FALSE;
  weir_bson_edit_scalars (value, settle_number);
  return TRUE;
}

static gboolean
write_json (Writer *writer, Place place, const WeirValue *value)
{
  WeirValue parsed;

  if (!weir_bson_parse_json ((WeirSpan){ value->as.text, value->length }, writer->arena, &parsed,
                             writer->error))
    return FALSE;
  if (value->subtype == WEIR_SUBTYPE_EXTENDED && write_extended (writer, place, &parsed))
    return TRUE;
  return write_value (writer, place, &parsed);
}

static gboolean
write_text (Writer *writer, Place place, const WeirValue *value)
{
  WeirSpan text = weir_value_get_text (value, writer->arena);

  return bson_append_utf8 (AT (place), text.length > 0 ? text.data : "", (int) text.length);
}

static gboolean
read_uuid (const WeirValue *value, guint8 bytes[16])
{
  const char *next = value->as.text;

  for (guint i = 0; value->length == WEIR_BSON_UUID_LENGTH && i < 16; i++, next += 2)
    {
      if (weir_bson_uuid_has_dash (i) && *next++ != '-')
        return FALSE;
      if (!g_ascii_isxdigit (next[0]) || !g_ascii_isxdigit (next[1]))
        return FALSE;
      bytes[i] = (guint8) (g_ascii_xdigit_value (next[0]) << 4 | g_ascii_xdigit_value (next[1]));
    }
  return value->length == WEIR_BSON_UUID_LENGTH;
}

/* Code and symbols are laid out like strings. */
static gboolean
write_text_as (Writer *writer, Place place, const WeirValue *value, bson_type_t type)
{
  g_auto (bson_t) alone = BSON_INITIALIZER;
  guint8 *bytes;

  if (!write_text (writer, (Place){ &alone, "v", 1 }, value))
    return FALSE;
  bytes = (guint8 *) weir_arena_copy (writer->arena, bson_get_data (&alone), alone.len);
  bytes[4] = (guint8) type;
  return write_only_element (place, bytes, alone.len);
}

/* A subtype that the text does not fit is passed over. */
static gboolean
write_string (Writer *writer, Place place, const WeirValue *value)
{
  guint8 uuid[16];
  bson_oid_t id;

  if (value->subtype == WEIR_SUBTYPE_OBJECT_ID && value->length == 2 * sizeof id
      && bson_oid_is_valid (value->as.text, value->length))
    {
      bson_oid_init_from_string (&id, value->as.text);
      return bson_append_oid (AT (place), &id);
    }
  if (value->subtype == WEIR_SUBTYPE_UUID && read_uuid (value, uuid))
    return bson_append_binary (AT (place), BSON_SUBTYPE_UUID, uuid, sizeof uuid);
  if (value->subtype == WEIR_SUBTYPE_CODE)
    return write_text_as (writer, place, value, BSON_TYPE_CODE);
  if (value->subtype == WEIR_SUBTYPE_SYMBOL)
    return write_text_as (writer, place, value, BSON_TYPE_SYMBOL);
  return write_text (writer, place, value);
}

/* One that does not fit stays text, which loses no digit. */
static gboolean
write_decimal (Writer *writer, Place place, const WeirValue *value)
{
  bson_decimal128_t decimal;

  if (!read_decimal (value, &decimal))
    return write_text (writer, place, value);
  if (value->subtype == WEIR_SUBTYPE_NEGATIVE)
    decimal.high |= G_GUINT64_CONSTANT (1) << 63;
  return bson_append_decimal128 (AT (place), &decimal);
}

static gboolean
write_number (Writer *writer, Place place, const WeirValue *value)
{
  gint64 integer;
  double real;

  if (value->type == WEIR_TYPE_INTEGER && weir_value_get_integer (value, &integer))
    return integer == (gint32) integer && value->subtype != WEIR_SUBTYPE_INT64
               ? bson_append_int32 (AT (place), (gint32) integer)
               : bson_append_int64 (AT (place), integer);
  if (value->type != WEIR_TYPE_DOUBLE || !weir_value_get_double (value, &real))
    return write_decimal (writer, place, value);
  if (isnan (real))
    real = copysign (NAN, value->subtype == WEIR_SUBTYPE_NEGATIVE ? -1 : 1);
  return bson_append_double (AT (place), real);
}

static gboolean
write_fields (Writer *writer, bson_t *document, const WeirMap *map)
{
  const WeirSpan *names = weir_shape_get_names (map->shape);

  for (gsize i = 0; i < map->count; i++)
    if (!write_value (writer, (Place){ document, names[i].data, (int) names[i].length },
                      &map->values[i]))
      return FALSE;
  return TRUE;
}

WeirBsonItemName
weir_bson_name_item (guint index)
{
  WeirBsonItemName name;
  char digits[sizeof name.text];
  const char *text;

  bson_uint32_to_string (index, &text, digits, sizeof digits);
  g_strlcpy (name.text, text, sizeof name.text);
  return name;
}

static gboolean
write_items (Writer *writer, bson_t *array, const WeirValue *list)
{
  for (guint i = 0; i < list->length; i++)
    {
      WeirValue item = list->as.items[i];
      WeirBsonItemName name = weir_bson_name_item (i);
      Place place = { array, name.text, (int) strlen (name.text) };

      item.type = MAX (item.type, WEIR_TYPE_NULL);
      if (!write_value (writer, place, &item))
        return FALSE;
    }
  return TRUE;
}

static gboolean
write_nested (Writer *writer, Place place, const WeirValue *value)
{
  gboolean is_list = value->type == WEIR_TYPE_LIST, is_written;
  bson_t child;

  if (writer->depth >= MAX_DEPTH)
    return weir_fail_record (writer->error, "too_deep", "a value is nested too deeply for MongoDB");
  if (!(is_list ? bson_append_array_begin : bson_append_document_begin) (AT (place), &child))
    return FALSE;
  writer->depth++;
  is_written =
      is_list ? write_items (writer, &child, value) : write_fields (writer, &child, value->as.map);
  writer->depth--;
  return (is_list ? bson_append_array_end : bson_append_document_end) (place.document, &child)
         && is_written;
}

/* Returns FALSE with no error if the library does, which is when a document outgrows 2 GiB. */
static gboolean
write_value (Writer *writer, Place place, const WeirValue *value)
{
  gboolean is_exact;
  gint64 milliseconds;
  WeirSpan bytes;

  if (value->type != WEIR_TYPE_ABSENT && memchr (place.name, '\0', (gsize) place.length) != NULL)
    return weir_fail_record (writer->error, "invalid_name",
                             "MongoDB cannot hold a field whose name has a NUL");
  switch (value->type)
    {
    case WEIR_TYPE_ABSENT:
      return TRUE;
    case WEIR_TYPE_NULL:
      return value->subtype == WEIR_SUBTYPE_UNDEFINED ? bson_append_undefined (AT (place))
                                                      : bson_append_null (AT (place));
    case WEIR_TYPE_BOOLEAN:
      return bson_append_bool (AT (place), value->as.boolean);
    case WEIR_TYPE_INTEGER:
    case WEIR_TYPE_DOUBLE:
    case WEIR_TYPE_DECIMAL:
      return write_number (writer, place, value);
    case WEIR_TYPE_STRING:
      return write_string (writer, place, value);
    case WEIR_TYPE_BYTES:
      bytes = weir_value_get_bytes (value, writer->arena);
      return bson_append_binary (AT (place), value->subtype,
                                 (const guint8 *) (bytes.length > 0 ? bytes.data : ""),
                                 (guint32) bytes.length);
    case WEIR_TYPE_DATE:
    case WEIR_TYPE_TIMESTAMP:
    case WEIR_TYPE_ZONED_TIMESTAMP:
      return weir_bson_date_from_value (value, &milliseconds, &is_exact)
                 ? bson_append_date_time (AT (place), milliseconds)
                 : write_text (writer, place, value);
    case WEIR_TYPE_JSON:
      return write_json (writer, place, value);
    case WEIR_TYPE_LIST:
    case WEIR_TYPE_MAP:
      return write_nested (writer, place, value);
    default:
      return write_text (writer, place, value);
    }
}

static gboolean
explain_failure (GError **error)
{
  if (error != NULL && *error == NULL)
    weir_fail_record (error, "too_large", "the document is too large for MongoDB");
  return FALSE;
}

gboolean
weir_bson_append_value (bson_t *document, WeirSpan name, const WeirValue *value, WeirArena *arena,
                        GError **error)
{
  return write_value (&(Writer){ arena, error }, (Place){ document, name.data, (int) name.length },
                      value)
         || explain_failure (error);
}

gboolean
weir_bson_append_fields (bson_t *document, const WeirMap *map, WeirArena *arena, GError **error)
{
  return write_fields (&(Writer){ arena, error }, document, map) || explain_failure (error);
}
