#pragma once

#include <weir/value.h>

struct WeirShape
{
  guint64 id;
  guint32 hash;
  guint count;
  gboolean is_shared;   /* It outlives every arena. */
  gboolean has_repeats; /* Some name stands twice, so no map may have this shape. */
  gboolean is_plain;    /* No name holds a quote, a backslash or a control character. */
  guint slot_mask;
  const WeirSpan *names;
  guint32 *slots; /* Open addressing: a field's number plus one, or 0. */
};

/* The same as weir_map_new(), but the caller sets every value. */
static inline WeirMap *
weir_map_new_unset (WeirArena *arena, const WeirShape *shape)
{
  WeirMap *map = weir_arena_alloc (arena, sizeof *map + shape->count * sizeof (WeirValue));

  map->shape = shape;
  map->count = shape->count;
  return map;
}

const WeirShape *weir_shape_append (WeirArena *arena, const WeirShape *shape, WeirSpan name);

/* A name that stands twice in a shape that has_repeats. */
const char *weir_shape_get_repeat (const WeirShape *shape);
