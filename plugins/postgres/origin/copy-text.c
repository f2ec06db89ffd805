#include "copy-text.h"

#include "types.h"

/* Works in place, and returns the new end. COPY TO writes no escapes but these. */
static char *
unescape (char *text, const char *end)
{
  static const char letters[] = "bfnrtv\\", meanings[] = "\b\f\n\r\t\v\\";
  char *out = text;

  for (const char *in = text; in < end; in++)
    {
      const char *letter;

      if (*in != '\\')
        *out++ = *in;
      else if (++in < end && (letter = memchr (letters, *in, sizeof letters - 1)) != NULL)
        *out++ = meanings[letter - letters];
      else
        return NULL;
    }
  return out;
}

static gboolean
decode_fields (char *field, char *end, const WeirTable *table, WeirMap *row)
{
  char *escape = memchr (field, '\\', (gsize) (end - field));

  if (table->n_columns == 0)
    return field == end;

  for (guint i = 0; i < table->n_columns; i++)
    {
      char *tab = memchr (field, '\t', (gsize) (end - field));
      char *field_end = tab != NULL ? tab : end, *text_end = field_end;
      gboolean is_null = FALSE;

      if ((tab == NULL) != (i == table->n_columns - 1))
        return FALSE;
      if (escape != NULL && escape < field_end)
        {
          is_null = field_end - field == 2 && field[0] == '\\' && field[1] == 'N';
          if (!is_null && (text_end = unescape (escape, field_end)) == NULL)
            return FALSE;
          escape = memchr (field_end, '\\', (gsize) (end - field_end));
        }
      row->values[i] =
          is_null ? weir_value_null ()
                  : weir_pg_value (table->columns[i].type, field, (gsize) (text_end - field));
      field = field_end + 1;
    }
  return TRUE;
}

WeirMap *
weir_pg_decode_copy_row (WeirSpan line, const WeirTable *table, WeirArena *arena, GError **error)
{
  char *copy = weir_arena_copy (arena, line.data, line.length);
  WeirMap *row = weir_map_new (arena, table->shape);

  if (line.length > 0 && copy[line.length - 1] == '\n'
      && decode_fields (copy, copy + line.length - 1, table, row))
    return row;
  weir_fail (error, WEIR_ERROR_FATAL, "cannot decode a copied row as %u columns", table->n_columns);
  return NULL;
}
