/* Shapes and the maps that have them. */
#include "arena-private.h"
#include "shape-private.h"
#include "text.h"

#include <pthread.h>

/* JSON may use data as keys, and so have a new shape in every record. */
#define MAX_SHARED_BYTES ((gsize) 4 * 1024 * 1024)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GHashTable *shared_shapes;
static WeirArena *shared_arena;
static gsize bytes_from_data;
static guint64 last_id = 1;

static guint32 empty_slots[1];
static const WeirShape empty_shape = {
  .id = 1, .is_shared = TRUE, .is_plain = TRUE, .slots = empty_slots
};
static const WeirMap empty_map = { .shape = &empty_shape };

static guint
shape_hash (gconstpointer shape)
{
  return ((const WeirShape *) shape)->hash;
}

static gboolean
shape_equal (gconstpointer left, gconstpointer right)
{
  const WeirShape *a = left, *b = right;

  if (a->count != b->count)
    return FALSE;
  for (guint i = 0; i < a->count; i++)
    if (!weir_span_equal (a->names[i], b->names[i]))
      return FALSE;
  return TRUE;
}

/* The slot that holds @name, or the free one where it belongs. */
static guint32 *
find_slot (const WeirShape *shape, WeirSpan name)
{
  guint at = weir_span_hash (name, 0) & shape->slot_mask;

  while (shape->slots[at] != 0 && !weir_span_equal (shape->names[shape->slots[at] - 1], name))
    at = (at + 1) & shape->slot_mask;
  return &shape->slots[at];
}

static gboolean
name_is_plain (WeirSpan name)
{
  for (gsize i = 0; i < name.length; i++)
    if ((guint8) name.data[i] < ' ' || name.data[i] == '"' || name.data[i] == '\\')
      return FALSE;
  return TRUE;
}

static WeirShape *
shape_new (WeirArena *arena, const WeirShape *draft)
{
  WeirShape *shape = weir_arena_alloc (arena, sizeof *shape);
  WeirSpan *names = weir_arena_alloc (arena, draft->count * sizeof *names);
  gsize n_slots = (gsize) 2 << g_bit_storage (draft->count);

  *shape = *draft;
  shape->names = names;
  shape->is_plain = TRUE;
  shape->slot_mask = n_slots - 1;
  shape->slots =
      memset (weir_arena_alloc (arena, n_slots * sizeof (guint32)), 0, n_slots * sizeof (guint32));
  for (guint i = 0; i < draft->count; i++)
    {
      WeirSpan name = draft->names[i];
      guint32 *slot = find_slot (shape, name);

      names[i] = (WeirSpan){ weir_arena_copy (arena, name.data, name.length), name.length };
      shape->has_repeats |= *slot != 0;
      shape->is_plain &= name_is_plain (name);
      *slot = i + 1;
    }
  return shape;
}

const WeirShape *
weir_shape_get (WeirArena *arena, const WeirSpan *names, guint count)
{
  WeirShape draft = { .count = count, .names = names };
  gsize bytes = sizeof draft;
  WeirShape *shape;

  if (count == 0)
    return &empty_shape;

  for (guint i = 0; i < count; i++)
    {
      draft.hash = weir_span_hash (names[i], draft.hash);
      bytes += names[i].length + 2 * sizeof (WeirSpan);
    }

  pthread_mutex_lock (&lock);
  if (shared_shapes == NULL)
    {
      shared_shapes = g_hash_table_new (shape_hash, shape_equal);
      shared_arena = weir_arena_new ();
    }
  shape = g_hash_table_lookup (shared_shapes, &draft);
  if (shape == NULL)
    {
      draft.id = ++last_id;
      draft.is_shared = arena == NULL || bytes_from_data + bytes <= MAX_SHARED_BYTES;
      shape = shape_new (draft.is_shared ? shared_arena : arena, &draft);
      if (draft.is_shared)
        {
          g_hash_table_add (shared_shapes, shape);
          bytes_from_data += arena != NULL ? bytes : 0;
        }
    }
  pthread_mutex_unlock (&lock);
  return shape;
}

const WeirShape *
weir_shape_append (WeirArena *arena, const WeirShape *shape, WeirSpan name)
{
  g_autofree WeirSpan *names = g_new (WeirSpan, shape->count + 1);

  for (guint i = 0; i < shape->count; i++)
    names[i] = shape->names[i];
  names[shape->count] = name;
  return weir_shape_get (arena, names, shape->count + 1);
}

const char *
weir_shape_get_repeat (const WeirShape *shape)
{
  for (guint i = 0; i < shape->count; i++)
    if (weir_shape_find (shape, shape->names[i]) != (int) i)
      return shape->names[i].data;
  return NULL;
}

gboolean
weir_shape_has_repeats (const WeirShape *shape)
{
  return shape->has_repeats;
}

guint64
weir_shape_get_id (const WeirShape *shape)
{
  return shape->id;
}

const WeirSpan *
weir_shape_get_names (const WeirShape *shape)
{
  return shape->names;
}

int
weir_shape_find (const WeirShape *shape, WeirSpan name)
{
  return (int) *find_slot (shape, name) - 1;
}

WeirMap *
weir_map_new (WeirArena *arena, const WeirShape *shape)
{
  WeirMap *map = weir_map_new_unset (arena, shape);

  memset (map->values, 0, map->count * sizeof (WeirValue));
  return map;
}

WeirMap *
weir_map_copy (WeirArena *arena, const WeirMap *map)
{
  gsize size = sizeof *map + map->count * sizeof (WeirValue);

  return memcpy (weir_arena_alloc (arena, size), map, size);
}

const WeirMap *
weir_map_empty (void)
{
  return &empty_map;
}

const WeirValue *
weir_map_lookup (const WeirMap *map, const char *name)
{
  int index = weir_shape_find (map->shape, weir_span (name));

  return index >= 0 && map->values[index].type != WEIR_TYPE_ABSENT ? &map->values[index] : NULL;
}
