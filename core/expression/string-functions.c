/* The plain str: functions. Texts are UTF-8, but their indexes count UTF-16 units, as Java's do. */
#include "functions.h"

static WeirSpan
slice (WeirSpan text, gsize start, gsize end)
{
  return (WeirSpan){ text.data + start, end - start };
}

static gint64
count_units (WeirSpan text)
{
  gint64 units = 0;

  for (gsize i = 0; i < text.length; i++)
    units += ((text.data[i] & 0xC0) != 0x80) + ((guchar) text.data[i] >= 0xF0);
  return units;
}

/* The offset of @part at or after @from, or -1. */
static gssize
find (WeirSpan text, WeirSpan part, gsize from)
{
  const char *found = memmem (text.data + from, text.length - from, part.data, part.length);

  return found != NULL ? found - text.data : -1;
}

/* GLib's case functions stop at a NUL. */
static gboolean
change_case (const WeirCall *call, char *(*change) (const char *, gssize), WeirValue *result,
             GError **error)
{
  g_autoptr (GString) out = g_string_new (NULL);
  WeirSpan text = weir_call_text (call, 0);

  for (gsize at = 0; at < text.length; at++)
    {
      gsize length = strnlen (text.data + at, text.length - at);
      g_autofree char *piece = g_strndup (text.data + at, length);
      g_autofree char *changed = change (piece, -1);

      at += length;
      g_string_append_len (out, changed, (gssize) strlen (changed) + (at < text.length));
    }
  return weir_give_built (call, out, result, error);
}

WEIR_FUNCTION (to_upper) { return change_case (call, g_utf8_strup, result, error); }
WEIR_FUNCTION (to_lower) { return change_case (call, g_utf8_strdown, result, error); }

WeirSpan
weir_trim (WeirSpan text)
{
  gsize start = 0, end = text.length;

  while (start < end && (guchar) text.data[start] <= ' ')
    start++;
  while (start < end && (guchar) text.data[end - 1] <= ' ')
    end--;
  return slice (text, start, end);
}

WEIR_FUNCTION (trim) { return weir_give_text (result, weir_trim (weir_call_text (call, 0))); }
WEIR_FUNCTION (get_length)
{
  return weir_give (result, weir_value_integer (count_units (weir_call_text (call, 0))));
}
WEIR_FUNCTION (is_null_or_empty)
{
  return weir_give (result, weir_value_boolean (call->arguments[0].length == 0));
}

WEIR_FUNCTION (concat)
{
  WeirSpan a = weir_call_text (call, 0), b = weir_call_text (call, 1);
  char *text;

  if (!weir_check_length (a.length + b.length, error))
    return FALSE;
  text = weir_arena_alloc (call->arena, a.length + b.length + 1);
  memcpy (mempcpy (text, a.data, a.length), b.data, b.length);
  return weir_give_text (result, (WeirSpan){ text, a.length + b.length });
}

WEIR_FUNCTION (contains)
{
  return weir_give (result, weir_value_boolean (
                                find (weir_call_text (call, 0), weir_call_text (call, 1), 0) >= 0));
}

static gboolean
has_at (WeirSpan text, WeirSpan part, gsize offset)
{
  return part.length <= text.length && memcmp (text.data + offset, part.data, part.length) == 0;
}

WEIR_FUNCTION (starts_with)
{
  return weir_give (
      result, weir_value_boolean (has_at (weir_call_text (call, 0), weir_call_text (call, 1), 0)));
}

WEIR_FUNCTION (ends_with)
{
  WeirSpan text = weir_call_text (call, 0), part = weir_call_text (call, 1);

  return weir_give (result, weir_value_boolean (has_at (text, part, text.length - part.length)));
}

static gboolean
give_index (WeirValue *result, WeirSpan text, gssize offset)
{
  return weir_give (result,
                    weir_value_integer (offset >= 0 ? count_units (slice (text, 0, offset)) : -1));
}

WEIR_FUNCTION (index_of)
{
  WeirSpan text = weir_call_text (call, 0);

  return give_index (result, text, find (text, weir_call_text (call, 1), 0));
}

WEIR_FUNCTION (last_index_of)
{
  WeirSpan text = weir_call_text (call, 0), part = weir_call_text (call, 1);
  gssize offset = (gssize) text.length - (gssize) part.length;

  while (offset >= 0 && !has_at (text, part, offset))
    offset--;
  return give_index (result, text, offset);
}

/* Half of a surrogate pair becomes a question mark, as it does when Java writes it out. */
static gboolean
cut (const WeirCall *call, gint64 begin, gint64 end, WeirValue *result, GError **error)
{
  g_autoptr (GString) out = g_string_new (NULL);
  WeirSpan text = weir_call_text (call, 0);
  gint64 unit = 0;

  if (begin < 0 || end < 0 || (begin > end && begin <= count_units (text)))
    return weir_fail_record (
        error, "expression",
        "cannot take the text from index %" G_GINT64_FORMAT " to %" G_GINT64_FORMAT, begin, end);
  for (gsize at = 0; at < text.length && unit < end && begin < end;)
    {
      gsize size = (guchar) g_utf8_skip[(guchar) text.data[at]];
      gint64 next = unit + 1 + (size == 4);

      if (next > begin)
        weir_append_span (out, unit >= begin && next <= end ? slice (text, at, at + size)
                                                            : weir_span ("?"));
      unit = next;
      at += size;
    }
  return weir_give_built (call, out, result, error);
}

WEIR_FUNCTION (substring)
{
  return cut (call, call->arguments[1].as.integer, call->arguments[2].as.integer, result, error);
}
WEIR_FUNCTION (truncate_text)
{
  return cut (call, 0, call->arguments[1].as.integer, result, error);
}

WEIR_FUNCTION (replace)
{
  g_autoptr (GString) out = g_string_new (NULL);
  WeirSpan text = weir_call_text (call, 0), old = weir_call_text (call, 1);
  gsize copied = 0, from = 0;

  for (gssize found; from <= text.length && (found = find (text, old, from)) >= 0;)
    {
      weir_append_span (out, slice (text, copied, found));
      weir_append_span (out, weir_call_text (call, 2));
      if (!weir_check_length (out->len, error))
        return FALSE;
      from = copied = found + old.length;
      if (old.length == 0)
        from += from < text.length ? g_utf8_skip[(guchar) text.data[from]] : 1;
    }
  weir_append_span (out, slice (text, copied, text.length));
  return weir_give_built (call, out, result, error);
}

static gboolean
is_space (const char *character)
{
  gunichar code = g_utf8_get_char (character);

  return g_unichar_isspace (code) || code == '\v' || code == 0x85;
}

/* Unlike str:trim, splitting takes off all of Unicode's white space. */
static WeirSpan
strip (WeirSpan text)
{
  const char *start = text.data, *end = start + text.length;

  while (start < end && is_space (start))
    start = g_utf8_next_char (start);
  while (start < end && is_space (g_utf8_prev_char (end)))
    end = g_utf8_prev_char (end);
  return (WeirSpan){ start, end - start };
}

static gboolean
check_separator (WeirSpan separator, GError **error)
{
  return separator.length > 0
         || weir_fail_record (error, "expression", "cannot split at an empty separator");
}

WEIR_FUNCTION (split)
{
  g_autoptr (GArray) items = g_array_sized_new (FALSE, FALSE, sizeof (WeirValue), 1);
  WeirSpan text = weir_call_text (call, 0), separator = weir_call_text (call, 1);
  gsize size;

  if (!check_separator (separator, error))
    return FALSE;
  for (gsize from = 0; from < text.length;)
    {
      gssize found = find (text, separator, from);
      gsize end = found >= 0 ? (gsize) found : text.length;
      WeirValue item;

      weir_give_text (&item, strip (slice (text, from, end)));
      if (item.length > 0)
        g_array_append_val (items, item);
      from = end + separator.length;
    }
  size = items->len * sizeof (WeirValue);
  return weir_give (
      result, weir_value_list (memcpy (weir_arena_alloc (call->arena, size + 1), items->data, size),
                               items->len));
}

WEIR_FUNCTION (split_pairs)
{
  g_autoptr (GHashTable) seen =
      g_hash_table_new_full (g_bytes_hash, g_bytes_equal, (GDestroyNotify) g_bytes_unref, NULL);
  WeirSpan separator = weir_call_text (call, 2), *names;
  WeirValue pairs = { 0 };
  WeirMap *map;

  if (!check_separator (separator, error) || !split (call, &pairs, error))
    return FALSE;
  names = weir_arena_alloc (call->arena, (pairs.length + 1) * sizeof *names);
  for (guint i = 0; i < pairs.length; i++)
    {
      WeirSpan pair = weir_value_span (&pairs.as.items[i]);
      gssize found = find (pair, separator, 0);

      if (found < 0)
        return weir_fail_to_read (pairs.as.items[i], "a key and a value", error);
      names[i] = slice (pair, 0, found);
      if (!g_hash_table_add (seen, g_bytes_new_static (pair.data, found)))
        return weir_fail_to_read (pairs.as.items[i], "a pair with a key of its own", error);
    }
  map = weir_map_new (call->arena, weir_shape_get (call->arena, names, pairs.length));
  for (guint i = 0; i < pairs.length; i++)
    weir_give_text (&map->values[i],
                    slice (weir_value_span (&pairs.as.items[i]), names[i].length + separator.length,
                           pairs.as.items[i].length));
  return weir_give (result, weir_value_map (map));
}

const WeirFunction weir_concat_function = { "the text", "ss", concat };

const WeirFunction weir_string_functions[] = {
  { "str:toUpper", "s", to_upper },
  { "str:toLower", "s", to_lower },
  { "str:trim", "s", trim },
  { "str:length", "s", get_length },
  { "str:isNullOrEmpty", "s", is_null_or_empty },
  { "str:concat", "ss", concat },
  { "str:contains", "ss", contains },
  { "str:startsWith", "ss", starts_with },
  { "str:endsWith", "ss", ends_with },
  { "str:indexOf", "ss", index_of },
  { "str:lastIndexOf", "ss", last_index_of },
  { "str:substring", "sii", substring },
  { "str:truncate", "si", truncate_text },
  { "str:replace", "sss", replace },
  { "str:split", "ss", split },
  { "str:splitKV", "sss", split_pairs },
  { 0 },
};
