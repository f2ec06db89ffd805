#include "checkpoint-private.h"
#include "value-private.h"

struct WeirCheckpoint
{
  GPtrArray *marks;
  GHashTable *by_partition;
};

static WeirSpan
span_copy (WeirSpan span)
{
  return (WeirSpan){ g_memdup2 (span.data, span.length), span.length };
}

static void
mark_clear (WeirMark *mark)
{
  g_free ((gpointer) mark->position.data);
  g_free ((gpointer) mark->covers.data);
  g_free ((gpointer) mark->state);
  g_free ((gpointer) mark->label);
  g_free ((gpointer) mark->source);
}

static void
mark_free (gpointer data)
{
  WeirMark *mark = data;

  mark_clear (mark);
  g_free ((gpointer) mark->partition);
  g_free (mark);
}

WeirCheckpoint *
weir_checkpoint_new (void)
{
  WeirCheckpoint *checkpoint = g_new (WeirCheckpoint, 1);

  checkpoint->marks = g_ptr_array_new_with_free_func (mark_free);
  checkpoint->by_partition = g_hash_table_new (g_str_hash, g_str_equal);
  return checkpoint;
}

void
weir_checkpoint_free (WeirCheckpoint *checkpoint)
{
  g_hash_table_unref (checkpoint->by_partition);
  g_ptr_array_unref (checkpoint->marks);
  g_free (checkpoint);
}

void
weir_checkpoint_clear (WeirCheckpoint *checkpoint)
{
  g_hash_table_remove_all (checkpoint->by_partition);
  g_ptr_array_set_size (checkpoint->marks, 0);
}

void
weir_checkpoint_set (WeirCheckpoint *checkpoint, const WeirMark *mark)
{
  WeirMark *kept = g_hash_table_lookup (checkpoint->by_partition, mark->partition);
  WeirMark copy = {
    .position = span_copy (mark->position),
    .covers = span_copy (mark->covers),
    .state = g_strdup (mark->state),
    .label = g_strdup (mark->label),
    .source = g_strdup (mark->source),
  };

  if (kept == NULL)
    {
      kept = g_new0 (WeirMark, 1);
      kept->partition = g_strdup (mark->partition);
      g_ptr_array_add (checkpoint->marks, kept);
      g_hash_table_insert (checkpoint->by_partition, (gpointer) kept->partition, kept);
    }
  copy.partition = kept->partition;
  mark_clear (kept);
  *kept = copy;
}

const WeirMark *
weir_checkpoint_lookup (const WeirCheckpoint *checkpoint, const char *partition)
{
  return g_hash_table_lookup (checkpoint->by_partition, partition);
}

gboolean
weir_checkpoint_covers (const WeirCheckpoint *checkpoint, const char *partition, WeirSpan position)
{
  const WeirMark *mark = partition != NULL ? weir_checkpoint_lookup (checkpoint, partition) : NULL;

  return mark != NULL && weir_span_compare (position, mark->position) <= 0;
}

guint
weir_checkpoint_get_count (const WeirCheckpoint *checkpoint)
{
  return checkpoint->marks->len;
}

const WeirMark *
weir_checkpoint_get (const WeirCheckpoint *checkpoint, guint index)
{
  return checkpoint->marks->pdata[index];
}

void
weir_checkpoint_advance (WeirCheckpoint *checkpoint, const WeirCheckpoint *marks,
                         WeirCheckpoint *moved)
{
  for (guint i = 0; i < marks->marks->len; i++)
    {
      const WeirMark *mark = marks->marks->pdata[i];
      const WeirMark *own = weir_checkpoint_lookup (checkpoint, mark->partition);

      if (own != NULL && weir_span_compare (mark->position, own->position) <= 0)
        continue;
      weir_checkpoint_set (checkpoint, mark);
      if (moved != NULL)
        weir_checkpoint_set (moved, mark);
    }
}

WeirCheckpoint *
weir_checkpoint_intersect (const WeirCheckpoint *a, const WeirCheckpoint *b)
{
  WeirCheckpoint *both = weir_checkpoint_new ();

  for (guint i = 0; i < a->marks->len; i++)
    {
      const WeirMark *mark = a->marks->pdata[i];
      const WeirMark *other = weir_checkpoint_lookup (b, mark->partition);

      if (other != NULL)
        weir_checkpoint_set (
            both, weir_span_compare (mark->position, other->position) <= 0 ? mark : other);
    }
  return both;
}

const char *
weir_position_format (WeirSpan position, WeirArena *arena)
{
  char *hex = weir_arena_alloc (arena, 2 * position.length + 1);

  weir_hex_encode (position, hex);
  hex[2 * position.length] = '\0';
  return hex;
}

gboolean
weir_position_parse (WeirSpan hex, WeirArena *arena, WeirSpan *position)
{
  char *bytes = weir_arena_alloc (arena, hex.length / 2);

  *position = (WeirSpan){ bytes, hex.length / 2 };
  return weir_hex_decode (hex, bytes);
}
