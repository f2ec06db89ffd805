/* Counts and positions: of this run, and of all runs in the state file. */
#include "engine-private.h"
#include "log.h"
#include "value-private.h"

/* No stage has this id. */
#define PIPELINE ""

const char *const weir_count_names[] = {
  "no_operation", "insert", "delete",   "update",   "upsert",    "unsupported",  "undelete",
  "replace",      "merge",  "truncate", "discards", "conflicts", "dead_letters", "errors",
};

gint64
weir_stage_report_get_total (const WeirStageReport *report)
{
  gint64 total = 0;

  for (guint i = 0; i <= WEIR_COUNT_TRUNCATES; i++)
    total += report->counts[i];
  return total;
}

static WeirReport *
report_new (const WeirEngine *engine, WeirArena *arena)
{
  WeirReport *report = weir_arena_alloc (arena, sizeof *report);

  *report = (WeirReport){ .lag = { -1, -1, .messages_behind = -1 },
                          .n_stages = engine->stages->len,
                          .stages = weir_arena_alloc (arena, engine->stages->len
                                                                 * sizeof (WeirStageReport)) };
  for (guint i = 0; i < report->n_stages; i++)
    report->stages[i] = (WeirStageReport){ .stage = engine->pipeline->stages->pdata[i] };
  return report;
}

static const char *
format_seconds (gint64 span, WeirArena *arena)
{
  gint64 milliseconds = MAX (span, 0) / G_TIME_SPAN_MILLISECOND;

  return weir_arena_printf (arena, "%" G_GINT64_FORMAT ".%03d", milliseconds / 1000,
                            (int) (milliseconds % 1000));
}

WeirReport *
weir_engine_report_live (WeirEngine *engine, WeirArena *arena)
{
  WeirReport *report = report_new (engine, arena);

  report->restarts = engine->restarts;
  report->copies = weir_copy_progress_list (engine->copy_progress, arena);
  pthread_mutex_lock (&engine->lock);
  for (guint i = 0; i < report->n_stages; i++)
    {
      const WeirContext *context = engine->stages->pdata[i];
      WeirStageReport *stage = &report->stages[i];

      memcpy (stage->counts, context->published, sizeof stage->counts);
      stage->position = weir_arena_strdup (arena, context->position);
      if (context->behind_since >= 0)
        stage->lag_seconds = format_seconds (
            context->behind_since > 0 ? g_get_real_time () - context->behind_since : 0, arena);
    }
  pthread_mutex_unlock (&engine->lock);
  return report;
}

WeirReport *
weir_engine_report_run (WeirEngine *engine, WeirArena *arena)
{
  WeirReport *report = weir_engine_report_live (engine, arena);

  /* A restart takes error records back, and a failure leaves some unpublished; the store knows. */
  for (guint i = 0; engine->state != NULL && engine->n_workers == 0 && i < report->n_stages; i++)
    {
      gint64 stored =
          weir_error_store_count (engine->state, report->stages[i].stage->id, TRUE, NULL);

      if (stored >= 0)
        report->stages[i].counts[WEIR_COUNT_ERRORS] = stored;
    }
  return report;
}

static void
add_figure (GArray *figures, WeirFigure figure)
{
  if (figure.count != 0 || figure.text != NULL)
    g_array_append_val (figures, figure);
}

gboolean
weir_engine_record_progress (WeirEngine *engine, const char *outcome, GError **error)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autoptr (GArray) figures = g_array_new (FALSE, FALSE, sizeof (WeirFigure));
  g_autofree char *safe_outcome = weir_redact (outcome);
  const WeirReport *report = weir_engine_report_run (engine, arena);

  add_figure (figures, weir_copy_progress_to_figure (engine->copy_progress, arena));
  add_figure (figures, (WeirFigure){ PIPELINE, "outcome", .text = safe_outcome });
  add_figure (figures,
              (WeirFigure){ PIPELINE, "updated",
                            .text = weir_time_format (
                                g_get_real_time () / G_USEC_PER_SEC * G_USEC_PER_SEC, arena) });
  for (guint i = 0; i < report->n_stages; i++)
    {
      WeirContext *context = engine->stages->pdata[i];
      const WeirStageReport *stage = &report->stages[i];

      add_figure (figures, (WeirFigure){ stage->stage->id, "position", .text = stage->position });
      add_figure (figures,
                  (WeirFigure){ stage->stage->id, "lag_seconds", .text = stage->lag_seconds });
      for (guint j = 0; j < WEIR_COUNT_ERRORS; j++)
        {
          add_figure (figures, (WeirFigure){ stage->stage->id, weir_count_names[j],
                                             .count = stage->counts[j] - context->recorded[j] });
          context->recorded[j] = stage->counts[j];
        }
    }
  return weir_state_add_figures (engine->state, (const WeirFigure *) figures->data, figures->len,
                                 error);
}

static void
apply_figure (WeirReport *report, const WeirFigure *figure, WeirArena *arena)
{
  weir_copy_list_read_figure (&report->copies, figure, arena);
  if (strcmp (figure->stage, PIPELINE) == 0)
    *(strcmp (figure->name, "outcome") == 0 ? &report->outcome : &report->updated) = figure->text;

  for (guint i = 0; i < report->n_stages; i++)
    {
      WeirStageReport *stage = &report->stages[i];

      if (strcmp (figure->stage, stage->stage->id) != 0)
        continue;
      if (strcmp (figure->name, "position") == 0)
        stage->position = figure->text;
      if (strcmp (figure->name, "lag_seconds") == 0)
        stage->lag_seconds = figure->text;
      for (guint j = 0; j < WEIR_N_COUNTS; j++)
        if (strcmp (figure->name, weir_count_names[j]) == 0)
          stage->counts[j] = figure->count;
    }
}

static const char *const *
list_labels (const WeirReport *report, WeirArena *arena)
{
  const char **labels = weir_arena_alloc (arena, (report->n_stages + 1) * sizeof *labels);
  guint count = 0;

  for (guint i = 0; i < report->n_stages; i++)
    if (report->stages[i].stage->role == WEIR_ROLE_DESTINATION
        && report->stages[i].position != NULL)
      labels[count++] = report->stages[i].position;
  labels[count] = NULL;
  return labels;
}

gboolean
weir_context_measure_lag (WeirContext *origin, WeirLag *lag, GError **error)
{
  const WeirLagInterface *interface = weir_context_find_interface (origin, WEIR_INTERFACE_LAG);
  gboolean succeeded;

  if (interface == NULL)
    return TRUE;
  weir_context_prepare (origin);
  succeeded = interface->measure (origin, lag, error);
  weir_context_close (origin);
  return succeeded;
}

/* The rest of the status is worth having when the source is down. */
void
weir_engine_measure_lag (WeirEngine *engine, WeirReport *report, WeirArena *arena)
{
  g_autoptr (GError) error = NULL;

  report->lag.labels = list_labels (report, arena);
  if (!weir_context_measure_lag (engine->origin, &report->lag, &error) && error != NULL)
    weir_context_log (engine->origin, WEIR_LOG_WARNING, "could not measure the lag: %s",
                      error->message);
}

/* A destination that nothing writes to falls behind by the time that has passed. */
static void
add_time_away (WeirReport *report, WeirArena *arena)
{
  gint64 updated = 0;

  for (guint i = 0; report->updated != NULL && weir_time_parse (report->updated, &updated)
                    && i < report->n_stages;
       i++)
    {
      WeirStageReport *stage = &report->stages[i];

      if (stage->lag_seconds != NULL)
        stage->lag_seconds = format_seconds (
            g_get_real_time () - updated
                + (gint64) (g_ascii_strtod (stage->lag_seconds, NULL) * G_TIME_SPAN_SECOND),
            arena);
    }
}

WeirReport *
weir_engine_load_report (WeirEngine *engine, WeirArena *arena, GError **error)
{
  g_autoptr (WeirState) state = weir_state_open_to_read (engine->state_folder, error);
  g_autoptr (GArray) figures = state != NULL ? weir_state_load_figures (state, arena, error) : NULL;
  WeirReport *report = report_new (engine, arena);

  if (figures == NULL)
    return NULL;

  for (guint i = 0; i < figures->len; i++)
    apply_figure (report, &g_array_index (figures, WeirFigure, i), arena);
  for (guint i = 0; i < report->n_stages; i++)
    {
      report->stages[i].counts[WEIR_COUNT_ERRORS] =
          weir_error_store_count (state, report->stages[i].stage->id, FALSE, error);
      if (report->stages[i].counts[WEIR_COUNT_ERRORS] < 0)
        return NULL;
    }

  report->is_running = weir_state_is_locked (engine->state_folder);
  if (!report->is_running && report->outcome != NULL
      && (strcmp (report->outcome, "running") == 0
          || g_str_has_prefix (report->outcome, "retrying")))
    report->outcome = "killed";
  report->lag.labels = list_labels (report, arena);
  return report;
}

WeirReport *
weir_engine_report_status (WeirEngine *engine, WeirArena *arena, GError **error)
{
  WeirReport *report = weir_engine_load_report (engine, arena, error);

  if (report == NULL)
    return NULL;
  weir_engine_measure_lag (engine, report, arena);
  if ((!report->is_running || g_strcmp0 (report->outcome, "running") != 0)
      && report->lag.bytes_behind != 0 && report->lag.messages_behind != 0)
    add_time_away (report, arena);
  return report;
}
