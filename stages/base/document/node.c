#include "node-private.h"

/* Fewer items are searched one by one. */
#define MIN_HASHED 12
#define MAX_IDLE_SCRATCH ((gsize) 256 * 1024)

typedef struct
{
  enum
  {
    INSERTED,
    REMOVED,
    MADE_LIST,
    LABELLED
  } kind;
  WeirNode *node, *parent, *previous;
  WeirSpan name;
  WeirTopNode *top;
  gsize size; /* What @top had before. */
} Step;

static WeirArena *
get_arena (const WeirJournal *journal, const WeirNode *node)
{
  return node->is_scratch ? journal->scratch : journal->arena;
}

static WeirNode **
find_bucket (const WeirNodeItems *items, WeirSpan name)
{
  guint64 hash = 0;

  for (gsize i = 0; i < name.length; i++)
    hash = (hash ^ (guchar) name.data[i]) * 0x100000001b3u;
  return &items->buckets[(hash ^ hash >> 32) & (items->n_buckets - 1)];
}

static void
hash_item (WeirNodeItems *items, WeirNode *node)
{
  WeirNode **bucket = node->name.data != NULL ? find_bucket (items, node->name) : NULL;

  if (bucket == NULL)
    return;
  node->same_hash = *bucket;
  *bucket = node;
}

static void
hash_all (const WeirJournal *journal, WeirNode *parent)
{
  WeirNodeItems *items = parent->items;
  gsize size;

  items->n_buckets = 0;
  if (items->count < MIN_HASHED || (!is_map (parent) && items->key == NULL))
    return;
  items->n_buckets = 1u << g_bit_storage (items->count);
  size = items->n_buckets * sizeof (gpointer);
  items->buckets = memset (weir_arena_alloc (get_arena (journal, parent), size), 0, size);
  for (WeirNode *node = items->first; node != NULL; node = node->next)
    hash_item (items, node);
}

static void
link_item (const WeirJournal *journal, WeirNode *parent, WeirNode *previous, WeirSpan name,
           WeirNode *node)
{
  WeirNodeItems *items = parent->items;

  node->name = name;
  node->parent = parent;
  node->previous = previous;
  node->next = previous != NULL ? previous->next : items->first;
  *(previous != NULL ? &previous->next : &items->first) = node;
  *(node->next != NULL ? &node->next->previous : &items->last) = node;
  items->cursor = NULL;
  if (++items->count > items->n_buckets)
    hash_all (journal, parent);
  else
    hash_item (items, node);
}

static void
unlink_item (WeirNode *node)
{
  WeirNodeItems *items = node->parent->items;

  if (items->n_buckets > 0 && node->name.data != NULL)
    {
      WeirNode **link = find_bucket (items, node->name);

      while (*link != node)
        link = &(*link)->same_hash;
      *link = node->same_hash;
    }
  *(node->previous != NULL ? &node->previous->next : &items->first) = node->next;
  *(node->next != NULL ? &node->next->previous : &items->last) = node->previous;
  items->cursor = NULL;
  items->count--;
  node->parent = NULL;
}

WeirNode *
weir_node_new (WeirJournal *journal, const WeirNode *parent, WeirValue value)
{
  WeirNode *node = weir_arena_alloc (get_arena (journal, parent), sizeof *node);

  *node = (WeirNode){ value, .is_scratch = parent->is_scratch };
  return node;
}

WeirNode *
weir_node_new_scratch (WeirJournal *journal, WeirValue value)
{
  return weir_node_new (journal, &(WeirNode){ .is_scratch = TRUE }, value);
}

static WeirNodeItems *
open_node (WeirJournal *journal, WeirNode *node)
{
  const WeirValue *value = &node->value;
  WeirNode *original = g_steal_pointer (&node->original);
  WeirNodeItems *items = node->items;

  if (items != NULL)
    return items;
  items = node->items = weir_arena_alloc (get_arena (journal, node), sizeof *items);
  *items = (WeirNodeItems){ 0 };

  if (original != NULL)
    {
      original->items->watcher = NULL;
      for (WeirNode *item = original->items->first; item != NULL; item = item->next)
        link_item (journal, node, items->last, item->name, weir_node_copy (journal, item));
    }
  else if (is_map (node))
    for (gsize i = 0; i < value->as.map->count; i++)
      {
        if (value->as.map->values[i].type != WEIR_TYPE_ABSENT)
          link_item (journal, node, items->last, weir_shape_get_names (value->as.map->shape)[i],
                     weir_node_new (journal, node, value->as.map->values[i]));
      }
  else
    for (guint i = 0; i < value->length; i++)
      link_item (journal, node, items->last, (WeirSpan){ 0 },
                 weir_node_new (journal, node, value->as.items[i]));
  return items;
}

WeirNode *
weir_node_copy (WeirJournal *journal, WeirNode *node)
{
  WeirNode *copy = weir_node_new_scratch (journal, node->value);

  copy->anchor = node->anchor;
  if (!weir_node_is_open (node))
    return copy;
  if (open_node (journal, node)->watcher != NULL)
    open_node (journal, node->items->watcher);
  node->items->watcher = copy;
  copy->original = node;
  g_ptr_array_add (journal->watched, node);
  return copy;
}

guint
weir_node_count (const WeirNode *node)
{
  guint count = 0;

  if (node == NULL || node->value.type < WEIR_TYPE_LIST)
    return 0;
  if (weir_node_is_open (node))
    return (node->original != NULL ? node->original : node)->items->count;
  if (!is_map (node))
    return node->value.length;
  for (gsize i = 0; i < node->value.as.map->count; i++)
    count += node->value.as.map->values[i].type != WEIR_TYPE_ABSENT;
  return count;
}

WeirNode *
weir_node_get_first (WeirJournal *journal, WeirNode *node)
{
  return weir_node_count (node) > 0 ? open_node (journal, node)->first : NULL;
}

WeirNode *
weir_node_get_item (WeirJournal *journal, WeirNode *list, guint index, guint *distance)
{
  WeirNodeItems *items = open_node (journal, list);
  guint at = index < items->count / 2 ? 0 : items->count - 1;
  WeirNode *node = at == 0 ? items->first : items->last;

  *distance = MAX (at, index) - MIN (at, index);
  if (items->cursor != NULL
      && MAX (items->cursor_index, index) - MIN (items->cursor_index, index) < *distance)
    {
      node = items->cursor;
      at = items->cursor_index;
      *distance = MAX (at, index) - MIN (at, index);
    }
  for (; at < index; at++)
    node = node->next;
  for (; at > index; at--)
    node = node->previous;
  items->cursor_index = index;
  return items->cursor = node;
}

static WeirNode *
find_item (const WeirNodeItems *items, WeirSpan name)
{
  gboolean is_hashed = items->n_buckets > 0;
  WeirNode *node = is_hashed ? *find_bucket (items, name) : items->last;

  while (node != NULL
         && (node->name.length != name.length || node->name.data == NULL
             || memcmp (node->name.data, name.data, name.length) != 0))
    node = is_hashed ? node->same_hash : node->previous;
  return node;
}

WeirNode *
weir_node_find (WeirJournal *journal, WeirNode *node, WeirSpan name)
{
  return node != NULL && node->value.type >= WEIR_TYPE_LIST
             ? find_item (open_node (journal, node), name)
             : NULL;
}

const WeirValue *
weir_node_peek (const WeirNode *node, WeirSpan name)
{
  const WeirNode *member;
  int index;

  if (node == NULL || !is_map (node))
    return NULL;
  if (weir_node_is_open (node))
    {
      member = find_item ((node->original != NULL ? node->original : node)->items, name);
      return member != NULL ? &member->value : NULL;
    }
  index = weir_shape_find (node->value.as.map->shape, name);
  return index >= 0 && node->value.as.map->values[index].type != WEIR_TYPE_ABSENT
             ? &node->value.as.map->values[index]
             : NULL;
}

/* Has the copies of all that holds @node made, from the outside in. Returns the outermost. */
static WeirNode *
prepare_change (WeirJournal *journal, WeirNode *node, guint *depth)
{
  WeirNode *outermost = node->parent != NULL ? prepare_change (journal, node->parent, depth) : node;

  if (open_node (journal, node)->watcher != NULL)
    open_node (journal, node->items->watcher);
  ++*depth;
  return outermost;
}

static void
note_step (WeirJournal *journal, Step step)
{
  guint depth = 0;
  WeirNode *outermost = prepare_change (journal, step.parent, &depth);
  WeirMeasure removed = { 0 }, *measure = step.kind == INSERTED ? &journal->added : &removed;

  if (outermost->is_top)
    {
      step.top = (WeirTopNode *) outermost;
      step.size = step.top->size;
      measure->size = 0;
      if (is_map (step.parent))
        weir_measure_name (step.name, measure);
      weir_node_measure (step.node, depth, measure);
      step.top->size = step.kind == INSERTED ? step.size + measure->size : step.size - removed.size;
      if (!step.top->is_changed)
        g_ptr_array_add (journal->changed, step.top);
      step.top->is_changed = TRUE;
    }
  if (!step.parent->is_scratch)
    g_array_append_val (journal->steps, step);
}

void
weir_node_insert (WeirJournal *journal, WeirNode *parent, WeirNode *previous, WeirSpan name,
                  WeirNode *node)
{
  note_step (journal, (Step){ INSERTED, node, parent, previous, name });
  link_item (journal, parent, previous, name, node);
}

void
weir_node_append (WeirJournal *journal, WeirNode *parent, WeirSpan name, WeirNode *node)
{
  weir_node_insert (journal, parent, open_node (journal, parent)->last, name, node);
}

void
weir_node_remove (WeirJournal *journal, WeirNode *node)
{
  note_step (journal, (Step){ REMOVED, node, node->parent, node->previous, node->name });
  unlink_item (node);
}

void
weir_node_make_list (WeirJournal *journal, WeirNode *map)
{
  prepare_change (journal, map, (guint[]){ 0 });
  map->value.type = WEIR_TYPE_LIST;
  g_array_append_vals (journal->steps, &(Step){ MADE_LIST, map }, 1);
}

WeirNode *
weir_node_replace (WeirJournal *journal, WeirNode *node, WeirValue value)
{
  WeirNode *parent = node->parent, *fresh = weir_node_new (journal, parent, value);
  gboolean is_cursor = parent->items->cursor == node;

  weir_node_remove (journal, node);
  weir_node_insert (journal, parent, node->previous, node->name, fresh);
  if (is_cursor)
    parent->items->cursor = fresh;
  return fresh;
}

WeirNode *
weir_node_set (WeirJournal *journal, WeirNode *map, WeirSpan name, WeirValue value)
{
  WeirNode *node = weir_node_find (journal, map, name);

  if (node != NULL)
    return weir_node_replace (journal, node, value);
  node = weir_node_new (journal, map, value);
  weir_node_append (journal, map, name, node);
  return node;
}

void
weir_node_label (WeirJournal *journal, WeirNode *list, const GPtrArray *key, WeirLabelFunc label,
                 gpointer data)
{
  WeirNodeItems *items = open_node (journal, list);

  if (items->key == key)
    return;
  for (WeirNode *item = items->first; item != NULL; item = item->next)
    item->name = label (item, data);
  items->key = key;
  hash_all (journal, list);

  /* What an undo puts back has no label, or one from before. */
  if (journal->steps->len > 0)
    g_array_append_vals (journal->steps, &(Step){ LABELLED, list }, 1);
}

static void
drop_labels (WeirNode *list)
{
  list->items->key = NULL;
  list->items->n_buckets = 0;
}

void
weir_node_spoil_labels (WeirNode *node, const WeirSpan *name)
{
  WeirNode *list = name != NULL ? node->parent : node;
  const GPtrArray *key = list != NULL && list->items != NULL ? list->items->key : NULL;

  for (guint i = 0; key != NULL && i < key->len; i++)
    if (name == NULL || g_ascii_strcasecmp (key->pdata[i], name->data) == 0)
      drop_labels (list);
}

void
weir_journal_init (WeirJournal *journal)
{
  *journal = (WeirJournal){ weir_arena_new (), weir_arena_new (),
                            g_array_new (FALSE, FALSE, sizeof (Step)), g_ptr_array_new (),
                            g_ptr_array_new () };
}

void
weir_journal_clear (WeirJournal *journal)
{
  weir_arena_unref (journal->arena);
  weir_arena_unref (journal->scratch);
  g_array_unref (journal->steps);
  g_ptr_array_unref (journal->watched);
  g_ptr_array_unref (journal->changed);
}

void
weir_journal_keep (WeirJournal *journal)
{
  for (guint i = 0; i < journal->watched->len; i++)
    ((WeirNode *) journal->watched->pdata[i])->items->watcher = NULL;
  for (guint i = 0; i < journal->changed->len; i++)
    ((WeirTopNode *) journal->changed->pdata[i])->is_changed = FALSE;
  g_array_set_size (journal->steps, 0);
  g_ptr_array_set_size (journal->watched, 0);
  g_ptr_array_set_size (journal->changed, 0);
  journal->added = (WeirMeasure){ 0 };

  if (weir_arena_get_used (journal->scratch) < MAX_IDLE_SCRATCH)
    return;
  weir_arena_unref (journal->scratch);
  journal->scratch = weir_arena_new ();
}

void
weir_journal_undo (WeirJournal *journal)
{
  for (guint i = journal->steps->len; i-- > 0;)
    {
      const Step *step = &g_array_index (journal->steps, Step, i);

      if (step->kind == INSERTED)
        unlink_item (step->node);
      else if (step->kind == REMOVED)
        link_item (journal, step->parent, step->previous, step->name, step->node);
      else if (step->kind == MADE_LIST)
        step->node->value.type = WEIR_TYPE_MAP;
      else
        drop_labels (step->node);
      if (step->top != NULL)
        step->top->size = step->size;
    }
  weir_journal_keep (journal);
}
