#include "supersession.h"

#include "record-private.h"
#include "shape-private.h"

#include <weir/spelling.h>
#include <xxhash.h>

/* A key that a target gives is of its columns, which a file may spell in another way. */
static const WeirValue *
find_field (const WeirMap *row, const char *name)
{
  const WeirValue *value = weir_map_lookup (row, name);

  for (gsize i = 0; value == NULL && i < row->count; i++)
    if (row->values[i].type != WEIR_TYPE_ABSENT
        && weir_names_are_alike (row->shape->names[i].data, name))
      value = &row->values[i];
  return value;
}

static guint64
hash_key (const WeirMap *row, WeirRowKey key, WeirArena *arena)
{
  guint64 hash = 0;

  for (guint i = 0; row != NULL && i < key.count; i++)
    {
      const WeirValue *value = find_field (row, key.names[i]);
      WeirSpan text;

      if (value == NULL)
        return 0;
      text = weir_value_get_text (value, arena);
      hash =
          XXH3_64bits_withSeed (text.data, text.length, hash + (value->type == WEIR_TYPE_NULL)) | 1;
    }
  return hash;
}

WeirRowIds
weir_identify_row (const WeirRecord *record, WeirRowKey key, WeirArena *arena)
{
  guint64 after = hash_key (record->row, key, arena);
  guint64 before =
      record->operation != WEIR_OPERATION_DELETE ? hash_key (record->old, key, arena) : 0;

  return (WeirRowIds){ before != 0 ? before : after, after != 0 ? after : before };
}

/* Returns NULL if @later has every field of @earlier. */
static const WeirRecord *
overlay (const WeirRecord *earlier, const WeirRecord *later, gboolean has_moved, WeirArena *arena)
{
  WeirMap *row = weir_map_copy (arena, earlier->row);
  WeirRecord *amended = weir_record_copy (arena, earlier);
  gboolean has_more = FALSE;

  for (gsize i = 0; i < row->count; i++)
    {
      const WeirValue *value = weir_map_lookup (later->row, row->shape->names[i].data);

      has_more |= value == NULL && row->values[i].type != WEIR_TYPE_ABSENT;
      if (value != NULL)
        row->values[i] = *value;
    }
  amended->row = row;
  if (has_moved)
    amended->old = NULL;
  return has_more ? amended : NULL;
}

static const WeirRecord *
keep_half (const WeirRecord *earlier, WeirOperation operation, const WeirMap *row, WeirArena *arena)
{
  WeirRecord *half = weir_record_copy (arena, earlier);

  weir_record_set_operation (half, operation);
  half->row = row;
  half->old = NULL;
  return half;
}

const WeirRecord *
weir_supersede (const WeirRecord *earlier, const WeirRecord *later, gboolean removes,
                WeirRowKey key, WeirArena *arena)
{
  WeirRowIds first = weir_identify_row (earlier, key, arena);
  WeirRowIds second = weir_identify_row (later, key, arena);
  gboolean meets_old = first.before == second.before || first.before == second.after;
  gboolean meets_new = first.after == second.before || first.after == second.after;

  if (!meets_old && !meets_new)
    return earlier;

  /* A change of key is the end of one row and the start of another. */
  if (first.before != first.after && !meets_new)
    return keep_half (earlier, WEIR_OPERATION_UPDATE, earlier->row, arena);
  if (first.before != first.after)
    return meets_old ? NULL : keep_half (earlier, WEIR_OPERATION_DELETE, earlier->old, arena);

  if (removes || earlier->operation == WEIR_OPERATION_DELETE
      || later->operation == WEIR_OPERATION_REPLACE || first.after != second.before)
    return NULL;
  return overlay (earlier, later, second.before != second.after, arena);
}
