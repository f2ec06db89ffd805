/* Values as JSON. This is a list's or a map's text, so it stands here rather than with the
 * formats. */
#include "shape-private.h"
#include "text.h"
#include "value-private.h"

#include <weir/format.h>

/* GString's own calls cost more than the copy for the short pieces that JSON is made of. The
 * functions below leave the NUL to the public ones. */
static inline char *
reserve (GString *out, gsize size)
{
  if (G_UNLIKELY (out->len + size >= out->allocated_len))
    {
      gsize length = out->len;

      g_string_set_size (out, length + size);
      out->len = length;
    }
  return out->str + out->len;
}

/* For short text, two copies of a fixed size, which may overlap, are quicker than a call. */
static inline char *
copy (char *to, WeirSpan text)
{
  gsize length = text.length;

  if (length > 16)
    memcpy (to, text.data, length);
  else if (length >= 8)
    {
      memcpy (to, text.data, 8);
      memcpy (to + length - 8, text.data + length - 8, 8);
    }
  else if (length >= 4)
    {
      memcpy (to, text.data, 4);
      memcpy (to + length - 4, text.data + length - 4, 4);
    }
  else if (length > 0)
    {
      to[0] = text.data[0];
      to[length / 2] = text.data[length / 2];
      to[length - 1] = text.data[length - 1];
    }
  return to + length;
}

static inline void
put (GString *out, WeirSpan text)
{
  copy (reserve (out, text.length), text);
  out->len += text.length;
}

static inline void
put_char (GString *out, char c)
{
  *reserve (out, 1) = c;
  out->len++;
}

static void
put_escape (GString *out, char c)
{
  static const char letters[] = {
    ['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n', ['\f'] = 'f', ['\r'] = 'r', ['"'] = '"', ['\\'] = '\\'
  };
  char escape[] = "\\u00..";

  if (letters[(guint8) c] != '\0')
    {
      put_char (out, '\\');
      put_char (out, letters[(guint8) c]);
      return;
    }
  weir_hex_encode ((WeirSpan){ &c, 1 }, escape + 4);
  put (out, weir_span (escape));
}

static inline void
put_string (GString *out, WeirSpan text)
{
  const char *end = text.data + text.length;

  put_char (out, '"');
  for (const char *p = text.data; p < end;)
    {
      const char *stop = weir_skip_json_text (p, end, FALSE);

      put (out, (WeirSpan){ p, (gsize) (stop - p) });
      if (stop < end)
        put_escape (out, *stop++);
      p = stop;
    }
  put_char (out, '"');
}

static void
put_bytes (GString *out, const WeirValue *value)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  WeirSpan bytes = weir_value_get_bytes (value, arena);
  g_autofree char *base64 = g_base64_encode ((const guchar *) bytes.data, bytes.length);

  put_string (out, weir_span (base64));
}

/* Line breaks in a JSON text are white space, since strings must escape theirs. */
static void
put_json (GString *out, WeirSpan text)
{
  char *to = reserve (out, text.length);

  for (gsize i = 0; i < text.length; i++)
    to[i] = (char) (text.data[i] == '\n' || text.data[i] == '\r' ? ' ' : text.data[i]);
  out->len += text.length;
}

static inline void
put_number (GString *out, const WeirValue *value)
{
  char buffer[WEIR_NUMBER_TEXT_SIZE];
  WeirSpan text = value->encoding == WEIR_ENCODING_TEXT
                      ? weir_value_span (value)
                      : weir_value_get_scalar_text (value, buffer);
  gboolean is_integer;

  /* An integer's text is digits after perhaps a sign, so only its start can be amiss. */
  if (text.length > 0
      && ((value->type == WEIR_TYPE_INTEGER && text.data[0] > '0' && text.data[0] <= '9')
          || weir_json_number_length (text.data, text.data + text.length, &is_integer)
                 == text.length))
    put (out, text);
  else
    put_string (out, text);
}

static inline void
put_key (GString *out, const WeirShape *shape, gsize index, char separator)
{
  WeirSpan name = shape->names[index];
  char *to;

  if (!shape->is_plain)
    {
      put_char (out, separator);
      put_string (out, name);
      put_char (out, ':');
      return;
    }
  to = reserve (out, name.length + 4);
  out->len += name.length + 4;
  to[0] = separator;
  to[1] = '"';
  to = copy (to + 2, name);
  to[0] = '"';
  to[1] = ':';
}

static void put_map (GString *out, const WeirMap *map);
static void put_list (GString *out, const WeirValue *list);

WEIR_ALWAYS_INLINE void
put_value (GString *out, const WeirValue *value)
{
  switch (value->type)
    {
    case WEIR_TYPE_ABSENT:
    case WEIR_TYPE_NULL:
      put (out, weir_span ("null"));
      break;
    case WEIR_TYPE_BOOLEAN:
      put (out, value->as.boolean ? weir_span ("true") : weir_span ("false"));
      break;
    case WEIR_TYPE_INTEGER:
    case WEIR_TYPE_DOUBLE:
    case WEIR_TYPE_DECIMAL:
      put_number (out, value);
      break;
    case WEIR_TYPE_BYTES:
      put_bytes (out, value);
      break;
    case WEIR_TYPE_JSON:
      put_json (out, weir_value_span (value));
      break;
    case WEIR_TYPE_LIST:
      put_list (out, value);
      break;
    case WEIR_TYPE_MAP:
      put_map (out, value->as.map);
      break;
    default:
      put_string (out, weir_value_span (value));
    }
}

static void
put_list (GString *out, const WeirValue *list)
{
  put_char (out, '[');
  for (guint i = 0; i < list->length; i++)
    {
      if (i > 0)
        put_char (out, ',');
      put_value (out, &list->as.items[i]);
    }
  put_char (out, ']');
}

static void
put_map (GString *out, const WeirMap *map)
{
  char separator = '{';

  for (gsize i = 0; i < map->count; i++)
    {
      if (map->values[i].type == WEIR_TYPE_ABSENT)
        continue;
      put_key (out, map->shape, i, separator);
      put_value (out, &map->values[i]);
      separator = ',';
    }
  if (separator == '{')
    put_char (out, '{');
  put_char (out, '}');
}

void
weir_json_append (GString *out, const WeirValue *value)
{
  put_value (out, value);
  out->str[out->len] = '\0';
}

void
weir_json_append_string (GString *out, WeirSpan text)
{
  put_string (out, text);
  out->str[out->len] = '\0';
}

void
weir_json_append_key (GString *out, const WeirRecord *record)
{
  const WeirTable *table = weir_record_get_table (record);
  gsize start = out->len;

  for (guint i = 0; i < table->n_key; i++)
    {
      const WeirValue *value = weir_map_lookup (weir_record_get_row (record), table->key[i]);

      if (value == NULL)
        {
          out->len = start;
          break;
        }
      put_char (out, i == 0 ? '{' : ',');
      put_string (out, weir_span (table->key[i]));
      put_char (out, ':');
      put_value (out, value);
    }
  if (out->len > start)
    put_char (out, '}');
  out->str[out->len] = '\0';
}
