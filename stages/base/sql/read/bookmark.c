#include "bookmark.h"

#include "capture.h"

/* The version, then a GVariant as text: the copy, the time, the basis, each value's type and bytes,
 * and the hashes. */
#define VERSION "1"
#define FORMAT "(txsa(ss)s)"

void
weir_sql_keep (WeirSqlKept *kept, const WeirValue *value)
{
  kept->value = *value;
  if (value->encoding != WEIR_ENCODING_TEXT && value->type != WEIR_TYPE_BYTES)
    return;
  if (kept->storage == NULL)
    kept->storage = g_string_new (NULL);
  g_string_append_len (g_string_truncate (kept->storage, 0), value->as.text, value->length);
  kept->value.as.text = kept->storage->str;
}

void
weir_sql_kept_clear (WeirSqlKept *kept)
{
  if (kept->storage != NULL)
    g_string_free (kept->storage, TRUE);
  *kept = (WeirSqlKept){ 0 };
}

WeirSqlBookmark *
weir_sql_bookmark_new (void)
{
  WeirSqlBookmark *bookmark = g_new0 (WeirSqlBookmark, 1);

  bookmark->values = g_array_new (FALSE, TRUE, sizeof (WeirSqlKept));
  g_array_set_clear_func (bookmark->values, (GDestroyNotify) weir_sql_kept_clear);
  bookmark->seen = g_array_new (FALSE, FALSE, sizeof (guint64));
  return bookmark;
}

void
weir_sql_bookmark_free (WeirSqlBookmark *bookmark)
{
  g_array_unref (bookmark->values);
  g_array_unref (bookmark->seen);
  g_free (bookmark->basis);
  g_free (bookmark->label);
  g_free (bookmark);
}

const WeirValue *
weir_sql_bookmark_get (const WeirSqlBookmark *bookmark, guint index)
{
  static const WeirValue absent;

  return index < bookmark->values->len ? &g_array_index (bookmark->values, WeirSqlKept, index).value
                                       : &absent;
}

void
weir_sql_bookmark_set (WeirSqlBookmark *bookmark, guint index, const WeirValue *value)
{
  const WeirValue copy = *value; /* It may be in the array, which may move. */

  if (index >= bookmark->values->len)
    g_array_set_size (bookmark->values, index + 1);
  weir_sql_keep (&g_array_index (bookmark->values, WeirSqlKept, index), &copy);
}

char *
weir_sql_bookmark_write (const WeirSqlBookmark *bookmark)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autofree char *seen = g_base64_encode ((const guchar *) bookmark->seen->data,
                                           bookmark->seen->len * sizeof (guint64));
  g_autoptr (GVariant) state = NULL;
  GVariantBuilder values;

  g_variant_builder_init (&values, G_VARIANT_TYPE ("a(ss)"));
  for (guint i = 0; i < bookmark->values->len; i++)
    {
      const WeirValue *value = weir_sql_bookmark_get (bookmark, i);
      WeirSpan bytes = weir_value_get_bytes (value, arena);
      g_autofree char *escaped = g_uri_escape_bytes (
          (const guint8 *) (bytes.length > 0 ? bytes.data : ""), bytes.length, NULL);

      g_variant_builder_add (&values, "(ss)", weir_type_get_name (value->type), escaped);
    }
  state = g_variant_ref_sink (g_variant_new (FORMAT, bookmark->copy, bookmark->time,
                                             bookmark->basis != NULL ? bookmark->basis : "",
                                             &values, seen));
  return g_string_free (g_variant_print_string (state, g_string_new (VERSION " "), FALSE), FALSE);
}

static gboolean
read_value (WeirSqlBookmark *bookmark, const char *type_name, const char *escaped)
{
  g_autoptr (GBytes) bytes = g_uri_unescape_bytes (escaped, -1, NULL, NULL);
  WeirValue value;
  WeirType type;
  const char *data;
  gsize length;

  if (bytes == NULL || !weir_type_from_name ((WeirSpan){ type_name, strlen (type_name) }, &type)
      || type >= WEIR_TYPE_LIST)
    return FALSE;

  data = g_bytes_get_data (bytes, &length);
  if (type <= WEIR_TYPE_NULL)
    value = (WeirValue){ .type = (guint8) type };
  else if (type == WEIR_TYPE_BOOLEAN)
    value = weir_value_boolean (strcmp (escaped, "true") == 0);
  else
    value = type == WEIR_TYPE_BYTES ? weir_value_bytes (data, length)
                                    : weir_value_text (type, data, length);
  weir_sql_bookmark_set (bookmark, bookmark->values->len, &value);
  return TRUE;
}

static gboolean
read_state (WeirSqlBookmark *bookmark, const char *text)
{
  g_autoptr (GVariant) state = g_variant_parse (G_VARIANT_TYPE (FORMAT), text, NULL, NULL, NULL);
  g_autoptr (GVariantIter) values = NULL;
  g_autofree char *base64 = NULL;
  g_autofree guchar *seen = NULL;
  const char *type, *escaped;
  gsize length;

  if (state == NULL)
    return FALSE;
  g_variant_get (state, FORMAT, &bookmark->copy, &bookmark->time, &bookmark->basis, &values,
                 &base64);
  while (g_variant_iter_next (values, "(&s&s)", &type, &escaped))
    if (!read_value (bookmark, type, escaped))
      return FALSE;
  seen = g_base64_decode (base64, &length);
  g_array_append_vals (bookmark->seen, seen, (guint) (length / sizeof (guint64)));
  return length % sizeof (guint64) == 0;
}

WeirSqlBookmark *
weir_sql_bookmark_read (const WeirMark *mark, GError **error)
{
  g_autoptr (WeirSqlBookmark) bookmark = weir_sql_bookmark_new ();

  if (!weir_capture_check_version (mark, VERSION, error))
    return NULL;
  bookmark->number = weir_capture_read_number (mark->position);
  bookmark->label = g_strdup (mark->label);
  if (g_utf8_validate (mark->state, -1, NULL)
      && read_state (bookmark, mark->state + strlen (VERSION)))
    return g_steal_pointer (&bookmark);
  weir_fail (error, WEIR_ERROR_FATAL, "the stored position of partition %s is damaged",
             mark->partition);
  weir_hint (error, "Start over with `weir reset`.");
  return NULL;
}
