#include "generator.h"

#define PARTITION "generator"

typedef struct
{
  gint64 count, rate, transaction_size;
  char *table;
  GPtrArray *fields;
} GeneratorConfig;

typedef struct
{
  const WeirTable *table;
  gint64 made; /* In all runs. */
  gint64 made_at_start, start_time;
} Generator;

static const WeirOption generator_options[] = {
  { .name = "count",
    .type = WEIR_OPTION_INTEGER,
    .default_value = "10",
    .offset = G_STRUCT_OFFSET (GeneratorConfig, count),
    .summary = "How many records to make, over all runs. 0 is no limit." },
  { .name = "rate",
    .type = WEIR_OPTION_INTEGER,
    .default_value = "0",
    .offset = G_STRUCT_OFFSET (GeneratorConfig, rate),
    .summary = "Records a second. 0 is as fast as the pipeline takes them." },
  { .name = "transaction_size",
    .type = WEIR_OPTION_INTEGER,
    .default_value = "1",
    .offset = G_STRUCT_OFFSET (GeneratorConfig, transaction_size),
    .summary = "Records in each source transaction." },
  { .name = "table",
    .type = WEIR_OPTION_STRING,
    .default_value = "generated",
    .offset = G_STRUCT_OFFSET (GeneratorConfig, table),
    .summary = "The records' table." },
  { .name = "fields",
    .type = WEIR_OPTION_EXPRESSION,
    .flags = WEIR_OPTION_MAP | WEIR_OPTION_FIELD_KEYS,
    .offset = G_STRUCT_OFFSET (GeneratorConfig, fields),
    .summary = "More fields, each by its path. An expression may read `row.id` and the fields "
               "before its own." },
  { 0 },
};

static void
generator_check (WeirContext *context)
{
  const GeneratorConfig *config = weir_context_get_config (context);
  g_autoptr (GError) error = NULL;

  if (config->transaction_size > 0)
    return;
  weir_fail (&error, WEIR_ERROR_INVALID, "a transaction must have at least one record");
  weir_context_report (context, "transaction_size", error);
}

static gboolean
generator_seek (WeirContext *context, const WeirCheckpoint *slowest, const WeirCheckpoint *furthest,
                GError **error)
{
  const GeneratorConfig *config = weir_context_get_config (context);
  Generator *generator = weir_context_get_state (context);
  const WeirMark *mark = weir_checkpoint_lookup (slowest, PARTITION);
  const WeirColumn id = { .name = "id", .type = WEIR_TYPE_INTEGER, .flags = WEIR_COLUMN_NOT_NULL };

  generator->table = weir_table_intern (&(WeirTable){
      .name = config->table, .columns = &id, .n_columns = 1, .key = &id.name, .n_key = 1 });
  if (mark != NULL && mark->position.length == sizeof generator->made)
    memcpy (&generator->made, mark->position.data, sizeof generator->made);
  generator->made = generator->made_at_start = GINT64_FROM_BE (generator->made);
  generator->start_time = g_get_monotonic_time ();
  return TRUE;
}

static gboolean
add_record (WeirContext *context, WeirBatch *batch, GError **error)
{
  const GeneratorConfig *config = weir_context_get_config (context);
  Generator *generator = weir_context_get_state (context);
  WeirArena *arena = weir_batch_get_arena (batch);
  WeirMap *first = weir_map_new (arena, generator->table->shape);
  WeirRecord *record = weir_record_new (arena, generator->table, WEIR_OPERATION_INSERT, first);

  first->values[0] = weir_value_integer (++generator->made);
  weir_batch_add (batch, record);
  for (guint i = 0; i < config->fields->len; i++)
    {
      const WeirOptionEntry *field = config->fields->pdata[i];
      g_autoptr (GError) cause = NULL;
      const WeirMap *row = NULL;
      WeirValue value;

      if (weir_expression_evaluate (field->value, record, arena, &value, &cause))
        row =
            weir_field_path_set (field->field, arena, weir_record_get_row (record), value, &cause);
      if (row == NULL)
        return weir_context_reject (context, record, cause, error);
      weir_record_set_row (record, row);
    }
  return TRUE;
}

/* Microseconds until the next record is due. */
static gint64
get_delay (const GeneratorConfig *config, const Generator *generator)
{
  if (config->rate == 0)
    return 0;
  return generator->start_time
         + (generator->made - generator->made_at_start) * G_USEC_PER_SEC / config->rate
         - g_get_monotonic_time ();
}

static gboolean
generator_read (WeirContext *context, WeirBatch *batch, GError **error)
{
  const GeneratorConfig *config = weir_context_get_config (context);
  Generator *generator = weir_context_get_state (context);
  gint64 limit = config->count > 0 ? config->count : G_MAXINT64;
  gint64 delay = get_delay (config, generator);
  gint64 ended = 0;

  if (delay > 0 && generator->made < limit)
    return weir_context_wait (context, -1, 0, MIN (delay, WEIR_TICK_INTERVAL), NULL, error);

  /* A transaction's position is the id of its last record. */
  while (generator->made < limit && !weir_batch_is_full (batch)
         && get_delay (config, generator) <= 0)
    {
      gint64 last = generator->made
                    + MIN (config->transaction_size - generator->made % config->transaction_size,
                           limit - generator->made);
      gint64 position = GINT64_TO_BE (last);

      weir_batch_begin (batch, PARTITION, (WeirSpan){ (const char *) &position, sizeof position });
      if (!add_record (context, batch, error))
        return FALSE;
      if (generator->made < last)
        continue;
      weir_batch_end (batch);
      ended = last;
    }

  if (ended > 0)
    {
      gint64 position = GINT64_TO_BE (ended);
      g_autofree char *label = g_strdup_printf ("record %" G_GINT64_FORMAT, ended);

      weir_batch_set_mark (batch,
                           &(WeirMark){ .partition = PARTITION,
                                        .position = { (const char *) &position, sizeof position },
                                        .label = label });
    }
  if (generator->made >= limit)
    weir_context_finish (context);
  return TRUE;
}

const WeirStageDescriptor weir_generator_origin = {
  WEIR_DESCRIPTOR (WeirStageDescriptor, WEIR_KIND_ORIGIN, "generator"),
  .summary = "Makes inserts whose key, `id`, counts from 1, for trying a pipeline out.",
  .flags = WEIR_STAGE_GIVES_SAMPLES,
  .options = generator_options,
  .config_size = sizeof (GeneratorConfig),
  .state_size = sizeof (Generator),
  .check = generator_check,
  .seek = generator_seek,
  .read = generator_read,
};
