#include "test-case.h"

#include "test-diff.h"
#include "view.h"

typedef struct
{
  const WeirTest *test;
  WeirTrial *trial;
  WeirArena *arena;
  GString *failures;
  guint n_first_steps; /* Those of the first delivery. */
} Case;

static const char *
get_name (const WeirValue *map, gsize index)
{
  return weir_shape_get_names (map->as.map->shape)[index].data;
}

static gsize
count_members (const WeirValue *map)
{
  return map->type == WEIR_TYPE_MAP ? map->as.map->count : 0;
}

static const char *
name_kind (gboolean are_documents, const char *name)
{
  return !are_documents ? "table" : strchr (name, '/') != NULL ? "document" : "collection";
}

/* ID/TABLE is one destination's table, and a plain name that of any. Returns whether @name may be
 * this one's, and takes the id off. A document's id has a slash of its own, so ID:NAME it is. */
static gboolean
is_for (const Case *run, const WeirStandIn *stand_in, const char **name)
{
  const GArray *all = weir_trial_get_stand_ins (run->trial);

  for (guint i = 0; i < all->len; i++)
    {
      const char *id = g_array_index (all, WeirStandIn, i).id;

      if (strncmp (*name, id, strlen (id)) != 0
          || (*name)[strlen (id)] != (stand_in->interface->holds_documents ? ':' : '/'))
        continue;
      *name += strlen (id) + 1;
      return id == stand_in->id;
    }
  return TRUE;
}

static gboolean
set_scene (Case *run, const WeirStandIn *stand_in, const GPtrArray *records, GError **error)
{
  gboolean holds_documents = stand_in->interface->holds_documents;
  const WeirValue *given = holds_documents ? &run->test->given_documents : &run->test->given_tables;

  if (run->test->given_sql != NULL && !holds_documents
      && !stand_in->interface->execute (stand_in->context, run->test->given_sql, error))
    return FALSE;
  for (gsize i = 0; i < count_members (given); i++)
    {
      const char *name = get_name (given, i);
      const WeirValue *rows = &given->as.map->values[i];

      if (is_for (run, stand_in, &name) && rows->length > 0
          && !stand_in->interface->load (
              stand_in->context, weir_test_describe_rows (records, name, rows), rows, error))
        return FALSE;
    }
  return TRUE;
}

/* Returns the tables of each stand-in. */
static WeirValue *
dump (Case *run, GError **error)
{
  const GArray *all = weir_trial_get_stand_ins (run->trial);
  WeirValue *dumps = weir_arena_alloc (run->arena, all->len * sizeof *dumps);

  for (guint i = 0; i < all->len; i++)
    {
      const WeirStandIn *stand_in = &g_array_index (all, WeirStandIn, i);

      if (!stand_in->interface->dump (stand_in->context, run->arena, &dumps[i], error))
        return NULL;
    }
  return dumps;
}

/* A table that no destination has is empty. */
static void
check_table (Case *run, const WeirValue *dumps, gboolean are_documents, const char *name,
             const WeirValue *expected, const char *when)
{
  const GArray *all = weir_trial_get_stand_ins (run->trial);
  g_autoptr (GPtrArray) known = g_ptr_array_new ();
  g_autofree char *hint = NULL;
  gboolean is_found = FALSE;

  for (guint i = 0; i < all->len; i++)
    {
      const WeirStandIn *stand_in = &g_array_index (all, WeirStandIn, i);
      const char *own = name;
      WeirValue rows =
          is_for (run, stand_in, &own) ? weir_view_get (&dumps[i], own) : (WeirValue){ 0 };

      if (stand_in->interface->holds_documents != are_documents)
        continue;
      for (gsize j = 0; j < count_members (&dumps[i]); j++)
        g_ptr_array_add (known, (gpointer) get_name (&dumps[i], j));
      if (rows.type != WEIR_TYPE_LIST)
        continue;
      is_found = TRUE;
      weir_diff_append (run->failures,
                        weir_arena_printf (run->arena, "%s \"%s\" of %s%s",
                                           name_kind (are_documents, own), own, stand_in->id, when),
                        WEIR_DIFF_ROWS, expected, &rows);
    }
  if (is_found || expected->length == 0)
    return;
  hint = known->len > 0
             ? weir_suggest_hint (name, known, are_documents ? "There are" : "The tables are")
             : g_strdup_printf ("No %s was made.", name_kind (are_documents, name));
  g_string_append_printf (run->failures, "there is no %s \"%s\"%s. %s\n",
                          name_kind (are_documents, name), name, when, hint);
}

static gboolean
check_tables (Case *run, const char *when, GError **error)
{
  const WeirValue *tables = &run->test->tables, *documents = &run->test->documents,
                  *dumps = dump (run, error);

  for (gsize i = 0; dumps != NULL && i < count_members (tables); i++)
    check_table (run, dumps, FALSE, get_name (tables, i), &tables->as.map->values[i], when);
  for (gsize i = 0; dumps != NULL && i < count_members (documents); i++)
    check_table (run, dumps, TRUE, get_name (documents, i), &documents->as.map->values[i], when);
  return dumps != NULL;
}

static void
check_unchanged (Case *run, const WeirValue *before, const WeirValue *after)
{
  const GArray *all = weir_trial_get_stand_ins (run->trial);

  for (guint i = 0; i < all->len; i++)
    for (gsize j = 0; j < count_members (&after[i]); j++)
      {
        const char *name = get_name (&after[i], j);
        const WeirStandIn *stand_in = &g_array_index (all, WeirStandIn, i);
        WeirValue rows = weir_view_get (&before[i], name);

        /* Its collection shows the change. */
        if (stand_in->interface->holds_documents && strchr (name, '/') != NULL)
          continue;
        weir_diff_append (run->failures,
                          weir_arena_printf (run->arena,
                                             "the second delivery changed %s \"%s\" of %s",
                                             name_kind (stand_in->interface->holds_documents, name),
                                             name, stand_in->id),
                          WEIR_DIFF_ROWS, &rows, &after[i].as.map->values[j]);
      }
}

static gboolean
is_output (const WeirStep *step, const char *name)
{
  gsize length = strlen (step->stage->id);

  if ((step->kind != WEIR_STEP_GAVE && step->kind != WEIR_STEP_WROTE)
      || strncmp (name, step->stage->id, length) != 0)
    return FALSE;
  return name[length] == '\0'
         || (name[length] == '.' && g_strcmp0 (name + length + 1, step->lane) == 0);
}

static void
check_records (Case *run, const char *name, const WeirValue *expected)
{
  const GArray *steps = weir_trial_get_steps (run->trial);
  g_autoptr (GPtrArray) known = weir_trial_list_outputs (run->trial);
  g_autoptr (GArray) views = g_array_new (FALSE, FALSE, sizeof (WeirValue));
  WeirValue actual;

  if (!g_ptr_array_find_with_equal_func (known, name, g_str_equal, NULL))
    {
      g_autofree char *hint = weir_suggest_hint (name, known, "The pipeline has");

      g_string_append_printf (run->failures, "there is no stage or lane \"%s\". %s\n", name, hint);
      return;
    }
  for (guint i = 0; i < run->n_first_steps; i++)
    if (is_output (&g_array_index (steps, WeirStep, i), name))
      {
        WeirValue view =
            weir_view_record (g_array_index (steps, WeirStep, i).record, TRUE, run->arena);

        g_array_append_val (views, view);
      }
  actual = weir_list_from_array (run->arena, views);
  weir_diff_append (run->failures, weir_arena_printf (run->arena, "the records of %s", name),
                    WEIR_DIFF_RECORDS, expected, &actual);
}

static gboolean
is_repeated (const Case *run, const WeirStep *step)
{
  const WeirStep *steps = (const WeirStep *) weir_trial_get_steps (run->trial)->data;

  for (guint i = 0; step >= steps + run->n_first_steps && i < run->n_first_steps; i++)
    if (steps[i].kind == step->kind && steps[i].stage == step->stage
        && steps[i].record == step->record)
      return TRUE;
  return FALSE;
}

static void
check_errors (Case *run)
{
  const GArray *steps = weir_trial_get_steps (run->trial);
  g_autoptr (GArray) views = g_array_new (FALSE, FALSE, sizeof (WeirValue));
  WeirValue actual;

  for (guint i = 0; i < steps->len; i++)
    {
      const WeirStep *step = &g_array_index (steps, WeirStep, i);
      WeirValue refusal, record, view;

      if (step->kind != WEIR_STEP_REFUSED || is_repeated (run, step))
        continue;
      refusal = weir_view_refusal (step, run->arena);
      record = weir_view_record (step->record, TRUE, run->arena);
      view = weir_view_merge (&refusal, &record, run->arena);
      g_array_append_val (views, view);
    }
  actual = weir_list_from_array (run->arena, views);
  weir_diff_append (run->failures, "the error records", WEIR_DIFF_ERRORS, &run->test->errors,
                    &actual);
}

static gboolean
deliver_again (Case *run, const GPtrArray *records, GError **error)
{
  const WeirValue *before = dump (run, error), *after;

  if (before == NULL || !weir_trial_feed (run->trial, records, error))
    return FALSE;
  if (run->test->tables.type != WEIR_TYPE_ABSENT || run->test->documents.type != WEIR_TYPE_ABSENT)
    return check_tables (run, " after the second delivery", error);
  after = dump (run, error);
  if (after != NULL)
    check_unchanged (run, before, after);
  return after != NULL;
}

static gboolean
check_subject (const WeirTest *test, const GArray *stand_ins, GError **error)
{
  gboolean lacks_documents =
      test->documents.type != WEIR_TYPE_ABSENT || test->given_documents.type != WEIR_TYPE_ABSENT;
  gboolean lacks_tables = test->tables.type != WEIR_TYPE_ABSENT
                          || test->given_tables.type != WEIR_TYPE_ABSENT || test->given_sql != NULL
                          || (test->redeliver && stand_ins->len == 0);

  for (guint i = 0; i < stand_ins->len; i++)
    *(g_array_index (stand_ins, WeirStandIn, i).interface->holds_documents ? &lacks_documents
                                                                           : &lacks_tables) = FALSE;
  if (!lacks_documents && !lacks_tables)
    return TRUE;
  weir_fail (error, WEIR_ERROR_INVALID, "the test is about %s, but no destination has any",
             lacks_tables ? "tables" : "documents");
  return weir_hint (error, "Expect \"%s\" instead.",
                    stand_ins->len == 0 ? "records"
                    : lacks_tables      ? "documents"
                                        : "tables");
}

static gboolean
deliver (Case *run, const GPtrArray *records, GError **error)
{
  const WeirTest *test = run->test;
  const GArray *stand_ins = weir_trial_get_stand_ins (run->trial);

  if (!check_subject (test, stand_ins, error))
    return FALSE;
  for (guint i = 0; i < stand_ins->len; i++)
    if (!set_scene (run, &g_array_index (stand_ins, WeirStandIn, i), records, error))
      return FALSE;
  if (!weir_trial_feed (run->trial, records, error))
    return FALSE;

  run->n_first_steps = weir_trial_get_steps (run->trial)->len;
  for (gsize i = 0; i < count_members (&test->records); i++)
    check_records (run, get_name (&test->records, i), &test->records.as.map->values[i]);
  if (!(test->redeliver ? deliver_again (run, records, error) : check_tables (run, "", error)))
    return FALSE;
  check_errors (run);
  return TRUE;
}

char *
weir_test_run (const WeirTest *test, const WeirPipeline *pipeline, WeirEngine *engine)
{
  const WeirStageConfig *origin = pipeline->stages->pdata[0];
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autoptr (GPtrArray) records = weir_test_make_records (test, origin->descriptor, arena);
  g_autoptr (GError) error = NULL;
  g_autoptr (WeirTrial) trial = weir_trial_open (engine, &error);
  Case run = { test, trial, arena, g_string_new (NULL) };

  if (trial != NULL)
    deliver (&run, records, &error);
  if (error != NULL && test->stops != NULL && strstr (error->message, test->stops) != NULL)
    return g_string_free (run.failures, FALSE);

  if (test->stops != NULL)
    g_string_append_printf (run.failures, "the run did not stop with \"%s\"\n", test->stops);
  if (error != NULL)
    g_string_append_printf (run.failures, "the run stopped: %s\n", error->message);
  if (error != NULL && weir_error_get_hint (error) != NULL)
    g_string_append_printf (run.failures, "hint: %s\n", weir_error_get_hint (error));
  return g_string_free (run.failures, FALSE);
}
