/* Finds a character of a scalar in the file. Folding and indentation change only white space, so
 * it is enough to walk the other characters of both side by side. */
#include "yaml-tree.h"

#define WHITE_SPACE " \t\r\n"

typedef struct
{
  const WeirDiagnostics *diagnostics;
  WeirPlace place;
  const char *at;
} Cursor;

static void
next_line (Cursor *cursor)
{
  cursor->place = (WeirPlace){ cursor->place.line + 1, 1 };
  cursor->at = weir_diagnostics_get_line (cursor->diagnostics, cursor->place.line);
}

static void
advance (Cursor *cursor, gsize characters)
{
  for (; characters > 0 && *cursor->at != '\0'; characters--, cursor->place.column++)
    cursor->at = g_utf8_next_char (cursor->at);
}

/* Crosses no more lines than @lines, as the file's end looks like empty ones. */
static void
skip_space (Cursor *cursor, char style, gsize lines)
{
  while (TRUE)
    {
      gboolean is_escape = style == '"' && *cursor->at == '\\';

      if (*cursor->at == '\0' && lines-- > 0)
        next_line (cursor);
      else if (*cursor->at == ' ' || *cursor->at == '\t'
               || (is_escape && strchr ("nrt \t", cursor->at[1]) != NULL))
        advance (cursor, 1 + is_escape);
      else
        return;
    }
}

/* How many characters of the file spell @character; 0 if they spell another. */
static gsize
measure (const char *at, char style, const char *character)
{
  if (style == '"' && *at == '\\')
    return at[1] == 'x' ? 4 : at[1] == 'u' ? 6 : at[1] == 'U' ? 10 : 2;
  if (g_utf8_get_char (at) != g_utf8_get_char (character))
    return 0;
  return style == '\'' && *at == '\'' ? 2 : 1;
}

WeirPlace
weir_yaml_locate (const WeirYaml *scalar, gsize offset, const WeirDiagnostics *diagnostics)
{
  Cursor cursor = { diagnostics,
                    { scalar->place.line, 1 },
                    weir_diagnostics_get_line (diagnostics, scalar->place.line) };
  const char *text = scalar->text;
  char style;

  advance (&cursor, scalar->place.column - 1);
  while (*cursor.at == '&' || *cursor.at == '!')
    {
      advance (&cursor, strcspn (cursor.at, WHITE_SPACE));
      skip_space (&cursor, '\0', 1);
    }
  style = *cursor.at;
  if (style == '|' || style == '>')
    next_line (&cursor);
  else if (style == '"' || style == '\'')
    advance (&cursor, 1);

  while (TRUE)
    {
      gsize space = strspn (text, WHITE_SPACE), length;

      text += space;
      if (*text == '\0')
        return cursor.place;
      skip_space (&cursor, style, space + 1);
      length = measure (cursor.at, style, text);
      if (length == 0)
        return scalar->place;
      if (text >= scalar->text + offset)
        return cursor.place;
      advance (&cursor, length);
      text = g_utf8_next_char (text);
    }
}
