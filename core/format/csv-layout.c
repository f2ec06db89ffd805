/* A CSV text's delimiter and columns, from the options or from its header. */
#include "csv.h"
#include "shape-private.h"
#include "spelling-private.h"
#include "value-private.h"

gboolean
weir_csv_get_delimiter (const WeirFormatConfig *config, char *delimiter, GError **error)
{
  const char *text = config->delimiter != NULL ? config->delimiter : "";

  if (strcmp (text, "tab") == 0 || strcmp (text, "\\t") == 0)
    text = "\t";
  *delimiter = *text;
  if (*text == '\0' || (text[1] == '\0' && strchr ("\"\r\n", *text) == NULL))
    return TRUE;

  weir_fail (error, WEIR_ERROR_INVALID, "\"%s\" cannot be a delimiter", text);
  return weir_hint (error,
                    "Give one ASCII character other than a quote or a line break, or \"tab\".");
}

gboolean
weir_csv_get_columns (const WeirFormatConfig *config, const WeirShape **shape, GError **error)
{
  guint count = config->columns != NULL ? config->columns->len : 0;
  g_autofree WeirSpan *names = g_new (WeirSpan, count);

  for (guint i = 0; i < count; i++)
    names[i] = weir_span (config->columns->pdata[i]);
  *shape = count > 0 ? weir_shape_get (NULL, names, count) : NULL;
  if (*shape != NULL && (*shape)->has_repeats)
    return weir_fail (error, WEIR_ERROR_INVALID, "\"%s\" stands twice in \"columns\"",
                      weir_shape_get_repeat (*shape));
  return TRUE;
}

WeirCsvStyle
weir_csv_guess_style (WeirSpan text, char delimiter)
{
  gsize counts[256] = { 0 }, padded[256] = { 0 };
  gboolean in_quotes = FALSE, in_first_cell = text.length > 0 && *text.data == '"';
  guint8 best = (guint8) delimiter;

  /* Until the delimiter is known, only the first cell is sure to be quoted over a line break. */
  for (gsize i = 0;
       i < text.length && ((in_quotes && in_first_cell) || !weir_csv_is_line_break (text.data[i]));
       i++)
    {
      guint8 byte = (guint8) text.data[i];

      in_first_cell &= in_quotes || byte == '"';
      in_quotes ^= byte == '"';
      if (in_quotes || byte == '\0')
        continue;
      counts[byte]++;
      padded[byte] += i + 1 < text.length && text.data[i + 1] == ' ';
    }
  for (const char *candidate = WEIR_CSV_DELIMITERS; delimiter == '\0' && *candidate != '\0';
       candidate++)
    if (counts[(guint8) *candidate] > counts[best])
      best = (guint8) *candidate;
  return (WeirCsvStyle){ (char) best, counts[best] > 0 && padded[best] == counts[best] };
}

const WeirShape *
weir_csv_name_columns (const WeirValue *cells, gsize count, gboolean may_be_title, WeirArena *arena,
                       gsize *n_spare, GError **error)
{
  WeirSpan *names = weir_arena_alloc (arena, count * sizeof *names);
  gsize n_named = 0, last_named = 0;
  const WeirShape *shape;

  for (gsize i = 0; i < count; i++)
    {
      WeirSpan trimmed = weir_span_trim (weir_value_span (&cells[i]));
      const char *name = weir_arena_copy (arena, trimmed.data, trimmed.length);

      n_named += *name != '\0';
      last_named = *name != '\0' ? i : last_named;
      names[i] = weir_span (
          *name != '\0' ? name : weir_arena_printf (arena, "column_%" G_GSIZE_FORMAT, i + 1));
    }
  *n_spare = count - last_named - 1;

  /* A title fills the first cell alone, and the headings of groups of columns leave gaps. */
  if (may_be_title && 2 * n_named <= count
      && (last_named == 0 || (last_named >= n_named && cells[0].length > 0)))
    {
      weir_fail (error, WEIR_ERROR_FATAL,
                 "cannot read CSV: the header names only %" G_GSIZE_FORMAT " of %" G_GSIZE_FORMAT
                 " columns",
                 n_named, count);
      weir_hint (error, WEIR_CSV_TITLE_HINT "If not, list the names under \"columns\".");
      return NULL;
    }
  shape = weir_shape_get (NULL, names, count);
  if (!shape->has_repeats)
    return shape;

  weir_fail (error, WEIR_ERROR_FATAL, "cannot read CSV: the header names column \"%s\" twice",
             weir_shape_get_repeat (shape));
  weir_hint (error, "Give each column a name of its own under \"columns\".");
  return NULL;
}

gboolean
weir_csv_looks_like_header (const WeirValue *cells, gsize count)
{
  for (gsize i = 0; i < count; i++)
    if (cells[i].length == 0 || !g_unichar_isalpha (g_utf8_get_char (cells[i].as.text)))
      return FALSE;
  return TRUE;
}

/* The only column with a name like @name, or else @name. */
static const char *
find_alike (const WeirShape *columns, const char *name)
{
  const char *found = name;
  guint count = 0;

  for (guint i = 0; i < columns->count; i++)
    if (weir_names_are_alike (columns->names[i].data, name))
      {
        found = columns->names[i].data;
        count++;
      }
  return count == 1 ? found : name;
}

const WeirTable *
weir_csv_describe_table (const WeirTable *table, const WeirShape *columns, char delimiter)
{
  WeirTable draft = table != NULL ? *table : (WeirTable){ 0 };
  g_autofree const char **key = g_new (const char *, draft.n_key);

  for (guint i = 0; i < draft.n_key; i++)
    key[i] = find_alike (columns, draft.key[i]);
  draft.key = key;

  /* Spreadsheets write semicolons where the comma is taken, and there 1.234 is a thousand. */
  if (delimiter == ';')
    draft.spelling = weir_spelling_doubt_point (draft.spelling);
  return weir_table_intern (&draft);
}
