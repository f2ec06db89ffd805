/* A copy's state is "1 DATABASE.COLLECTION". The log's is "1 SEAL BOOKMARK", and for each stale
 * copy a line "NUMBER DATABASE.COLLECTION", so that the need for a new one is stored together with
 * the change that caused it. */
#include "ledger.h"

#define STATE_VERSION "1"

static guint64
read_position (const WeirMark *mark)
{
  return mark != NULL ? weir_capture_read_number (mark->position) : 0;
}

static WeirMongodbCopy *
get_copy (WeirMongodbLedger *ledger, WeirMongodbName name, gboolean even_unselected)
{
  WeirMongodbCopy *copy;
  gboolean is_selected;

  g_string_append (g_string_append_c (g_string_assign (ledger->name, name.database), '.'),
                   name.collection);
  copy = g_hash_table_lookup (ledger->by_name, ledger->name->str);
  if (copy != NULL)
    return copy;
  is_selected = weir_mongodb_source_selects (ledger->source, name);
  if (!is_selected && !even_unselected)
    return NULL;

  /* One that is left out misses its changes. */
  copy = g_new (WeirMongodbCopy, 1);
  *copy = (WeirMongodbCopy){ weir_mongodb_source_describe (ledger->source, name),
                             .is_selected = is_selected, .is_stale = !is_selected };
  g_ptr_array_add (ledger->copies, copy);
  g_hash_table_insert (ledger->by_name, g_strdup (ledger->name->str), copy);
  return copy;
}

WeirMongodbCopy *
weir_mongodb_ledger_find (WeirMongodbLedger *ledger, WeirMongodbName name)
{
  WeirMongodbCopy *copy = get_copy (ledger, name, FALSE);

  return copy != NULL && copy->is_selected ? copy : NULL;
}

/* @text has the name after its first space. */
static WeirMongodbCopy *
get_named_copy (WeirMongodbLedger *ledger, const char *text)
{
  const char *space = strchr (text, ' ');
  WeirMongodbName name;

  return space != NULL && weir_mongodb_split_name (space + 1, ledger->source->arena, &name)
             ? get_copy (ledger, name, TRUE)
             : NULL;
}

static void
load_stale_copies (WeirMongodbLedger *ledger, const WeirMark *mark)
{
  g_auto (GStrv) lines = g_strsplit (mark->state, "\n", -1);

  for (guint i = 1; lines[i] != NULL; i++)
    {
      g_autofree char *line = g_strcompress (lines[i]);
      WeirMongodbCopy *copy = get_named_copy (ledger, line);

      if (copy != NULL)
        copy->is_stale |= copy->number == g_ascii_strtoull (line, NULL, 10);
    }
}

static gboolean
fail_on_other_server (const char *sign, GError **error)
{
  weir_fail (error, WEIR_ERROR_FATAL, "the stored position is not from this replica set: %s", sign);
  return weir_hint (error, "Check the URL. If the source was replaced or restored, run `weir reset "
                           "P.yaml`, and then `weir snapshot P.yaml '*'`.");
}

/* The server does not remember its readers, so a new destination starts where the others are. */
static gboolean
load_log (WeirMongodbLedger *ledger, const WeirMark *furthest, GError **error)
{
  const WeirMark *slowest = weir_checkpoint_lookup (
      weir_context_get_started_marks (ledger->source->context), WEIR_MONGODB_LOG_PARTITION);
  const WeirMark *mark = slowest != NULL ? slowest : furthest;
  g_auto (GStrv) words = NULL;

  if (!weir_capture_check_version (mark, STATE_VERSION, error))
    return FALSE;
  words = g_strsplit_set (mark->state, " \n", 4);
  if (g_strv_length (words) < 3)
    return weir_capture_check_version (&(WeirMark){ mark->partition }, STATE_VERSION, error);
  if (*ledger->seal == '\0')
    ledger->seal = weir_arena_strdup (ledger->source->arena, words[1]);
  if (*words[1] != '\0' && strcmp (words[1], ledger->seal) != 0)
    return fail_on_other_server ("it only has the same name", error);
  if (read_position (furthest) > ledger->source->opened_at)
    return fail_on_other_server ("its oplog ends before that position", error);
  weir_mongodb_ledger_move (ledger, read_position (mark), words[2]);
  return TRUE;
}

static gboolean
load_copies (WeirMongodbLedger *ledger, const WeirCheckpoint *slowest,
             const WeirCheckpoint *furthest, GError **error)
{
  const GArray *collections = ledger->source->collections;

  for (guint i = 0; i < collections->len; i++)
    {
      const WeirTable *table = &g_array_index (collections, WeirTable, i);
      WeirMongodbCopy *copy =
          weir_mongodb_ledger_find (ledger, (WeirMongodbName){ table->schema, table->name });

      if (copy != NULL)
        copy->is_listed = TRUE;
    }
  for (guint i = 0; i < weir_checkpoint_get_count (furthest); i++)
    {
      const WeirMark *mark = weir_checkpoint_get (furthest, i);
      WeirMongodbCopy *copy;

      if (!weir_capture_check_version (mark, STATE_VERSION, error))
        return FALSE;
      if (strcmp (mark->partition, WEIR_MONGODB_LOG_PARTITION) == 0
          || (copy = get_named_copy (ledger, mark->state)) == NULL)
        continue;
      copy->number = read_position (mark);
      copy->is_everywhere =
          read_position (weir_checkpoint_lookup (slowest, mark->partition)) == copy->number;
    }
  return TRUE;
}

gboolean
weir_mongodb_ledger_load (WeirMongodbLedger *ledger, WeirMongodbSource *source,
                          const WeirCheckpoint *slowest, const WeirCheckpoint *furthest,
                          GError **error)
{
  const WeirMark *log = weir_checkpoint_lookup (furthest, WEIR_MONGODB_LOG_PARTITION);

  *ledger = (WeirMongodbLedger){
    .source = source,
    .marked = read_position (weir_checkpoint_lookup (slowest, WEIR_MONGODB_LOG_PARTITION)),
    .bookmark = g_string_new (NULL),
    .copies = g_ptr_array_new_with_free_func (g_free),
    .by_name = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL),
    .name = g_string_new (NULL),
  };
  if (!load_copies (ledger, slowest, furthest, error))
    return FALSE;
  if (log != NULL)
    load_stale_copies (ledger, log);
  if (source->capture.snapshot == WEIR_SNAPSHOT_ONLY)
    return TRUE;

  if ((ledger->seal = weir_mongodb_source_get_seal (source, error)) == NULL)
    return FALSE;
  if (log != NULL)
    return load_log (ledger, log, error);

  /* Nothing followed the copies of `snapshot: only`. */
  if (source->capture.snapshot == WEIR_SNAPSHOT_INITIAL)
    weir_mongodb_ledger_skip_gap (ledger);
  else
    weir_mongodb_ledger_move (ledger, source->opened_at, NULL);
  return TRUE;
}

void
weir_mongodb_ledger_clear (WeirMongodbLedger *ledger)
{
  if (ledger->source == NULL)
    return;
  g_string_free (ledger->bookmark, TRUE);
  g_string_free (ledger->name, TRUE);
  g_ptr_array_unref (ledger->copies);
  g_hash_table_unref (ledger->by_name);
}

void
weir_mongodb_ledger_move (WeirMongodbLedger *ledger, guint64 point, const char *bookmark)
{
  ledger->point = point;
  g_string_assign (ledger->bookmark, bookmark != NULL ? bookmark : "");
}

void
weir_mongodb_ledger_skip_gap (WeirMongodbLedger *ledger)
{
  weir_mongodb_ledger_move (ledger, ledger->source->opened_at, NULL);
  ledger->marked = 0;
  for (guint i = 0; i < ledger->copies->len; i++)
    {
      WeirMongodbCopy *copy = ledger->copies->pdata[i];

      copy->is_stale |= copy->number > 0 || copy->is_requested;
    }
}

guint64
weir_mongodb_ledger_plan_copy (const WeirMongodbLedger *ledger, const WeirMongodbCopy *copy)
{
  if (!copy->is_selected)
    return 0;
  if (copy->is_requested || copy->is_stale)
    return copy->number + 1;
  if (ledger->source->capture.snapshot == WEIR_SNAPSHOT_NEVER || copy->is_everywhere)
    return 0;

  /* Under the same number, the destinations that have it skip it. */
  return copy->number > 0 ? copy->number : copy->is_listed ? 1 : 0;
}

void
weir_mongodb_ledger_mark_log (WeirMongodbLedger *ledger, WeirBatch *batch)
{
  g_autoptr (GString) state = g_string_new (NULL);
  guint64 position;

  g_string_printf (state, STATE_VERSION " %s %s", ledger->seal, ledger->bookmark->str);
  for (guint i = 0; i < ledger->copies->len; i++)
    {
      const WeirMongodbCopy *copy = ledger->copies->pdata[i];
      g_autofree char *name = copy->is_stale ? weir_table_describe (copy->table) : NULL;
      g_autofree char *escaped = name != NULL ? g_strescape (name, NULL) : NULL;

      if (escaped != NULL)
        g_string_append_printf (state, "\n%" G_GUINT64_FORMAT " %s", copy->number, escaped);
    }
  weir_batch_set_mark (
      batch, &(WeirMark){ .partition = WEIR_MONGODB_LOG_PARTITION,
                          .position = weir_capture_write_number (ledger->point, &position),
                          .state = state->str,
                          .label = weir_mongodb_spell_time (ledger->point).text });
  ledger->marked = ledger->point;
}

void
weir_mongodb_copy_mark (WeirMongodbCopy *copy, WeirBatch *batch, guint64 number, guint64 covers)
{
  g_autofree char *state =
      g_strdup_printf (STATE_VERSION " %s.%s", copy->table->schema, copy->table->name);
  guint64 position;

  weir_batch_set_mark (
      batch, &(WeirMark){ .partition = copy->table->copy_partition,
                          .position = weir_capture_write_number (number, &position),
                          .covers = covers != 0 ? weir_capture_write_number (covers, &covers)
                                                : (WeirSpan){ 0 },
                          .state = state });
  copy->number = number;
  copy->is_everywhere = TRUE;
  copy->is_stale = copy->is_requested = FALSE;
}
