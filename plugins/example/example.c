/* A plugin with one stage of each kind. docs/plugins.md is its guide. */
#include <errno.h>
#include <stdio.h>
#include <weir/weir.h>

/* --- An origin that resumes: a word's position is its number in the list. --- */

#define PARTITION "words"

typedef struct
{
  GPtrArray *words;
} WordsConfig;

typedef struct
{
  const WeirTable *table;
  guint64 n_read; /* In all runs. */
} Words;

static const WeirOption words_options[] = {
  { .name = "words",
    .type = WEIR_OPTION_STRING,
    .flags = WEIR_OPTION_REQUIRED | WEIR_OPTION_LIST,
    .offset = G_STRUCT_OFFSET (WordsConfig, words),
    .summary = "The words. A later run reads only those added at the end." },
  { 0 },
};

static gboolean
words_seek (WeirContext *context, const WeirCheckpoint *slowest, const WeirCheckpoint *furthest,
            GError **error)
{
  static const WeirColumn columns[] = { { .name = "id", .type = WEIR_TYPE_INTEGER },
                                        { .name = "word", .type = WEIR_TYPE_STRING } };
  Words *state = weir_context_get_state (context);
  const WeirMark *mark = weir_checkpoint_lookup (slowest, PARTITION);
  guint64 position = 0;

  state->table = weir_table_intern (&(WeirTable){
      .name = "words", .columns = columns, .n_columns = 2, .key = &columns[0].name, .n_key = 1 });
  if (mark != NULL && mark->position.length == sizeof position)
    memcpy (&position, mark->position.data, sizeof position);
  state->n_read = GUINT64_FROM_BE (position);
  return TRUE;
}

static gboolean
words_read (WeirContext *context, WeirBatch *batch, GError **error)
{
  const WordsConfig *config = weir_context_get_config (context);
  Words *state = weir_context_get_state (context);
  WeirArena *arena = weir_batch_get_arena (batch);

  while (state->n_read < config->words->len && !weir_batch_is_full (batch))
    {
      const char *word = config->words->pdata[state->n_read++];
      guint64 number = GUINT64_TO_BE (state->n_read); /* Big-endian, so that its bytes sort. */
      WeirSpan position = { (const char *) &number, sizeof number };
      WeirMap *row = weir_map_new (arena, state->table->shape);

      /* A value borrows its text, which is safe here: the config outlives every batch. */
      row->values[0] = weir_value_integer ((gint64) state->n_read);
      row->values[1] = weir_value_string (word);

      weir_batch_begin (batch, PARTITION, position);
      weir_batch_add (batch, weir_record_new (arena, state->table, WEIR_OPERATION_INSERT, row));
      weir_batch_end (batch);
      weir_batch_set_mark (batch, &(WeirMark){ .partition = PARTITION, .position = position });
    }
  if (state->n_read >= config->words->len)
    weir_context_finish (context);
  return TRUE;
}

static const WeirStageDescriptor words = {
  WEIR_DESCRIPTOR (WeirStageDescriptor, WEIR_KIND_ORIGIN, "words"),
  .summary = "Makes an insert of each word in a list.",
  .flags = WEIR_STAGE_GIVES_SAMPLES,
  .options = words_options,
  .config_size = sizeof (WordsConfig),
  .state_size = sizeof (Words),
  .seek = words_seek,
  .read = words_read,
};

/* --- A processor that changes one field, and rejects a record where it cannot. --- */

typedef struct
{
  WeirFieldPath *field;
} ShoutConfig;

static const WeirOption shout_options[] = {
  { .name = "field",
    .type = WEIR_OPTION_FIELD,
    .default_value = "/word",
    .offset = G_STRUCT_OFFSET (ShoutConfig, field),
    .summary = "The string to change." },
  { 0 },
};

/* Returns the changed row, or NULL with a record error. */
static const WeirMap *
shout_row (WeirFieldPath *field, const WeirMap *row, WeirArena *arena, GError **error)
{
  WeirValue value = weir_field_path_get (field, row);
  WeirSpan text;
  char *upper;

  /* Absent means "not sent", as in a delete that has only its key. It must stay absent. */
  if (value.type == WEIR_TYPE_ABSENT || value.type == WEIR_TYPE_NULL)
    return row;
  if (value.type != WEIR_TYPE_STRING)
    {
      weir_fail_record (error, "not_a_string", "field \"%s\" is of type %s, not a string",
                        weir_field_path_get_text (field), weir_type_get_name (value.type));
      return NULL;
    }

  text = weir_value_get_text (&value, arena);
  upper = weir_arena_alloc (arena, text.length);
  for (gsize i = 0; i < text.length; i++)
    upper[i] = g_ascii_toupper (text.data[i]);
  return weir_field_path_set (field, arena, row,
                              weir_value_text (WEIR_TYPE_STRING, upper, text.length), error);
}

/* The old row changes too, or a destination would take an update of a key field for a new key. */
static gboolean
shout_record (WeirFieldPath *field, WeirRecord *record, WeirArena *arena, GError **error)
{
  const WeirMap *row = shout_row (field, weir_record_get_row (record), arena, error);
  const WeirMap *old = weir_record_get_old (record);

  if (row == NULL)
    return FALSE;
  weir_record_set_row (record, row);
  if (old == NULL)
    return TRUE;
  old = shout_row (field, old, arena, error);
  weir_record_set_old (record, old);
  return old != NULL;
}

static gboolean
shout_process (WeirContext *context, const WeirBatch *batch, GError **error)
{
  const ShoutConfig *config = weir_context_get_config (context);
  const WeirRecord *const *records = weir_batch_get_records (batch);
  WeirArena *arena = weir_batch_get_arena (batch);

  for (guint i = 0; i < weir_batch_get_count (batch); i++)
    {
      WeirRecord *copy = weir_record_copy (arena, records[i]);
      g_autoptr (GError) cause = NULL;

      if (shout_record (config->field, copy, arena, &cause))
        weir_context_emit (context, WEIR_DEFAULT_LANE, copy);
      else if (!weir_context_reject (context, records[i], cause, error))
        return FALSE;
    }
  return TRUE;
}

static const WeirStageDescriptor shout = {
  WEIR_DESCRIPTOR (WeirStageDescriptor, WEIR_KIND_PROCESSOR, "shout"),
  .summary = "Turns a field's ASCII letters to upper case.",
  .options = shout_options,
  .config_size = sizeof (ShoutConfig),
  .process = shout_process,
};

/* --- A destination with no `commit`: it is done with its records when `write` returns. --- */

static gboolean
print_write (WeirContext *context, const WeirBatch *batch, GError **error)
{
  const WeirRecord *const *records = weir_batch_get_records (batch);
  g_autoptr (GString) text = g_string_new (NULL);

  for (guint i = 0; i < weir_batch_get_count (batch); i++)
    {
      WeirOperation operation = weir_record_get_operation (records[i]);
      WeirValue row = weir_value_map (weir_record_get_row (records[i]));

      g_string_append_printf (text, "%s ", weir_operation_get_name (operation));
      weir_json_append (text, &row);
      g_string_append_c (text, '\n');
    }
  if (fwrite (text->str, 1, text->len, stdout) < text->len || fflush (stdout) != 0)
    return weir_fail (error, WEIR_ERROR_FATAL, "could not print: %s", g_strerror (errno));
  return TRUE;
}

static const WeirStageDescriptor print = {
  WEIR_DESCRIPTOR (WeirStageDescriptor, WEIR_KIND_DESTINATION, "print"),
  .summary = "Prints each record's operation and row.",
  .write = print_write,
};

WEIR_PLUGIN_DEFINE (&words, &shout, &print)
