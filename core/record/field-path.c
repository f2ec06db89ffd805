#include "shape-private.h"
#include "text.h"

#include <weir/error.h>
#include <weir/field-path.h>

/* A stream mixes the rows of several tables, so a step remembers several shapes. */
#define N_REMEMBERED 16

typedef struct
{
  guint64 shape_id;
  int index;
  const WeirShape *extended; /* The shape with this step's name added, once that was needed. */
} Remembered;

typedef struct
{
  WeirSpan name; /* NULL data: this step is an index. */
  guint index;
  gboolean is_wild; /* The name is a glob, or the index is any. */
  Remembered remembered[N_REMEMBERED];
} Step;

struct WeirFieldPath
{
  char *text;
  GArray *steps;
  gboolean has_wildcards;
};

static void
step_clear (gpointer step)
{
  g_free ((gpointer) ((Step *) step)->name.data);
}

static WeirFieldPath *
path_new (char *text)
{
  WeirFieldPath *path = g_new0 (WeirFieldPath, 1);

  path->text = text;
  path->steps = g_array_new (FALSE, FALSE, sizeof (Step));
  g_array_set_clear_func (path->steps, step_clear);
  return path;
}

void
weir_field_path_free (WeirFieldPath *path)
{
  g_array_unref (path->steps);
  g_free (path->text);
  g_free (path);
}

static void
add_step (WeirFieldPath *path, Step step)
{
  path->has_wildcards |= step.is_wild;
  g_array_append_val (path->steps, step);
}

static void
add_name (WeirFieldPath *path, const char *name, gboolean is_wild)
{
  add_step (path, (Step){ .name = weir_span (g_strdup (name)), .is_wild = is_wild });
}

/* Returns: (transfer full): a path that reads back as this name. */
static char *
spell_name (const char *name)
{
  GString *text = g_string_new (name);

  if (*name != '\0' && strpbrk (name, "/[*?'\"") == NULL)
    return g_string_free (g_string_prepend_c (text, '/'), FALSE);
  g_string_replace (text, "\\", "\\\\", 0);
  g_string_replace (text, "'", "\\'", 0);
  return g_string_free (g_string_append_c (g_string_prepend (text, "/'"), '\''), FALSE);
}

WeirFieldPath *
weir_field_path_new (const char *name)
{
  WeirFieldPath *path = path_new (spell_name (name));

  add_name (path, name, FALSE);
  return path;
}

/* Each of these three moves *@at past a step, or returns what is wrong with it. */
static const char *
parse_index (WeirFieldPath *path, const char **at)
{
  gboolean is_wild = (*at)[1] == '*';
  gsize digits = is_wild ? 1 : strspn (*at + 1, "0123456789");

  if (digits == 0 || digits > 9 || (*at)[1 + digits] != ']')
    return "an index must be a number in brackets";
  add_step (path, (Step){ .index = g_ascii_strtoull (*at + 1, NULL, 10), .is_wild = is_wild });
  *at += digits + 2;
  return NULL;
}

static const char *
parse_quoted_name (WeirFieldPath *path, const char **at)
{
  g_autoptr (GString) name = g_string_new (NULL);
  char quote = (*at)[1];
  const char *p = *at + 2;

  for (; *p != quote; p++)
    {
      if (*p == '\0')
        return "a quote is not closed";
      p += *p == '\\' && (p[1] == quote || p[1] == '\\');
      g_string_append_c (name, *p);
    }
  add_name (path, name->str, FALSE);
  *at = p + 1;
  return NULL;
}

static const char *
parse_name (WeirFieldPath *path, const char **at)
{
  g_autofree char *name = g_strndup (*at + 1, strcspn (*at + 1, "/["));

  if (*name == '\0')
    return "a name is missing after a slash";
  add_name (path, name, strpbrk (name, "*?") != NULL);
  *at += 1 + strlen (name);
  return NULL;
}

WeirFieldPath *
weir_field_path_parse_pattern (const char *text, GError **error)
{
  g_autoptr (WeirFieldPath) path = path_new (g_strdup (text));
  const char *at = strcmp (text, "/") == 0 ? "" : text;
  const char *problem = NULL;

  while (*at != '\0' && problem == NULL)
    {
      if (path->steps->len == WEIR_MAX_DEPTH)
        problem = "it has too many steps";
      else if (*at == '[')
        problem = parse_index (path, &at);
      else if (*at != '/')
        problem = "each step must start with / or [";
      else if (at[1] == '\'' || at[1] == '"')
        problem = parse_quoted_name (path, &at);
      else
        problem = parse_name (path, &at);
    }
  if (problem == NULL)
    return g_steal_pointer (&path);

  weir_fail_record (error, "field_path", "\"%s\" is not a field path: %s", text, problem);
  if (g_ascii_isalpha (*text) || *text == '_')
    weir_hint (error, "Write \"/%s\".", text);
  else
    weir_hint (error, "Paths look like /name, /lines[0]/qty or /'km/h'.");
  return NULL;
}

WeirFieldPath *
weir_field_path_parse (const char *text, GError **error)
{
  g_autoptr (WeirFieldPath) path = weir_field_path_parse_pattern (text, error);

  if (path == NULL || !path->has_wildcards)
    return g_steal_pointer (&path);
  weir_fail_record (error, "field_path", "\"%s\" has a wildcard where one field must be named",
                    text);
  weir_hint (error, "Quote a name that holds * or ?, as in /'why?'.");
  return NULL;
}

const char *
weir_field_path_get_text (const WeirFieldPath *path)
{
  return path->text;
}

guint
weir_field_path_get_depth (const WeirFieldPath *path)
{
  return path->steps->len;
}

const char *
weir_field_path_get_column (const WeirFieldPath *path)
{
  return weir_field_path_get_name (path, 0);
}

gboolean
weir_field_path_has_wildcards (const WeirFieldPath *path)
{
  return path->has_wildcards;
}

WeirFieldStep
weir_field_path_get_step (const WeirFieldPath *path, guint depth)
{
  const Step *step = &g_array_index (path->steps, Step, depth);

  return (WeirFieldStep){ step->name.data, step->index, step->is_wild };
}

const char *
weir_field_path_get_name (const WeirFieldPath *path, guint depth)
{
  const Step *step = depth < path->steps->len ? &g_array_index (path->steps, Step, depth) : NULL;

  return step != NULL && !step->is_wild ? step->name.data : NULL;
}

gboolean
weir_field_path_matches_name (const WeirFieldPath *path, guint depth, WeirSpan name)
{
  const Step *step = &g_array_index (path->steps, Step, depth);

  if (step->name.data == NULL)
    return FALSE;
  return step->is_wild ? g_pattern_match_simple (step->name.data, name.data)
                       : weir_span_equal (step->name, name);
}

static Remembered *
look_up (Step *step, const WeirShape *shape)
{
  Remembered *remembered = &step->remembered[shape->id % N_REMEMBERED];

  if (remembered->shape_id != shape->id)
    *remembered = (Remembered){ shape->id, weir_shape_find (shape, step->name), NULL };
  return remembered;
}

static WeirValue
take_step (Step *step, WeirValue parent)
{
  if (step->name.data != NULL && parent.type == WEIR_TYPE_MAP)
    {
      int index = look_up (step, parent.as.map->shape)->index;

      if (index >= 0)
        return parent.as.map->values[index];
    }
  else if (step->name.data == NULL && parent.type == WEIR_TYPE_LIST && step->index < parent.length)
    return parent.as.items[step->index];
  return (WeirValue){ 0 };
}

WeirValue
weir_field_path_get (WeirFieldPath *path, const WeirMap *row)
{
  WeirValue value = weir_value_map (row);

  for (guint i = 0; i < path->steps->len; i++)
    value = take_step (&g_array_index (path->steps, Step, i), value);
  return value;
}

static WeirValue
map_with (Step *step, WeirArena *arena, const WeirMap *map, WeirValue value)
{
  Remembered *remembered = look_up (step, map->shape);
  const WeirShape *shape = remembered->extended;
  WeirMap *copy;

  if (remembered->index >= 0)
    {
      copy = weir_map_copy (arena, map);
      copy->values[remembered->index] = value;
      return weir_value_map (copy);
    }

  if (shape == NULL)
    shape = weir_shape_append (arena, map->shape, step->name);
  if (shape->is_shared)
    remembered->extended = shape;
  copy = weir_map_new_unset (arena, shape);
  memcpy (copy->values, map->values, map->count * sizeof value);
  copy->values[map->count] = value;
  return weir_value_map (copy);
}

/* An absent @value takes the item out, and an index just past the end appends. */
static WeirValue
list_with (guint index, WeirArena *arena, WeirValue list, WeirValue value)
{
  WeirValue *items = weir_arena_alloc (arena, (list.length + 1) * sizeof *items);
  guint count = 0;

  for (guint i = 0; i < MAX (list.length, index + 1); i++)
    {
      items[count] = i == index ? value : list.as.items[i];
      count += items[count].type != WEIR_TYPE_ABSENT;
    }
  return weir_value_list (items, count);
}

/* @parent with @value at the steps from @depth on; absent if there is no such place. */
static WeirValue
replace (WeirFieldPath *path, guint depth, WeirArena *arena, WeirValue parent, WeirValue value)
{
  Step *step = &g_array_index (path->steps, Step, depth);

  if (depth + 1 < path->steps->len)
    {
      value = replace (path, depth + 1, arena, take_step (step, parent), value);
      if (value.type == WEIR_TYPE_ABSENT)
        return value;
    }
  if (step->name.data != NULL && parent.type == WEIR_TYPE_MAP)
    return map_with (step, arena, parent.as.map, value);
  if (step->name.data == NULL && parent.type == WEIR_TYPE_LIST && step->index <= parent.length)
    return list_with (step->index, arena, parent, value);
  return (WeirValue){ 0 };
}

const WeirMap *
weir_field_path_set (WeirFieldPath *path, WeirArena *arena, const WeirMap *row, WeirValue value,
                     GError **error)
{
  WeirValue result =
      path->steps->len > 0 ? replace (path, 0, arena, weir_value_map (row), value) : value;

  if (result.type == WEIR_TYPE_MAP)
    return result.as.map;

  weir_fail_record (error, "field_path", "cannot set field \"%s\": %s", path->text,
                    path->steps->len > 0 ? "the map or list that should hold it is missing"
                                         : "a whole row must be a map");
  return NULL;
}

const WeirMap *
weir_field_path_remove (WeirFieldPath *path, WeirArena *arena, const WeirMap *row)
{
  if (path->steps->len == 0)
    return weir_map_empty ();
  if (weir_field_path_get (path, row).type == WEIR_TYPE_ABSENT)
    return row;
  return replace (path, 0, arena, weir_value_map (row), (WeirValue){ 0 }).as.map;
}

WeirFieldPath *
weir_field_path_parse_name (const char *text, GError **error)
{
  g_autoptr (WeirFieldPath) path =
      *text == '/' ? weir_field_path_parse (text, error) : weir_field_path_new (text);

  if (path == NULL || weir_field_path_get_column (path) != NULL)
    return g_steal_pointer (&path);
  weir_fail (error, WEIR_ERROR_INVALID, "\"%s\" does not name a field", text);
  return NULL;
}
