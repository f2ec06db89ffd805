#include "marker.h"

/* Shapes cannot hold a text, so two points far off the map stand for them. */
static const char *const marked_shapes[] = { "AQEAACDmEAAAAAAA/IPXl8EAAAD8g9eXwQ==",
                                             "AQEAACDmEAAADCHn/f9/ZkAYQs77/39WQA==" };

/* As Java's UUID.nameUUIDFromBytes(). */
static char *
make_uuid (const char *text)
{
  g_autofree char *hex = g_compute_checksum_for_string (G_CHECKSUM_MD5, text, -1);

  return g_strdup_printf ("%.8s-%.4s-3%.3s-%x%.3s-%.12s", hex, hex + 8, hex + 13,
                          (guint) (g_ascii_xdigit_value (hex[16]) & 3) | 8, hex + 17, hex + 20);
}

gboolean
weir_marker_init (WeirMarker *marker, const WeirFormatConfig *config, GError **error)
{
  const char *text = config->unavailable_value;
  GString *hstore;

  if (text == NULL || *text == '\0')
    {
      weir_fail (error, WEIR_ERROR_INVALID, "\"unavailable_value\" is empty");
      return weir_hint (error, "Give it a text that no column holds, or leave it out.");
    }
  hstore = g_string_new ("{");
  weir_put_text (hstore, text, text);
  *marker = (WeirMarker){ .text = g_strdup (text),
                          .base64 = g_base64_encode ((const guchar *) text, strlen (text)),
                          .uuid = make_uuid (text),
                          .hstore = g_string_free (g_string_append_c (hstore, '}'), FALSE),
                          .length = strlen (text) };
  return TRUE;
}

void
weir_marker_clear (WeirMarker *marker)
{
  g_free (marker->text);
  g_free (marker->base64);
  g_free (marker->uuid);
  g_free (marker->hstore);
}

static gboolean
matches_text (const WeirMarker *marker, WeirSpan text)
{
  return text.length >= marker->length
         && (weir_span_is (text, marker->text) || weir_span_is (text, marker->base64)
             || weir_span_is (text, marker->hstore));
}

/* An array of integers has one for each of its bytes. */
static gboolean
matches_list (const WeirMarker *marker, const WeirValue *items, gsize count)
{
  gint64 integer;

  if (count == 1 && items->type == WEIR_TYPE_STRING)
    return matches_text (marker, weir_span_of_string (items))
           || weir_span_is (weir_span_of_string (items), marker->uuid);
  for (gsize i = 0; count == marker->length && i < count; i++)
    if (!weir_value_get_integer (&items[i], &integer) || integer != (gint8) marker->text[i])
      return FALSE;
  return count == marker->length;
}

static gboolean
matches (const WeirMarker *marker, const WeirValue *value)
{
  WeirSpan shape;

  if (value->type == WEIR_TYPE_LIST)
    return matches_list (marker, value->as.items, value->length);
  if (value->type != WEIR_TYPE_MAP)
    return matches_text (marker, weir_span_of_string (value));

  shape = weir_member_text (value->as.map, "wkb");
  return weir_span_is (weir_member_text (value->as.map, marker->text), marker->text)
         || weir_span_is (weir_member_text (value->as.map, "value"), marker->base64)
         || weir_span_is (shape, marked_shapes[0]) || weir_span_is (shape, marked_shapes[1]);
}

gboolean
weir_marker_remove (const WeirMarker *marker, WeirMap *row)
{
  gboolean has_any = FALSE;

  for (gsize i = 0; row != NULL && i < row->count; i++)
    if (row->values[i].type >= WEIR_TYPE_STRING && matches (marker, &row->values[i]))
      {
        row->values[i] = (WeirValue){ 0 };
        has_any = TRUE;
      }
  return has_any;
}

static gboolean
write_text (const WeirMarker *marker, const WeirConnectType *type, GString *out)
{
  if (type->form != WEIR_FORM_ANY
      && (type->form != WEIR_FORM_PLAIN || type->type < WEIR_TYPE_STRING))
    return FALSE;
  weir_json_append_string (
      out, weir_span_of (type->type == WEIR_TYPE_BYTES ? marker->base64 : marker->text));
  return TRUE;
}

gboolean
weir_marker_write (const WeirMarker *marker, const WeirConnectField *field, GString *out)
{
  const WeirConnectType *item;
  gsize start = out->len;

  if (field->type->form != WEIR_FORM_ARRAY)
    return write_text (marker, field->type, out);

  item = field->members->type;
  g_string_append_c (out, '[');
  if (item == weir_connect_type_get (".Uuid"))
    weir_json_append_string (out, weir_span_of (marker->uuid));
  else if (item->type == WEIR_TYPE_INTEGER)
    for (gsize i = 0; i < marker->length; i++)
      g_string_append_printf (out, "%s%d", i > 0 ? "," : "", (gint8) marker->text[i]);
  else if (!write_text (marker, item, out))
    {
      g_string_truncate (out, start);
      return FALSE;
    }
  g_string_append_c (out, ']');
  return TRUE;
}

static gboolean
is_filler (const WeirConnectField *field, const WeirValue *value)
{
  WeirSpan text = weir_span_of_string (value);
  double real;

  if (field != NULL && weir_value_equal (value, &field->fallback))
    return TRUE;
  if (value->type == WEIR_TYPE_NULL || (field != NULL && field->is_optional))
    return value->type <= WEIR_TYPE_NULL;

  switch (value->type)
    {
    case WEIR_TYPE_ABSENT:
      return TRUE;
    case WEIR_TYPE_BOOLEAN:
      return !value->as.boolean;
    case WEIR_TYPE_STRING:
      return text.length == 0 || weir_span_is (text, "AA==") || weir_span_is (text, "{}")
             || weir_span_is (text, "0") || weir_span_is (text, "00:00:00Z")
             || weir_span_starts_with (text, "1970-01-01T00:00:00");
    case WEIR_TYPE_LIST:
      return value->length == 0;
    case WEIR_TYPE_MAP:
      for (gsize i = 0; i < value->as.map->count; i++)
        if (!is_filler (NULL, &value->as.map->values[i]))
          return FALSE;
      return TRUE;
    default:
      return weir_value_get_double (value, &real) && real == 0;
    }
}

void
weir_remove_fillers (const WeirConnectField *fields, const WeirTable *table, WeirMap *old)
{
  const WeirSpan *names = weir_shape_get_names (old->shape);
  gboolean has_fields = fields != NULL && fields->shape == old->shape;
  gboolean has_only_key = table->n_key > 0;

  for (gsize i = 0; has_only_key && i < old->count; i++)
    has_only_key = weir_table_has_key_column (table, names[i].data)
                   || is_filler (has_fields ? &fields->members[i] : NULL, &old->values[i]);

  for (gsize i = 0; i < old->count; i++)
    {
      /* Even where the key is not known, this is no JSON text. */
      gboolean is_no_value = has_fields && fields->members[i].type->type == WEIR_TYPE_JSON
                             && weir_span_is (weir_span_of_string (&old->values[i]), "");

      if (is_no_value || (has_only_key && !weir_table_has_key_column (table, names[i].data)))
        old->values[i] = (WeirValue){ 0 };
    }
}
