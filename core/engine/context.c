#include "log.h"
#include "replay.h"

#include <errno.h>
#include <poll.h>

WeirContext *
weir_context_new (WeirEngine *engine, const WeirStageConfig *config)
{
  WeirContext *context = g_new (WeirContext, 1);

  *context = (WeirContext){
    .engine = engine,
    .config = config,
    .descriptor = config->descriptor,
    .flags = config->descriptor != NULL ? config->descriptor->flags : 0,
    .lanes = g_ptr_array_new_with_free_func (g_free),
    .inputs = g_array_new (FALSE, FALSE, sizeof (WeirInput)),
    .table_choices = g_hash_table_new (NULL, NULL),
    .logged_codes = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL),
    .has_guards = !config->has_mistakes
                  && (config->required_fields->len > 0 || config->preconditions->len > 0),
    .unwrapper = weir_unwrapper_new (config->crud.change_log_format, engine->processors->len > 0),
    .errors = g_ptr_array_new_with_free_func ((GDestroyNotify) weir_error_entry_free),
    .marks = weir_checkpoint_new (),
    .first_marks = weir_checkpoint_new (),
    .given = g_ptr_array_new (),
    .refused = g_hash_table_new (NULL, NULL),
    .noted_keys = g_hash_table_new (NULL, NULL),
    .behind_since = -1,
  };
  weir_context_add_lane (context, "default");
  return context;
}

void
weir_context_free (WeirContext *context)
{
  weir_context_keep (context, NULL, NULL);
  g_ptr_array_unref (context->lanes);
  g_array_unref (context->inputs);
  g_hash_table_unref (context->table_choices);
  g_hash_table_unref (context->logged_codes);
  g_ptr_array_unref (context->errors);
  weir_checkpoint_free (context->marks);
  weir_checkpoint_free (context->first_marks);
  g_ptr_array_unref (context->given);
  g_hash_table_unref (context->refused);
  g_hash_table_unref (context->noted_keys);
  g_clear_pointer (&context->unwrapper, weir_unwrapper_free);
  g_free (context->outputs);
  g_free (context->position);
  g_free (context);
}

void
weir_context_prepare (WeirContext *context)
{
  context->state = g_malloc0 (MAX (context->descriptor->state_size, 1));

  context->is_open = TRUE;
  context->stops_on_request = TRUE;
  context->has_finished = context->is_done = FALSE;
  context->durable = 0;
}

gboolean
weir_context_open (WeirContext *context, GError **error)
{
  weir_context_prepare (context);
  return context->descriptor->open == NULL || context->descriptor->open (context, error)
         || weir_context_blame (context, error);
}

void
weir_context_close (WeirContext *context)
{
  if (!context->is_open)
    return;

  if (context->descriptor->close != NULL)
    context->descriptor->close (context);
  context->is_open = FALSE;
  g_clear_pointer (&context->state, g_free);
  if (context->unwrapper != NULL)
    weir_unwrapper_forget (context->unwrapper);
  g_clear_pointer (&context->saved_state, g_free);
  g_ptr_array_set_size (context->errors, 0);
  weir_checkpoint_clear (context->marks);
  weir_checkpoint_clear (context->first_marks);
  g_ptr_array_set_size (context->given, 0);
  g_hash_table_remove_all (context->refused);
  memset (context->counts, 0, sizeof context->counts);
}

gconstpointer
weir_context_find_interface (const WeirContext *context, const char *name)
{
  return context->descriptor->get_interface != NULL ? context->descriptor->get_interface (name)
                                                    : NULL;
}

gboolean
weir_context_blame (const WeirContext *context, GError **error)
{
  if (*error == NULL)
    weir_fail (error, WEIR_ERROR_FATAL, "the stage failed without saying why");
  g_prefix_error (error, "%s: ", context->config->id);
  return FALSE;
}

gboolean
weir_context_tick (WeirContext *context, GError **error)
{
  gint64 now = g_get_monotonic_time ();

  context->health.seen = now;
  if (context->descriptor->tick == NULL || now < context->next_tick)
    return TRUE;
  context->next_tick = now + WEIR_TICK_INTERVAL;
  return context->descriptor->tick (context, error) || weir_context_blame (context, error);
}

gboolean
weir_context_store_errors (WeirContext *context, GError **error)
{
  WeirEngine *engine = context->engine;
  gboolean stored;

  if (context->errors->len == 0)
    return TRUE;
  stored = weir_error_store_add (engine->state, context->errors,
                                 engine->pipeline->max_error_records, error);
  engine->n_error_stores++;
  g_ptr_array_set_size (context->errors, 0);
  return stored;
}

void
weir_context_publish_counts (WeirContext *context)
{
  pthread_mutex_lock (&context->engine->lock);
  for (guint i = 0; i < WEIR_N_COUNTS; i++)
    context->published[i] += context->counts[i];
  pthread_mutex_unlock (&context->engine->lock);
  memset (context->counts, 0, sizeof context->counts);
}

gconstpointer
weir_context_get_config (const WeirContext *context)
{
  return context->config->config;
}
gpointer
weir_context_get_state (const WeirContext *context)
{
  return context->state;
}
const WeirStageDescriptor *
weir_context_get_descriptor (const WeirContext *context)
{
  return context->descriptor;
}
const char *
weir_context_get_pipeline_name (const WeirContext *context)
{
  return context->engine->pipeline->name;
}
const char *
weir_context_get_stage_id (const WeirContext *context)
{
  return context->config->id;
}
gsize
weir_context_get_max_record_size (const WeirContext *context)
{
  return (gsize) context->engine->pipeline->max_record_size;
}
gsize
weir_context_get_memory_limit (const WeirContext *context)
{
  return (gsize) context->engine->pipeline->memory_limit;
}
gboolean
weir_context_is_trial (const WeirContext *context)
{
  return context->engine->pipeline->reach != WEIR_REACH_ALL;
}
gboolean
weir_context_is_offline (const WeirContext *context)
{
  return context->engine->pipeline->reach == WEIR_REACH_NONE;
}
char *
weir_context_resolve_path (const WeirContext *context, const char *path)
{
  return g_canonicalize_filename (path, context->engine->pipeline->folder);
}

const WeirMap *
weir_context_get_parameters (const WeirContext *context, WeirArena *arena)
{
  return context->config->is_guest
             ? weir_map_empty ()
             : weir_pipeline_list_parameters (context->engine->pipeline, arena);
}

WeirExpression *
weir_context_compile_piece (const WeirContext *context, const char *text, GError **error)
{
  return weir_expression_compile_piece (text, &context->engine->pipeline->reader.parameters, error);
}

void
weir_context_log (const WeirContext *context, WeirLogLevel level, const char *format, ...)
{
  g_autofree char *text = NULL;
  va_list arguments;

  va_start (arguments, format);
  text = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  (level == WEIR_LOG_WARNING ? weir_log_warning : weir_log_info) ("%s: %s", context->config->id,
                                                                  text);
}

gboolean
weir_context_wait (WeirContext *context, int fd, short events, gint64 timeout, gboolean *ready,
                   GError **error)
{
  const WeirEngine *engine = context->engine;
  struct pollfd watched[] = { { fd, events, 0 },
                              { engine->abort_fd, POLLIN, 0 },
                              { context->stops_on_request ? engine->stop_fd : -1, POLLIN, 0 } };
  struct timespec limit = { timeout / G_USEC_PER_SEC, timeout % G_USEC_PER_SEC * 1000 };

  while (ppoll (watched, G_N_ELEMENTS (watched), timeout >= 0 ? &limit : NULL, NULL) < 0)
    if (errno != EINTR)
      return weir_fail (error, WEIR_ERROR_FATAL, "could not wait: %s", g_strerror (errno));

  if (ready != NULL)
    *ready = watched[0].revents != 0;
  return (watched[1].revents == 0 && watched[2].revents == 0)
         || weir_fail (error, WEIR_ERROR_CANCELLED, "the pipeline is stopping");
}

gboolean
weir_context_claim (WeirContext *context, const char *resource, const char *description,
                    GError **error)
{
  WeirEngine *engine = context->engine;
  const WeirContext *holder;

  if (context->config->role == WEIR_ROLE_PROCESSOR
      && (context->flags & WEIR_STAGE_SIDE_EFFECTS) == 0)
    return TRUE;
  pthread_mutex_lock (&engine->lock);
  holder = g_hash_table_lookup (engine->claims, resource);
  if (holder == NULL)
    g_hash_table_insert (engine->claims, g_strdup (resource), context);
  pthread_mutex_unlock (&engine->lock);
  if (holder == NULL || holder == context)
    return TRUE;

  weir_fail (error, WEIR_ERROR_INVALID, "stage \"%s\" uses %s too", holder->config->id,
             description);
  if (holder == engine->origin || context == engine->origin)
    return weir_hint (error, "The pipeline would read what it writes. Write somewhere else, or "
                             "have the origin leave that out.");
  return weir_hint (error, "Two stages would block or overwrite each other there. Give each its "
                           "own, or let one stage take the records of both.");
}

gboolean
weir_context_is_claimed (const WeirContext *context, const char *resource)
{
  gboolean is_claimed;

  pthread_mutex_lock (&context->engine->lock);
  is_claimed = g_hash_table_contains (context->engine->claims, resource);
  pthread_mutex_unlock (&context->engine->lock);
  return is_claimed;
}

static gboolean
stop_at_record (const WeirRecord *record, const GError *cause, GError **error)
{
  g_autofree char *table = weir_table_describe (record->table);
  const char *hint = weir_error_get_hint (cause);

  weir_fail (error, WEIR_ERROR_FATAL, "stopped at a record of \"%s\": %s", table, cause->message);
  return weir_hint (
      error, "%s%sTo set such records aside and carry on, use \"on_record_error: to_error\".",
      hint != NULL ? hint : "", hint != NULL ? " " : "");
}

/* A pipeline that runs for months must not set records aside in silence. */
static void
log_first_of_its_kind (WeirContext *context, const GError *cause)
{
  const char *code = weir_error_get_code (cause), *hint = weir_error_get_hint (cause);

  if (g_hash_table_add (context->logged_codes, g_strdup (code != NULL ? code : "")))
    weir_context_log (context, WEIR_LOG_WARNING, "first error record of its kind: %s%s%s",
                      cause->message, hint != NULL ? "\nhint: " : "", hint != NULL ? hint : "");
}

static gboolean
dispose_of (WeirContext *context, const WeirRecord *record, const GError *cause, gboolean is_unread,
            GError **error)
{
  const WeirStageConfig *config = context->config;

  if (!g_error_matches (cause, WEIR_ERROR, WEIR_ERROR_RECORD))
    {
      g_propagate_error (error, g_error_copy (cause));
      return FALSE;
    }
  if (config->on_record_error == WEIR_ON_ERROR_STOP)
    return stop_at_record (record, cause, error);

  if (context->engine->steps != NULL)
    {
      weir_trial_note_refusal (context, record, cause);
      return TRUE;
    }

  if (config->role == WEIR_ROLE_DESTINATION)
    g_hash_table_add (context->refused, (gpointer) record->source);

  /* What a destination under `errors` refuses is in the error store already. */
  if (config->on_record_error == WEIR_ON_ERROR_TO_ERROR && config->role == WEIR_ROLE_ERRORS)
    weir_context_log (context, WEIR_LOG_WARNING, "an error record is only in the error store: %s",
                      cause->message);
  if (config->on_record_error == WEIR_ON_ERROR_DISCARD || config->role == WEIR_ROLE_ERRORS)
    context->counts[WEIR_COUNT_DISCARDS]++;
  else
    {
      log_first_of_its_kind (context, cause);
      g_ptr_array_add (context->errors,
                       weir_context_make_entry (context, record, cause, is_unread));
      context->counts[WEIR_COUNT_ERRORS]++;
    }
  return TRUE;
}

WeirAdmission
weir_context_refuse (WeirContext *context, const WeirRecord *record, GError *cause, GError **error)
{
  gboolean carries_on = dispose_of (context, record, cause, FALSE, error);

  g_error_free (cause);
  return carries_on ? WEIR_ADMIT_DROP : WEIR_ADMIT_FAILED;
}

gboolean
weir_context_reject (WeirContext *context, const WeirRecord *record, const GError *cause,
                     GError **error)
{
  WeirBatch *reading = context->reading;

  if (context->config->role != WEIR_ROLE_ORIGIN)
    weir_context_count (context, record, -1);
  else if (reading != NULL && reading->count > 0 && reading->records[reading->count - 1] == record)
    {
      reading->count--;
      reading->n_ended = MIN (reading->n_ended, reading->count);
    }
  return dispose_of (context, record, cause, context->config->role == WEIR_ROLE_ORIGIN, error);
}

gboolean
weir_context_may_connect (const WeirContext *context)
{
  return context->engine->settings.may_connect;
}

void
weir_context_report (WeirContext *context, const char *option, const GError *problem)
{
  weir_diagnostics_add_error (context->engine->pipeline->diagnostics,
                              weir_stage_config_locate (context->config, option), problem);
}

void
weir_context_set_flags (WeirContext *context, WeirStageFlags flags)
{
  context->flags = flags;
}

guint
weir_context_add_lane (WeirContext *context, const char *name)
{
  g_ptr_array_add (context->lanes, g_strdup (name));
  context->outputs = g_renew (WeirBatch *, context->outputs, context->lanes->len);
  context->outputs[context->lanes->len - 1] = NULL;
  return context->lanes->len - 1;
}

gboolean
weir_context_runs_once (const WeirContext *context)
{
  return context->engine->settings.once;
}

guint
weir_context_get_sample_size (const WeirContext *context)
{
  return context->engine->sample_size;
}

void
weir_context_finish (WeirContext *context)
{
  context->has_finished = TRUE;
}

void
weir_context_set_source (WeirContext *context, const char *identity)
{
  g_free (context->engine->source);
  context->engine->source = g_strdup (identity);
}

void
weir_context_declare_table (WeirContext *context, const char *schema, const char *name)
{
  g_ptr_array_add (context->engine->source_tables,
                   (gpointer) weir_table_intern (&(WeirTable){ .schema = schema, .name = name }));
}

void
weir_context_emit (WeirContext *context, guint lane, const WeirRecord *record)
{
  g_return_if_fail (lane < context->lanes->len);

  weir_batch_append (context->outputs[lane], record);
}

const char *
weir_context_get_saved_state (const WeirContext *context)
{
  return context->saved_state;
}

void
weir_context_set_saved_state (WeirContext *context, const char *state)
{
  char *copy = g_strdup (state);

  g_free (context->saved_state);
  context->saved_state = copy;
}

gboolean
weir_context_has_stable_positions (const WeirContext *context)
{
  return context->config->role != WEIR_ROLE_ERRORS
         && (context->engine->origin->flags & WEIR_STAGE_STABLE_POSITIONS) != 0;
}

gboolean
weir_context_converges (const WeirContext *context, const WeirRecord *record)
{
  return weir_crud_converges (&context->config->crud, record);
}

void
weir_context_count_conflicts (WeirContext *context, guint count)
{
  context->counts[WEIR_COUNT_CONFLICTS] += count;
}

void
weir_context_count_dead_letter (WeirContext *context, const WeirRecord *record)
{
  weir_context_count (context, record, -1);
  context->counts[WEIR_COUNT_DEAD_LETTERS]++;
  if (context->config->role == WEIR_ROLE_DESTINATION)
    g_hash_table_add (context->refused, (gpointer) record->source);
}

gboolean
weir_context_appends (const WeirContext *context)
{
  return context->config->crud.mode == WEIR_MODE_APPEND;
}

gboolean
weir_context_applies_truncates (const WeirContext *context)
{
  return context->config->crud.on_truncate == WEIR_TRUNCATE_APPLY
         && !weir_context_appends (context);
}
