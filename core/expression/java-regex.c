/* Rewrites what Java and PCRE spell differently: Java's \d, \w, \s and POSIX names are ASCII only,
 * its classes nest and intersect, and some escapes and flags differ. */
#include "java-regex.h"

#include <weir/error.h>

/* PCRE counts its steps afresh at each place where it tries a match, so a search as a whole has no
 * limit. Ours try this many places within one anchored match, which does. */
#define WINDOW 16384
#define SEARCH_PREFIX "(?s:.{0," G_STRINGIFY (WINDOW) "}?)\\K(?:"
#define WHOLE_SUFFIX ")\\z"
#define MAX_CLASS_DEPTH 32

typedef struct
{
  const char *at;
  gboolean is_unicode; /* After (?U). */
  const char *problem;
} Translator;

static const struct
{
  const char *name;
  const char *ranges; /* Pairs of first and last, ascending. */
} ascii_classes[] = {
  { "d", "09" },         { "w", "09AZ__az" },
  { "s", "\t\r  " },     { "Digit", "09" },
  { "Space", "\t\r  " }, { "Lower", "az" },
  { "Upper", "AZ" },     { "Alpha", "AZaz" },
  { "Alnum", "09AZaz" }, { "Punct", "!/:@[`{~" },
  { "Graph", "!~" },     { "Print", " ~" },
  { "Blank", "\t\t  " }, { "XDigit", "09AFaf" },
  { "ASCII", "\0\x7f" }, { "Cntrl", "\0\x1f\x7f\x7f" },
};

static const char *const property_aliases[][2] = {
  { "Alphabetic", "L" },     { "Letter", "L" },
  { "javaLetter", "L" },     { "Alpha", "L" },
  { "Digit", "Nd" },         { "javaDigit", "Nd" },
  { "Lowercase", "Ll" },     { "javaLowerCase", "Ll" },
  { "Lower", "Ll" },         { "Uppercase", "Lu" },
  { "javaUpperCase", "Lu" }, { "Upper", "Lu" },
  { "Punctuation", "P" },    { "Punct", "P" },
  { "Alnum", "Xan" },        { "javaLetterOrDigit", "Xan" },
  { "Control", "Cc" },       { "White_Space", "Xsp" },
  { "Space", "Xsp" },        { "javaWhitespace", "Xsp" },
};

static gboolean
append_ascii_class (GString *out, const char *name, gboolean is_negated, gboolean in_class)
{
  for (guint i = 0; i < G_N_ELEMENTS (ascii_classes); i++)
    if (strcmp (ascii_classes[i].name, name) == 0)
      {
        int next = 0;

        g_string_append (out, in_class ? "" : "[");
        for (const char *range = ascii_classes[i].ranges; next == 0 || *range != '\0'; range += 2)
          {
            if (!is_negated)
              g_string_append_printf (out, "\\x%02x-\\x%02x", range[0], range[1]);
            else if (range[0] > next)
              g_string_append_printf (out, "\\x%02x-\\x%02x", next, range[0] - 1);
            next = range[1] + 1;
          }
        if (is_negated)
          g_string_append_printf (out, "\\x%02x-\\x{10ffff}", next);
        g_string_append (out, in_class ? "" : "]");
        return TRUE;
      }
  return FALSE;
}

/* After \p or \P. */
static void
translate_property (Translator *translator, GString *out, char letter, gboolean in_class)
{
  gsize length = strcspn (translator->at, "}");
  g_autofree char *written = NULL;
  const char *name;

  if (*translator->at != '{' || translator->at[length] == '\0')
    {
      g_string_append_printf (out, "\\%c", letter);
      return;
    }
  name = written = g_strndup (translator->at + 1, length - 1);
  translator->at += length + 1;
  if (!translator->is_unicode && append_ascii_class (out, name, letter == 'P', in_class))
    return;
  name += g_str_has_prefix (name, "Is") ? 2 : 0;
  for (guint i = 0; i < G_N_ELEMENTS (property_aliases); i++)
    if (strcmp (property_aliases[i][0], name) == 0)
      name = property_aliases[i][1];
  g_string_append_printf (out, "\\%c{%s}", letter, name);
}

static gunichar
take_digits (Translator *translator, int base, guint least, guint most)
{
  gunichar number = 0;
  guint count = 0;

  for (; count < most && g_ascii_isxdigit (*translator->at)
         && g_ascii_xdigit_value (*translator->at) < base;
       count++)
    number = number * base + g_ascii_xdigit_value (*translator->at++);
  if (count < least)
    translator->problem = "an escape lacks digits";
  return number;
}

/* After \u. */
static gunichar
take_utf16 (Translator *translator)
{
  gunichar unit = take_digits (translator, 16, 4, 4);

  if (unit >> 10 != 0xD800 >> 10 || !g_str_has_prefix (translator->at, "\\u"))
    return unit;
  translator->at += 2;
  return 0x10000 + ((unit & 0x3FF) << 10) + (take_digits (translator, 16, 4, 4) & 0x3FF);
}

/* After \Q. */
static void
translate_quotation (Translator *translator, GString *out)
{
  for (; *translator->at != '\0' && !g_str_has_prefix (translator->at, "\\E");
       translator->at = g_utf8_next_char (translator->at))
    g_string_append_printf (out, "\\x{%x}", g_utf8_get_char (translator->at));
  translator->at += *translator->at != '\0' ? 2 : 0;
}

static void
translate_escape (Translator *translator, GString *out, gboolean in_class)
{
  char letter = translator->at[1];

  translator->at += letter != '\0' ? 2 : 1;
  if (letter == '\0')
    translator->problem = "it ends with a backslash";
  else if (letter == 'Q')
    translate_quotation (translator, out);
  else if (letter == 'p' || letter == 'P')
    translate_property (translator, out, letter, in_class);
  else if (letter == 'u')
    g_string_append_printf (out, "\\x{%x}", take_utf16 (translator));
  else if (letter == '0')
    g_string_append_printf (out, "\\x{%x}",
                            take_digits (translator, 8, 1, *translator->at < '4' ? 3 : 2));
  else if (g_ascii_isalpha (letter) && strchr ("aAbBcdDefhHknrRsStvVwWxXzZ", letter) == NULL)
    translator->problem = "it has an escape that weir does not know";
  else if (translator->is_unicode
           || !append_ascii_class (out, (char[]){ g_ascii_tolower (letter), '\0' },
                                   g_ascii_isupper (letter), in_class))
    g_string_append_printf (out, "\\%c", letter);
}

static void translate_class (Translator *translator, GString *out, guint depth);

/* The members of a class, up to && or its end, as a pattern for one character. Returns whether that
 * is a plain class. */
static gboolean
translate_union (Translator *translator, GString *out, gboolean is_first, guint depth)
{
  g_autoptr (GString) members = g_string_new (NULL);
  g_autoptr (GString) nested = g_string_new (NULL);

  for (; translator->problem == NULL && (is_first || *translator->at != ']')
         && !g_str_has_prefix (translator->at, "&&");
       is_first = FALSE)
    {
      if (*translator->at == '\0')
        translator->problem = "a bracket is not closed";
      else if (*translator->at == '[')
        translate_class (translator, g_string_append_c (nested, '|'), depth + 1);
      else if (*translator->at == '\\')
        translate_escape (translator, members, TRUE);
      else
        {
          if (strchr ("^]:.=", *translator->at) != NULL)
            g_string_append_c (members, '\\');
          g_string_append_c (members, *translator->at++);
        }
    }
  if (members->len == 0)
    g_string_append_printf (out, "(?>%s)", nested->len > 0 ? nested->str + 1 : "(?s:.)");
  else
    g_string_append_printf (out, nested->len > 0 ? "(?>[%s]%s)" : "[%s]%s", members->str,
                            nested->str);
  return members->len > 0 && nested->len == 0;
}

static void
translate_class (Translator *translator, GString *out, guint depth)
{
  gboolean is_negated = *++translator->at == '^', is_plain;
  gssize start = (gssize) out->len;

  if (depth > MAX_CLASS_DEPTH)
    translator->problem = "its brackets nest too deeply";
  translator->at += is_negated;
  is_plain = translate_union (translator, out, TRUE, depth);
  for (; translator->problem == NULL && *translator->at == '&'; is_plain = FALSE)
    {
      translator->at += 2;
      translate_union (translator, g_string_append (out, "(?<="), FALSE, depth);
      g_string_append_c (out, ')');
    }
  translator->at += translator->problem == NULL;

  if (is_plain && is_negated)
    g_string_insert_c (out, start + 1, '^');
  else if (!is_plain)
    g_string_append (g_string_insert (out, start, is_negated ? "(?:(?!" : "(?:"),
                     is_negated ? ")(?s:.))" : ")");
}

static void
translate_group (Translator *translator, GString *out)
{
  g_string_append_c (out, *translator->at++);
  if (*translator->at == '*')
    translator->problem = "a quantifier follows nothing";
  if (*translator->at != '?')
    return;

  g_string_append_c (out, *translator->at++);
  for (; *translator->at != '\0' && strchr ("idmsuxU-", *translator->at) != NULL; translator->at++)
    {
      translator->is_unicode |= *translator->at == 'U';
      if (strchr ("duU", *translator->at) == NULL)
        g_string_append_c (out, *translator->at);
    }
}

/* Returns: (transfer full): what is wrong, or NULL. */
static char *
translate (const char *pattern, GString *out)
{
  Translator translator = { .at = pattern };

  while (*translator.at != '\0' && translator.problem == NULL)
    {
      if (*translator.at == '\\')
        translate_escape (&translator, out, FALSE);
      else if (*translator.at == '[')
        translate_class (&translator, out, 0);
      else if (*translator.at == '(')
        translate_group (&translator, out);
      else
        g_string_append_c (out, *translator.at++);
    }
  return g_strdup (translator.problem);
}

static GRegex *
compile (const char *pattern, char **problem)
{
  g_autoptr (GError) cause = NULL;
  GRegex *regex = g_regex_new (pattern, G_REGEX_ANCHORED, 0, &cause);
  const char *colon = regex == NULL ? g_strrstr (cause->message, ": ") : NULL;

  if (regex == NULL)
    *problem = g_strdup (colon != NULL ? colon + 2 : cause->message);
  return regex;
}

GRegex *
weir_java_regex_new (const char *pattern, gboolean whole, GError **error)
{
  g_autoptr (GString) text = g_string_new (NULL);
  g_autofree char *problem = translate (pattern, text);
  /* On its own first, as our parentheses would mend "a)(b". */
  g_autoptr (GRegex) bare = problem == NULL ? compile (text->str, &problem) : NULL;
  WeirValue given = weir_value_string (pattern);
  g_autofree char *shown = NULL;
  GRegex *regex;

  g_string_append (g_string_prepend (text, whole ? "(?:" : SEARCH_PREFIX),
                   whole ? WHOLE_SUFFIX : ")");
  /* From 2.74 on, GLib has PCRE2, which backtracks on the heap. */
  if (glib_check_version (2, 74, 0) == NULL)
    g_string_prepend (text, "(*LIMIT_HEAP=65536)");
  regex = bare != NULL ? compile (text->str, &problem) : NULL;
  if (regex != NULL)
    return regex;
  shown = weir_value_describe (&given);
  weir_fail_record (error, "expression", "%s is not a regular expression: %s", shown, problem);
  return NULL;
}

/* Each match first checks that the rest of the text is UTF-8, which would make replacing quadratic.
 * So it is shown a little of the text, and more whenever it runs into the end of that. */
static gboolean
match_at (const GRegex *regex, WeirSpan text, gsize from, GMatchInfo **match, GError **error)
{
  for (gsize reach = 512;; reach *= 8)
    {
      gsize end = MIN (from + reach, text.length);

      while (end < text.length && (text.data[end] & 0xC0) == 0x80)
        end++;
      if (g_regex_match_full (regex, text.data, (gssize) end, (int) from,
                              end < text.length ? G_REGEX_MATCH_PARTIAL_HARD : 0, match, error))
        return TRUE;
      if (!g_match_info_is_partial_match (*match))
        return FALSE;
      g_clear_pointer (match, g_match_info_unref);
    }
}

gboolean
weir_java_regex_find (const GRegex *regex, WeirSpan text, gsize from, GMatchInfo **match,
                      GError **error)
{
  g_autoptr (GError) cause = NULL;

  while (!match_at (regex, text, from, match, &cause))
    {
      g_clear_pointer (match, g_match_info_unref);
      if (cause != NULL)
        {
          weir_fail_record (error, "expression",
                            "a regular expression backtracks too much on a text of %" G_GSIZE_FORMAT
                            " bytes",
                            text.length);
          return weir_hint (
              error,
              "Avoid repeats that overlap, as in (a+)+ or .*.*, or make them possessive: a++.");
        }
      if (text.length - from <= WINDOW
          || g_str_has_suffix (g_regex_get_pattern (regex), WHOLE_SUFFIX))
        return TRUE;
      for (guint i = 0; i < WINDOW && from < text.length; i++)
        from += g_utf8_skip[(guchar) text.data[from]];
    }
  return TRUE;
}
