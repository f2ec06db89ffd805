/* The str: functions that take a regular expression. */
#include "functions.h"
#include "java-regex.h"

/* NULL data: the group took no part in the match. */
static WeirSpan
get_group (const GMatchInfo *match, int group)
{
  int start = -1, end = -1;

  if (!g_match_info_fetch_pos (match, group, &start, &end) || start < 0)
    return (WeirSpan){ 0 };
  return (WeirSpan){ g_match_info_get_string (match) + start, (gsize) (end - start) };
}

static gboolean
check_group (const GRegex *regex, gint64 group, GError **error)
{
  return (group >= 0 && group <= g_regex_get_capture_count (regex))
         || weir_fail_record (error, "expression",
                              "the regular expression has no group %" G_GINT64_FORMAT, group);
}

WEIR_FUNCTION (matches)
{
  g_autoptr (GMatchInfo) match = NULL;

  return weir_java_regex_find (call->objects[1], weir_call_text (call, 0), 0, &match, error)
         && weir_give (result, weir_value_boolean (match != NULL));
}

WEIR_FUNCTION (capture)
{
  g_autoptr (GMatchInfo) match = NULL;
  gint64 number = call->arguments[2].as.integer;
  WeirSpan group;

  if (!weir_java_regex_find (call->objects[1], weir_call_text (call, 0), 0, &match, error))
    return FALSE;
  if (match == NULL)
    return weir_give (result, weir_value_null ());
  if (!check_group (call->objects[1], number, error))
    return FALSE;
  group = get_group (match, (int) number);
  return group.data != NULL ? weir_give_text (result, group)
                            : weir_give (result, weir_value_null ());
}

/* Reads the 1 or {name} after a dollar. Returns a negative number if there is no such group. */
static int
take_group (const GRegex *regex, const char **at, const char *end)
{
  const char *brace = *at < end && **at == '{' ? memchr (*at, '}', end - *at) : NULL;
  int group = -1;

  if (brace != NULL)
    {
      g_autofree char *name = g_strndup (*at + 1, brace - *at - 1);

      *at = brace + 1;
      return g_regex_get_string_number (regex, name);
    }
  /* As many digits as name a group. */
  for (; *at < end && g_ascii_isdigit (**at); (*at)++)
    {
      int longer = MAX (group, 0) * 10 + (**at - '0');

      if (longer > g_regex_get_capture_count (regex))
        break;
      group = longer;
    }
  return group;
}

static gboolean
append_replacement (GString *out, WeirSpan replacement, const GMatchInfo *match, GError **error)
{
  const char *at = replacement.data, *end = at + replacement.length;

  while (at < end && weir_check_length (out->len, NULL))
    {
      char first = *at++;
      int group = first == '$' ? take_group (g_match_info_get_regex (match), &at, end) : 0;

      if (group < 0 || (first == '\\' && at == end))
        {
          weir_fail_record (
              error, "expression",
              "the replacement has a $ that names no group, or ends with a backslash");
          return weir_hint (error, "Put a backslash before a plain $ or backslash.");
        }
      if (first == '$')
        weir_append_span (out, get_group (match, group));
      else
        g_string_append_c (out, first == '\\' ? *at++ : first);
    }
  return weir_check_length (out->len, error);
}

WEIR_FUNCTION (replace_all)
{
  g_autoptr (GString) out = g_string_new (NULL);
  WeirSpan text = weir_call_text (call, 0);
  gsize copied = 0;

  for (gsize from = 0; from <= text.length;)
    {
      g_autoptr (GMatchInfo) match = NULL;
      WeirSpan found;

      if (!weir_java_regex_find (call->objects[1], text, from, &match, error))
        return FALSE;
      if (match == NULL)
        break;
      found = get_group (match, 0);
      g_string_append_len (out, text.data + copied, found.data - text.data - (gssize) copied);
      if (!append_replacement (out, weir_call_text (call, 2), match, error))
        return FALSE;
      from = copied = found.data + found.length - text.data;
      if (found.length == 0)
        from += from < text.length ? g_utf8_skip[(guchar) text.data[from]] : 1;
    }
  weir_append_span (out, (WeirSpan){ text.data + copied, text.length - copied });
  return weir_give_built (call, out, result, error);
}

const WeirFunction weir_regex_functions[] = {
  { "str:matches", "sW", matches },
  { "str:regExCapture", "sRi", capture },
  { "str:replaceAll", "sRs", replace_all },
  { 0 },
};
