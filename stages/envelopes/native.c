#include "native.h"

#include <stdlib.h>

/* No size that matters is larger. */
#define MAX_SIZE 100000000

/* @p is at the first quote. Returns what follows the last label. */
static const char *
read_labels (const char *p, WeirNativeType *type, WeirArena *arena)
{
  char *out = weir_arena_alloc (arena, strlen (p) + 1);

  type->labels = weir_arena_alloc (arena, strlen (p) * sizeof *type->labels);
  while (*p == '\'')
    {
      type->labels[type->n_labels++] = out;
      for (p++; *p != '\0' && (*p != '\'' || p[1] == '\''); p++)
        {
          p += (*p == '\'' || *p == '\\') && p[1] == *p;
          *out++ = *p;
        }
      *out++ = '\0';
      p += *p == '\'';
      p += strspn (p, ", ");
    }
  return p;
}

static int
read_number (const char **p)
{
  char *end;
  long number = strtol (*p + 1, &end, 10);

  *p = end;
  return (int) CLAMP (number, -MAX_SIZE, MAX_SIZE);
}

WeirNativeType
weir_native_type_parse (const char *text, WeirArena *arena)
{
  WeirNativeType type = { .size = -1, .rest = "" };
  const char *p;

  if (text == NULL)
    return type;
  if (text[strcspn (text, ". (")] == '.')
    text = strchr (text, '.') + 1;
  type.word = (WeirSpan){ text, strcspn (text, " ([") };
  p = text + type.word.length;
  if (g_str_has_prefix (p, " varying"))
    p += strlen (" varying");

  if (g_str_has_prefix (p, "('"))
    p = read_labels (p + 1, &type, arena);
  else if (*p == '(')
    {
      type.size = read_number (&p);
      type.scale = *p == ',' ? read_number (&p) : 0;
    }
  type.rest = p + (*p == ')');
  type.is_unsigned = strstr (type.rest, "unsigned") != NULL;
  return type;
}
