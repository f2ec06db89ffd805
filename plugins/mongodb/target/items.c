/* The server tells how many documents a command has matched, but not which. So each key is first
 * looked up, which also lets a new document be inserted, at several times the speed of an upsert.
 */
#include "items.h"

#define ID "_id"

static const WeirSpan id_name = { ID, sizeof ID - 1 };

typedef struct
{
  WeirMongodbSearch search; /* With no key if the item has none. */
  WeirKeyedItem *item;
  WeirValue id; /* Absent unless the key makes it. */
} Task;

typedef struct
{
  const WeirMongodbTarget *target;
  gboolean matches_fields;
  WeirArena *arena;
  WeirMongodbFinder *finder; /* NULL if nothing is to be looked up. */
  GPtrArray *statements[WEIR_MONGODB_N_VERBS], *owners[WEIR_MONGODB_N_VERBS];
} Pass;

/* A BSON date would make one key of those that differ by less than a millisecond. */
static gboolean
is_too_fine (const WeirValue *value)
{
  gint64 milliseconds;
  gboolean is_exact;

  return (value->type == WEIR_TYPE_TIMESTAMP || value->type == WEIR_TYPE_ZONED_TIMESTAMP)
         && weir_bson_date_from_value (value, &milliseconds, &is_exact) && !is_exact;
}

static gboolean
bind_key (Pass *pass, Task *task, GError **error)
{
  WeirMap *key = weir_map_copy (pass->arena, task->item->key);

  for (gsize i = 0; i < key->count; i++)
    {
      if (!is_too_fine (&key->values[i]))
        continue;
      key->values[i].type = WEIR_TYPE_STRING;
      if (!pass->matches_fields)
        continue;
      weir_fail_record (error, "invalid_key", "MongoDB's dates are too coarse for key field \"%s\"",
                        weir_shape_get_names (key->shape)[i].data);
      return weir_hint (error, "Convert it to a string, or leave out \"key\".");
    }
  if (!pass->matches_fields)
    task->id = key->count == 1 ? key->values[0] : weir_value_map (key);
  if (pass->finder == NULL)
    return TRUE;
  task->search.key = weir_mongodb_finder_spell (
      pass->finder, pass->matches_fields ? key->values : &task->id, pass->arena, error);
  return task->search.key != NULL;
}

/* A field `_id` that is not the document's own is kept under a name with more underscores. */
static const WeirMap *
make_way_for_id (const Pass *pass, const WeirKeyedItem *item)
{
  const WeirMap *row = item->row;
  int index = weir_shape_find (row->shape, id_name);
  const char *name = "_" ID;
  WeirSpan *names;
  WeirMap *copy;

  if (index < 0 || pass->matches_fields)
    return row;
  copy = weir_map_copy (pass->arena, row);
  if (item->key->count == 1 && weir_map_lookup (item->key, ID) != NULL)
    {
      copy->values[index] = (WeirValue){ 0 };
      return copy;
    }

  while (weir_shape_find (row->shape, (WeirSpan){ name, strlen (name) }) >= 0)
    name = weir_arena_printf (pass->arena, "_%s", name);
  names = weir_arena_alloc (pass->arena, row->count * sizeof *names);
  memcpy (names, weir_shape_get_names (row->shape), row->count * sizeof *names);
  names[index] = (WeirSpan){ name, strlen (name) };
  copy->shape = weir_shape_get (pass->arena, names, (guint) row->count);
  return copy;
}

static const WeirMap *
lay_over_base (const Pass *pass, WeirSpan bytes, const WeirMap *row, GError **error)
{
  bson_t document;
  WeirMap *base;
  int index;

  if (bytes.length == 0)
    return row;
  if (!bson_init_static (&document, (const guint8 *) bytes.data, bytes.length))
    {
      weir_fail_record (error, "malformed",
                        "the document that was noted under the old key is damaged");
      return NULL;
    }
  base = (WeirMap *) weir_bson_to_map (&document, pass->arena, error);
  if (base == NULL)
    return NULL;
  index = weir_shape_find (base->shape, id_name);
  if (index >= 0)
    base->values[index] = (WeirValue){ 0 };
  return weir_keyed_overlay (base, row, pass->arena);
}

/* Adds the item's fields to @document, which may have its `_id`. */
static gboolean
append_fields (const Pass *pass, const WeirKeyedItem *item, bson_t *document, GError **error)
{
  const WeirMap *row = lay_over_base (pass, item->base, make_way_for_id (pass, item), error);

  if (row == NULL || !weir_bson_append_fields (document, row, pass->arena, error))
    return FALSE;
  if (document->len <= WEIR_BSON_MAX_SIZE)
    return TRUE;
  weir_fail_record (error, "too_large", "the document has %u bytes, and MongoDB holds %d at most",
                    document->len, WEIR_BSON_MAX_SIZE);
  return weir_hint (error, "Remove or shorten its largest fields with a processor.");
}

static void
add_statement (Pass *pass, WeirMongodbVerb verb, const Task *task, bson_t *statement)
{
  g_ptr_array_add (pass->statements[verb], statement);
  g_ptr_array_add (pass->owners[verb], task->item);
}

static bson_t *
make_document (const Pass *pass, const Task *task, GError **error)
{
  g_autoptr (bson_t) document = bson_new ();

  return weir_bson_append_value (document, id_name, &task->id, pass->arena, error)
                 && append_fields (pass, task->item, document, error)
             ? g_steal_pointer (&document)
             : NULL;
}

bson_t *
weir_mongodb_make_document (const WeirKeyedItem *item, gboolean matches_fields, WeirArena *arena,
                            GError **error)
{
  Pass pass = { .matches_fields = matches_fields, .arena = arena };
  WeirKeyedItem copy = *item;
  Task task = { .item = &copy };

  /* A delete's row may be that of another key. */
  if (item->action == WEIR_KEYED_DELETE)
    copy.row = item->key;
  return item->key->count == 0 || bind_key (&pass, &task, error)
             ? make_document (&pass, &task, error)
             : NULL;
}

static gboolean
plan_insert (Pass *pass, const Task *task, GError **error)
{
  bson_t *document = make_document (pass, task, error);

  if (document != NULL)
    add_statement (pass, WEIR_MONGODB_INSERT, task, document);
  return document != NULL;
}

static bson_t *
select_found (const Task *task)
{
  bson_iter_t id;

  /* Only a view gives a document with none, and refuses any write. */
  if (!bson_iter_init_find (&id, task->search.found, ID))
    return BCON_NEW (ID, "{", "$in", "[", "]", "}");
  return weir_mongodb_is_plain_value (&id) ? BCON_NEW (ID, BCON_ITER (&id))
                                           : BCON_NEW (ID, "{", "$eq", BCON_ITER (&id), "}");
}

/* A copy of a MongoDB collection gives whole documents, so a field that one lacks is to go. */
static gboolean
replaces (const WeirKeyedItem *item)
{
  if (item->action != WEIR_KEYED_MERGE)
    return item->action != WEIR_KEYED_UPDATE;
  return (weir_record_get_flags (item->record) & WEIR_RECORD_SNAPSHOT) != 0
         && g_strcmp0 (weir_record_get_table (item->record)->system, "mongodb") == 0;
}

static gboolean
plan_change (Pass *pass, const Task *task, GError **error)
{
  g_autoptr (bson_t) filter = select_found (task);
  g_auto (bson_t) fields = BSON_INITIALIZER;

  if (!append_fields (pass, task->item, &fields, error))
    return FALSE;
  add_statement (pass, WEIR_MONGODB_UPDATE, task,
                 replaces (task->item) ? weir_mongodb_new_replacement (filter, &fields, FALSE)
                                       : weir_mongodb_new_update (filter, &fields));
  return TRUE;
}

/* One that finds nothing is sent too. An earlier run may have removed the document and not waited
 * for that to be durable, which this one then does. */
static void
plan_delete (Pass *pass, const Task *task)
{
  g_autoptr (bson_t) filter = task->search.found != NULL
                                  ? select_found (task)
                                  : weir_mongodb_finder_new_filter (pass->finder, task->search.key);

  add_statement (pass, WEIR_MONGODB_DELETE, task, weir_mongodb_new_delete (filter));
}

static gboolean
plan (Pass *pass, const Task *task, GError **error)
{
  WeirKeyedItem *item = task->item;
  const bson_t *found = task->search.found;
  gboolean conflicts =
      item->action == WEIR_KEYED_CREATE
          ? found != NULL
          : found == NULL && item->action != WEIR_KEYED_MERGE && item->action != WEIR_KEYED_REPLACE;

  item->outcome = conflicts ? WEIR_KEYED_CONFLICT : WEIR_KEYED_DONE;
  if (item->action == WEIR_KEYED_DELETE)
    plan_delete (pass, task);
  else if (item->action == WEIR_KEYED_FETCH && found != NULL)
    item->base =
        (WeirSpan){ weir_arena_copy (pass->arena, bson_get_data (found), found->len), found->len };
  if (item->action == WEIR_KEYED_DELETE || item->action == WEIR_KEYED_FETCH
      || (conflicts && !item->may_converge))
    return TRUE;

  if (conflicts)
    item->outcome = WEIR_KEYED_CONVERGED;
  return found != NULL ? plan_change (pass, task, error) : plan_insert (pass, task, error);
}

/* Deletes go first and inserts last, so that a unique index has its values freed in time. */
static gboolean
carry_out (Pass *pass, GError **error)
{
  for (guint verb = 0; verb < WEIR_MONGODB_N_VERBS; verb++)
    {
      const GPtrArray *owners = pass->owners[verb];
      g_autofree GError **refusals = g_new0 (GError *, owners->len + 1);
      gboolean succeeded =
          weir_mongodb_write (pass->target, verb, pass->statements[verb], refusals, error);

      for (guint i = 0; i < owners->len; i++)
        ((WeirKeyedItem *) owners->pdata[i])->error = refusals[i];
      if (!succeeded)
        return FALSE;
    }
  return TRUE;
}

static gboolean
run_tasks (Pass *pass, Task *tasks, guint count, GError **error)
{
  g_autoptr (GPtrArray) checks = g_ptr_array_new ();
  g_autoptr (GPtrArray) fetches = g_ptr_array_new ();

  for (Task *task = tasks; task < tasks + count; task++)
    if (task->item->key->count > 0 && bind_key (pass, task, &task->item->error))
      g_ptr_array_add (task->item->action == WEIR_KEYED_FETCH ? fetches : checks, &task->search);
  if (!weir_mongodb_finder_run (pass->finder, pass->target, checks, FALSE, error)
      || !weir_mongodb_finder_run (pass->finder, pass->target, fetches, TRUE, error))
    return FALSE;

  for (Task *task = tasks; task < tasks + count; task++)
    if (task->item->error == NULL)
      plan (pass, task, &task->item->error);
  return carry_out (pass, error);
}

static gboolean
run_pass (Pass pass, const GPtrArray *items, GError **error)
{
  g_autofree Task *tasks = g_new0 (Task, items->len);
  gboolean succeeded;

  for (guint verb = 0; verb < WEIR_MONGODB_N_VERBS; verb++)
    {
      pass.statements[verb] = weir_mongodb_statements_new ();
      pass.owners[verb] = g_ptr_array_new ();
    }
  for (guint i = 0; i < items->len; i++)
    tasks[i].item = items->pdata[i];

  succeeded = run_tasks (&pass, tasks, items->len, error);

  for (guint i = 0; i < items->len; i++)
    {
      if (tasks[i].item->error != NULL)
        tasks[i].item->outcome = WEIR_KEYED_REFUSED;
      bson_destroy (tasks[i].search.key);
      bson_destroy (tasks[i].search.found);
    }
  for (guint verb = 0; verb < WEIR_MONGODB_N_VERBS; verb++)
    {
      g_ptr_array_unref (pass.statements[verb]);
      g_ptr_array_unref (pass.owners[verb]);
    }
  return succeeded;
}

bson_t *
weir_mongodb_select_scope (const WeirKeyedItem *item, WeirArena *arena, GError **error)
{
  g_autoptr (WeirMongodbFinder) finder =
      weir_mongodb_finder_new (weir_shape_get_names (item->key->shape), (guint) item->key->count);
  g_autoptr (bson_t) scope = weir_mongodb_finder_spell (finder, item->key->values, arena, error);

  return scope != NULL ? weir_mongodb_finder_new_filter (finder, scope) : NULL;
}

static gboolean
clear (const WeirMongodbTarget *target, WeirKeyedItem *item, WeirArena *arena, GError **error)
{
  g_autoptr (bson_t) filter = weir_mongodb_select_scope (item, arena, &item->error);
  g_autoptr (GPtrArray) statements = weir_mongodb_statements_new ();

  if (filter != NULL)
    g_ptr_array_add (statements, weir_mongodb_new_delete_all (filter));
  if (!weir_mongodb_write (target, WEIR_MONGODB_DELETE, statements, &item->error, error))
    return FALSE;
  item->outcome = item->error != NULL ? WEIR_KEYED_REFUSED : WEIR_KEYED_DONE;
  return TRUE;
}

gboolean
weir_mongodb_apply (const WeirMongodbTarget *target, const GPtrArray *items,
                    gboolean matches_fields, WeirArena *arena, GError **error)
{
  WeirKeyedItem *first = items->pdata[0];
  g_autoptr (WeirMongodbFinder) finder =
      matches_fields ? weir_mongodb_finder_new (weir_shape_get_names (first->key->shape),
                                                (guint) first->key->count)
                     : weir_mongodb_finder_new (&id_name, 1);

  return first->action == WEIR_KEYED_CLEAR
             ? clear (target, first, arena, error)
             : run_pass ((Pass){ target, matches_fields, arena, finder }, items, error);
}
