#include "attributes.h"

static const char *
skip_spaces (const char *p)
{
  while (g_ascii_isspace (*p))
    p++;
  return p;
}

static const char *
copy_trimmed (const char *start, const char *end, WeirArena *arena)
{
  return g_strchomp (weir_arena_copy (arena, start, (gsize) (end - start)));
}

/* Each returns the end of the value, or NULL. */
static const char *
read_braced (const char *start, WeirOdbcAttribute *attribute, WeirArena *arena)
{
  g_autoptr (GString) value = g_string_new (NULL);
  const char *p = start + 1;

  for (; *p != '\0' && (*p != '}' || p[1] == '}'); p += *p == '}' ? 2 : 1)
    g_string_append_c (value, *p);
  if (*p++ == '\0')
    return NULL;

  attribute->value = weir_arena_strdup (arena, value->str);
  attribute->spelt = copy_trimmed (start, p, arena);
  p = skip_spaces (p);
  return *p == ';' || *p == '\0' ? p : NULL;
}

static const char *
read_plain (const char *start, WeirOdbcAttribute *attribute, WeirArena *arena)
{
  const char *end = start + strcspn (start, ";");

  attribute->value = attribute->spelt = copy_trimmed (start, end, arena);
  return end;
}

static GArray *
refuse (guint number, const char *problem, GError **error)
{
  weir_fail (error, WEIR_ERROR_INVALID, "part %u of the ODBC connection string %s", number,
             problem);
  weir_hint (error, "Write NAME=VALUE pairs with semicolons between them. Put a value that holds a "
                    "semicolon in braces, and double each closing brace in it.");
  return NULL;
}

GArray *
weir_odbc_attributes_parse (const char *text, WeirArena *arena, GError **error)
{
  g_autoptr (GArray) attributes = g_array_new (FALSE, FALSE, sizeof (WeirOdbcAttribute));
  const char *p = skip_spaces (text);

  if (*p != '\0' && strpbrk (p, "=;") == NULL)
    p = weir_arena_printf (arena, "DSN=%s", p);

  for (; *p != '\0'; p = skip_spaces (p + (*p == ';')))
    {
      const char *equals = p + strcspn (p, "=;");
      WeirOdbcAttribute attribute = { .name = copy_trimmed (p, equals, arena) };

      if (*p == ';')
        continue;
      if (*equals != '=' || equals == p)
        return refuse (attributes->len + 1, "is not NAME=VALUE", error);

      p = skip_spaces (equals + 1);
      p = (*p == '{' ? read_braced : read_plain) (p, &attribute, arena);
      if (p == NULL)
        return refuse (attributes->len + 1, "does not end where its braces close", error);
      g_array_append_val (attributes, attribute);
    }
  return g_steal_pointer (&attributes);
}

const char *
weir_odbc_attributes_get (const GArray *attributes, const char *name)
{
  for (guint i = 0; i < attributes->len; i++)
    if (g_ascii_strcasecmp (g_array_index (attributes, WeirOdbcAttribute, i).name, name) == 0)
      return g_array_index (attributes, WeirOdbcAttribute, i).value;
  return NULL;
}

void
weir_odbc_attributes_set (GArray *attributes, const char *name, const char *value)
{
  WeirOdbcAttribute attribute = { name, value, value };

  for (guint i = attributes->len; i-- > 0;)
    if (g_ascii_strcasecmp (g_array_index (attributes, WeirOdbcAttribute, i).name, name) == 0)
      g_array_remove_index (attributes, i);
  g_array_append_val (attributes, attribute);
}

char *
weir_odbc_attributes_join (const GArray *attributes)
{
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < attributes->len; i++)
    {
      const WeirOdbcAttribute *attribute = &g_array_index (attributes, WeirOdbcAttribute, i);

      g_string_append_printf (text, "%s%s=%s", i > 0 ? ";" : "", attribute->name, attribute->spelt);
    }
  return g_string_free (text, FALSE);
}
