#include "portable.h"

#define MAX_DIMENSIONS 6

typedef struct
{
  const char *at, *end;
  char open, close;
  WeirType type;
  WeirArena *arena;
} Reader;

/* With or without its schema and its size. */
static gboolean
is_vector (const char *type)
{
  const char *name = strrchr (type, '.') != NULL ? strrchr (type, '.') + 1 : type;

  return (g_str_has_prefix (name, "vector") && strchr ("(", name[6]) != NULL)
         || (g_str_has_prefix (name, "halfvec") && strchr ("(", name[7]) != NULL);
}

gboolean
weir_portable_is_array (const WeirTable *table, const WeirColumn *column)
{
  /* Boxes have commas in them, and semicolons between. */
  return column != NULL && column->type == WEIR_TYPE_STRING && column->native_type != NULL
         && g_strcmp0 (table->system, "postgres") == 0
         && (g_str_has_suffix (column->native_type, "[]") || is_vector (column->native_type))
         && strcmp (column->native_type, "box[]") != 0;
}

static WeirType
find_item_type (const char *array)
{
  static const struct
  {
    const char *name;
    WeirType type;
  } types[] = {
    { "smallint", WEIR_TYPE_INTEGER }, { "integer", WEIR_TYPE_INTEGER },
    { "bigint", WEIR_TYPE_INTEGER },   { "numeric", WEIR_TYPE_DECIMAL },
    { "real", WEIR_TYPE_DOUBLE },      { "double precision", WEIR_TYPE_DOUBLE },
    { "boolean", WEIR_TYPE_BOOLEAN },  { "bytea", WEIR_TYPE_BYTES },
    { "json", WEIR_TYPE_JSON },        { "jsonb", WEIR_TYPE_JSON },
    { "date", WEIR_TYPE_DATE },
  };
  gsize length = strcspn (array, "([");

  if (g_str_has_prefix (array, "timestamp") && g_str_has_suffix (array, " time zone[]"))
    return strstr (array, "without") != NULL ? WEIR_TYPE_TIMESTAMP : WEIR_TYPE_ZONED_TIMESTAMP;
  for (gsize i = 0; i < G_N_ELEMENTS (types); i++)
    if (strlen (types[i].name) == length && strncmp (array, types[i].name, length) == 0)
      return types[i].type;
  return WEIR_TYPE_STRING;
}

static gboolean
take (Reader *reader, char c)
{
  return reader->at < reader->end && *reader->at == c && ++reader->at;
}

static gboolean
read_quoted (Reader *reader, WeirSpan *text)
{
  const char *end = reader->at;
  char *out;

  while (end < reader->end && *end != '"')
    end += *end == '\\' && end + 1 < reader->end ? 2 : 1;
  *text = (WeirSpan){ out = weir_arena_alloc (reader->arena, (gsize) (end - reader->at) + 1) };
  for (; reader->at < end; reader->at++)
    {
      reader->at += *reader->at == '\\' && reader->at + 1 < end;
      out[text->length++] = *reader->at;
    }
  return take (reader, '"');
}

static gboolean
read_item (Reader *reader, WeirValue *item)
{
  WeirSpan text = { reader->at };
  gboolean is_quoted = take (reader, '"');

  if (is_quoted && !read_quoted (reader, &text))
    return FALSE;
  for (;
       !is_quoted && reader->at < reader->end && *reader->at != ',' && *reader->at != reader->close;
       reader->at++)
    text.length++;

  if (!is_quoted && text.length == 4 && memcmp (text.data, "NULL", 4) == 0)
    *item = weir_value_null ();
  else if (reader->type == WEIR_TYPE_BOOLEAN)
    *item = weir_value_boolean (text.length > 0 && *text.data == 't');
  else
    *item = weir_value_text (reader->type, text.data, text.length);
  return is_quoted || text.length > 0;
}

static gboolean
read_list (Reader *reader, guint depth, WeirValue *list)
{
  g_autoptr (GArray) items = g_array_new (FALSE, FALSE, sizeof (WeirValue));

  while (!take (reader, reader->close))
    {
      WeirValue item;

      if (depth > MAX_DIMENSIONS || (items->len > 0 && !take (reader, ','))
          || !(take (reader, reader->open) ? read_list (reader, depth + 1, &item)
                                           : read_item (reader, &item)))
        return FALSE;
      g_array_append_val (items, item);
    }
  *list = weir_value_list ((const WeirValue *) weir_arena_copy (reader->arena,
                                                                items->len > 0 ? items->data : "",
                                                                items->len * sizeof (WeirValue)),
                           items->len);
  return TRUE;
}

WeirValue
weir_portable_read_array (const WeirColumn *column, WeirValue value, gboolean is_typed,
                          WeirArena *arena)
{
  Reader reader = { .open = '[', .close = ']', .type = WEIR_TYPE_DOUBLE, .arena = arena };
  WeirValue list;

  if (value.type != WEIR_TYPE_STRING || value.length == 0)
    return value;
  reader.at = value.as.text;
  reader.end = reader.at + value.length;
  if (g_str_has_suffix (column->native_type, "[]"))
    {
      reader.open = '{';
      reader.close = '}';
      reader.type = is_typed ? find_item_type (column->native_type) : WEIR_TYPE_STRING;

      /* A list cannot say that it starts elsewhere than at 1, as "[0:1]={a,b}" does. */
      if (*reader.at == '[' && memchr (reader.at, '{', value.length) != NULL)
        reader.at = memchr (reader.at, '{', value.length);
    }
  return take (&reader, reader.open) && read_list (&reader, 1, &list) && reader.at == reader.end
             ? list
             : value;
}

static WeirValue
spell_timestamp (WeirValue value, WeirArena *arena)
{
  gsize length = value.length, date = strlen ("2031-01-02");
  char *text;

  if ((value.type != WEIR_TYPE_TIMESTAMP && value.type != WEIR_TYPE_ZONED_TIMESTAMP)
      || length < strlen ("2031-01-02 03:04") || value.as.text[date] != ' '
      || !g_ascii_isdigit (value.as.text[length - 1]))
    return value;

  text = memcpy (weir_arena_alloc (arena, length + sizeof ":00"), value.as.text, length);
  text[date] = 'T';
  if (memcmp (text + length - 6, "+00:00", 6) == 0)
    length -= 3;
  if (memcmp (text + length - 3, "+00", 3) == 0)
    length = (gsize) (g_stpcpy (text + length - 3, "Z") - text);
  else if (text[length - 3] == '+' || text[length - 3] == '-')
    length = (gsize) (g_stpcpy (text + length, ":00") - text);
  return weir_value_text (value.type, text, length);
}

WeirMap *
weir_portable_spell_times (const WeirMap *row, WeirArena *arena)
{
  WeirMap *copy = weir_map_copy (arena, row);

  for (gsize i = 0; i < copy->count; i++)
    if (copy->values[i].type >= WEIR_TYPE_TIMESTAMP)
      copy->values[i] = weir_portable_spell_time (copy->values[i], arena);
  return copy;
}

WeirValue
weir_portable_spell_time (WeirValue value, WeirArena *arena)
{
  WeirValue *items;

  if (value.type == WEIR_TYPE_MAP)
    return weir_value_map (weir_portable_spell_times (value.as.map, arena));
  if (value.type != WEIR_TYPE_LIST)
    return spell_timestamp (value, arena);

  items = weir_arena_alloc (arena, value.length * sizeof *items);
  for (guint i = 0; i < value.length; i++)
    items[i] = weir_portable_spell_time (value.as.items[i], arena);
  return weir_value_list (items, value.length);
}
