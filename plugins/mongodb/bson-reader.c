#include "bson-private.h"

#include <math.h>

/* The fields of most documents fit on the stack. */
#define FEW_FIELDS 32

/* More than a server stores, and few enough for a line of `changes` to hold. */
#define MAX_DEPTH 220

typedef struct
{
  WeirArena *arena;
  GError **error;
} Reader;

static gboolean read_value (Reader *reader, const bson_iter_t *iter, guint depth, WeirValue *value);

static gboolean
fail_malformed (Reader *reader)
{
  return weir_fail_record (reader->error, "malformed", "the document is not well-formed BSON");
}

static WeirValue
with_subtype (WeirValue value, guint8 subtype)
{
  value.subtype = subtype;
  return value;
}

static WeirValue
copy_text (Reader *reader, WeirType type, WeirSubtype subtype, const char *text, gsize length)
{
  return with_subtype (
      weir_value_text (type, weir_arena_copy (reader->arena, text, length), length), subtype);
}

/* The element that @iter is on, as the only one of a document, and with the name "v". */
static bson_t *
isolate (const bson_iter_t *iter)
{
  guint32 start = iter->key + bson_iter_key_len (iter) + 1;
  WeirSpan payload = { (const char *) iter->raw + start, iter->next_off - start };

  return weir_bson_new_element (bson_iter_type (iter), (WeirSpan){ "v", 1 }, payload);
}

/* What nothing else can spell: text that is not UTF-8, a name that is used twice, and the like. */
static WeirValue
read_verbatim (Reader *reader, const bson_iter_t *iter)
{
  g_autoptr (bson_t) alone = isolate (iter);
  g_autofree char *digits = g_base64_encode (bson_get_data (alone), alone->len);
  const char *text =
      weir_arena_printf (reader->arena, "{\"" WEIR_BSON_VERBATIM "\":\"%s\"}", digits);

  return with_subtype (weir_value_text (WEIR_TYPE_JSON, text, strlen (text)),
                       WEIR_SUBTYPE_EXTENDED);
}

/* Replaces @value unless it would be written as the same bytes. */
static void
ensure_exact (Reader *reader, const bson_iter_t *iter, WeirValue *value)
{
  g_autoptr (bson_t) alone = isolate (iter);
  g_auto (bson_t) written = BSON_INITIALIZER;

  if (!weir_bson_append_value (&written, (WeirSpan){ "v", 1 }, value, reader->arena, NULL)
      || !bson_equal (alone, &written))
    *value = read_verbatim (reader, iter);
}

static WeirValue
read_extended (Reader *reader, const bson_iter_t *iter)
{
  g_autoptr (bson_t) alone = isolate (iter);
  gsize length = 0;
  char *json = bson_as_canonical_extended_json (alone, &length);
  WeirValue whole, value = { 0 };

  if (json != NULL && weir_json_parse ((WeirSpan){ json, length }, reader->arena, &whole, NULL)
      && whole.as.map->count == 1)
    {
      WeirSpan text = weir_value_get_text (&whole.as.map->values[0], reader->arena);

      value = copy_text (reader, WEIR_TYPE_JSON, WEIR_SUBTYPE_EXTENDED, text.data, text.length);
    }
  bson_free (json);
  ensure_exact (reader, iter, &value);
  return value;
}

static WeirValue
read_text (Reader *reader, const bson_iter_t *iter,
           const char *(*get) (const bson_iter_t *, uint32_t *), WeirSubtype subtype)
{
  guint32 length;
  const char *text = get (iter, &length);

  if (!weir_utf8_validate ((WeirSpan){ text, length }) || text[length] != '\0')
    return read_verbatim (reader, iter);
  return copy_text (reader, WEIR_TYPE_STRING, subtype, text, length);
}

static WeirValue
read_double (Reader *reader, const bson_iter_t *iter)
{
  WeirValue value = weir_value_double (bson_iter_double (iter));

  if (!isnan (value.as.real))
    return value;
  value.subtype = signbit (value.as.real) ? WEIR_SUBTYPE_NEGATIVE : WEIR_SUBTYPE_NONE;
  ensure_exact (reader, iter, &value);
  return value;
}

static WeirValue
read_decimal (Reader *reader, const bson_iter_t *iter)
{
  char text[BSON_DECIMAL128_STRING];
  bson_decimal128_t decimal;
  WeirValue value;

  bson_iter_decimal128 (iter, &decimal);
  bson_decimal128_to_string (&decimal, text);
  value = copy_text (reader, WEIR_TYPE_DECIMAL, WEIR_SUBTYPE_NONE, text, strlen (text));
  if (strcmp (text, "NaN") == 0 && decimal.high >> 63 != 0)
    value.subtype = WEIR_SUBTYPE_NEGATIVE;
  /* Only such a small coefficient is sure to be in its one proper form. */
  if ((decimal.high >> 61 & 3) == 3 || (decimal.high << 15) != 0)
    ensure_exact (reader, iter, &value);
  return value;
}

static WeirValue
read_binary (Reader *reader, const bson_iter_t *iter)
{
  char uuid[WEIR_BSON_UUID_LENGTH], *next = uuid;
  bson_subtype_t subtype;
  const guint8 *bytes;
  guint32 length;

  bson_iter_binary (iter, &subtype, &length, &bytes);
  if (subtype != BSON_SUBTYPE_UUID || length != 16)
    return with_subtype (weir_value_bytes (weir_arena_copy (reader->arena, bytes, length), length),
                         (guint8) subtype);

  for (guint i = 0; i < length; i++)
    {
      if (weir_bson_uuid_has_dash (i))
        *next++ = '-';
      *next++ = "0123456789abcdef"[bytes[i] >> 4];
      *next++ = "0123456789abcdef"[bytes[i] & 15];
    }
  return copy_text (reader, WEIR_TYPE_STRING, WEIR_SUBTYPE_UUID, uuid, sizeof uuid);
}

static gboolean
count_elements (Reader *reader, const bson_iter_t *start, guint *count)
{
  bson_iter_t iter = *start;

  for (*count = 0; bson_iter_next (&iter);)
    ++*count;
  return (iter.err_off == 0 && iter.off + 1 == start->len && start->raw[iter.off] == 0)
         || fail_malformed (reader);
}

/* Sets @map to NULL if its names cannot be those of a map. */
static gboolean
read_map (Reader *reader, bson_iter_t *iter, guint depth, const WeirMap **map)
{
  g_autofree WeirSpan *many = NULL;
  WeirSpan few[FEW_FIELDS], *names = few;
  bson_iter_t ahead = *iter;
  const WeirShape *shape;
  WeirMap *made;
  guint count;

  *map = NULL;
  if (!count_elements (reader, iter, &count))
    return FALSE;
  if (count > FEW_FIELDS)
    names = many = g_new (WeirSpan, count);
  for (guint i = 0; i < count && bson_iter_next (&ahead); i++)
    {
      names[i] = (WeirSpan){ bson_iter_key (&ahead), bson_iter_key_len (&ahead) };
      if (!weir_utf8_validate (names[i]))
        return TRUE;
    }
  shape = weir_shape_get (reader->arena, names, count);
  if (weir_shape_has_repeats (shape))
    return TRUE;

  *map = made = weir_map_new (reader->arena, shape);
  for (guint i = 0; bson_iter_next (iter); i++)
    if (!read_value (reader, iter, depth + 1, &made->values[i]))
      return FALSE;
  return TRUE;
}

/* The names of an array's items mean nothing, and are not kept. */
static gboolean
read_list (Reader *reader, bson_iter_t *iter, guint depth, WeirValue *value)
{
  WeirValue *items;
  guint count;

  if (!count_elements (reader, iter, &count))
    return FALSE;
  items = weir_arena_alloc (reader->arena, count * sizeof *items);
  *value = weir_value_list (items, count);
  for (guint i = 0; bson_iter_next (iter); i++)
    if (!read_value (reader, iter, depth + 1, &items[i]))
      return FALSE;
  return TRUE;
}

static gboolean
read_nested (Reader *reader, const bson_iter_t *iter, guint depth, WeirValue *value)
{
  const WeirMap *map;
  bson_iter_t inner;
  bson_t child;

  if (depth >= MAX_DEPTH)
    return weir_fail_record (reader->error, "too_deep", "the document is nested more than %d deep",
                             MAX_DEPTH);
  if (!weir_bson_iter_get_document (iter, &child) || !bson_iter_init (&inner, &child))
    return fail_malformed (reader);
  if (BSON_ITER_HOLDS_ARRAY (iter))
    return read_list (reader, &inner, depth, value);
  if (!read_map (reader, &inner, depth, &map))
    return FALSE;
  *value = map != NULL ? weir_value_map (map) : read_verbatim (reader, iter);
  return TRUE;
}

static WeirValue
read_scalar (Reader *reader, const bson_iter_t *iter)
{
  char digits[25];
  gint64 integer;

  switch (bson_iter_type (iter))
    {
    case BSON_TYPE_NULL:
      return weir_value_null ();
    case BSON_TYPE_UNDEFINED:
      return with_subtype (weir_value_null (), WEIR_SUBTYPE_UNDEFINED);
    case BSON_TYPE_BOOL:
      return weir_value_boolean (bson_iter_bool (iter));
    case BSON_TYPE_INT32:
      return weir_value_integer (bson_iter_int32 (iter));
    case BSON_TYPE_INT64:
      integer = bson_iter_int64 (iter);
      return with_subtype (weir_value_integer (integer),
                           integer == (gint32) integer ? WEIR_SUBTYPE_INT64 : WEIR_SUBTYPE_NONE);
    case BSON_TYPE_DOUBLE:
      return read_double (reader, iter);
    case BSON_TYPE_DECIMAL128:
      return read_decimal (reader, iter);
    case BSON_TYPE_UTF8:
      return read_text (reader, iter, bson_iter_utf8, WEIR_SUBTYPE_NONE);
    case BSON_TYPE_CODE:
      return read_text (reader, iter, bson_iter_code, WEIR_SUBTYPE_CODE);
    case BSON_TYPE_SYMBOL:
      return read_text (reader, iter, bson_iter_symbol, WEIR_SUBTYPE_SYMBOL);
    case BSON_TYPE_OID:
      bson_oid_to_string (bson_iter_oid (iter), digits);
      return copy_text (reader, WEIR_TYPE_STRING, WEIR_SUBTYPE_OBJECT_ID, digits,
                        sizeof digits - 1);
    case BSON_TYPE_BINARY:
      return read_binary (reader, iter);
    case BSON_TYPE_DATE_TIME:
      return weir_bson_date_to_value (bson_iter_date_time (iter), reader->arena);
    default:
      return read_extended (reader, iter);
    }
}

static gboolean
read_value (Reader *reader, const bson_iter_t *iter, guint depth, WeirValue *value)
{
  if (BSON_ITER_HOLDS_DOCUMENT (iter) || BSON_ITER_HOLDS_ARRAY (iter))
    return read_nested (reader, iter, depth, value);
  *value = read_scalar (reader, iter);
  return TRUE;
}

gboolean
weir_bson_to_value (const bson_iter_t *iter, WeirArena *arena, WeirValue *value, GError **error)
{
  return read_value (&(Reader){ arena, error }, iter, 1, value);
}

const WeirMap *
weir_bson_to_map (const bson_t *document, WeirArena *arena, GError **error)
{
  Reader reader = { arena, error };
  const WeirMap *map;
  bson_iter_t iter;

  if (!(bson_iter_init (&iter, document) || fail_malformed (&reader))
      || !read_map (&reader, &iter, 0, &map))
    return NULL;
  if (map == NULL)
    weir_fail_record (error, "malformed",
                      "the document has two fields of one name, or a name that is not UTF-8");
  return map;
}

static gboolean
find (const bson_t *document, const char *path, bson_iter_t *found)
{
  bson_iter_t iter;

  return bson_iter_init (&iter, document) && bson_iter_find_descendant (&iter, path, found);
}

const char *
weir_bson_get_text (const bson_t *document, const char *path)
{
  bson_iter_t found;

  return find (document, path, &found) ? bson_iter_utf8 (&found, NULL) : NULL;
}

gint64
weir_bson_get_integer (const bson_t *document, const char *path)
{
  bson_iter_t found;

  return find (document, path, &found) ? bson_iter_as_int64 (&found) : 0;
}

gboolean
weir_bson_iter_get_document (const bson_iter_t *iter, bson_t *child)
{
  const guint8 *bytes;
  guint32 length;

  if (BSON_ITER_HOLDS_ARRAY (iter))
    bson_iter_array (iter, &length, &bytes);
  else
    bson_iter_document (iter, &length, &bytes);
  return bytes != NULL && bson_init_static (child, bytes, length);
}

gboolean
weir_bson_get_document (const bson_t *document, const char *path, bson_t *child)
{
  bson_iter_t found;

  return find (document, path, &found) && weir_bson_iter_get_document (&found, child);
}
