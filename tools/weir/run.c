#include "json-log.h"
#include "monitor/monitor.h"

#include <unistd.h>

static gboolean once;
static WeirMonitorFlags monitor_flags;

typedef struct
{
  gint64 start;
  gint64 sampled_at, sampled_count;
  double rate;
} Progress;

static double
seconds_since (gint64 time)
{
  return (double) (g_get_monotonic_time () - time) / G_TIME_SPAN_SECOND;
}

static void
show_progress (WeirEngine *engine, gpointer data)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  const WeirReport *report = weir_engine_report_run (engine, arena);
  gint64 count = weir_stage_report_get_total (&report->stages[0]), written = 0;
  Progress *progress = data;

  if (seconds_since (progress->sampled_at) >= 1 || progress->sampled_at == progress->start)
    {
      progress->rate =
          (double) (count - progress->sampled_count) / seconds_since (progress->sampled_at);
      progress->sampled_at = g_get_monotonic_time ();
      progress->sampled_count = count;
    }
  for (guint i = 0; i < report->n_stages; i++)
    if (report->stages[i].stage->role == WEIR_ROLE_DESTINATION)
      written += weir_stage_report_get_total (&report->stages[i]);

  weir_log_progress (weir_arena_printf (
      arena,
      "%s%.0fs  read %" G_GINT64_FORMAT " (%.0f/s)  wrote %" G_GINT64_FORMAT
      "  errors %" G_GINT64_FORMAT,
      weir_engine_is_stopping (engine) ? "stopping  " : "", seconds_since (progress->start), count,
      progress->rate, written, weir_report_get_errors (report)));
}

static gboolean
has_counts (const WeirReport *report)
{
  for (guint i = 0; i < report->n_stages; i++)
    for (guint j = 0; j < WEIR_N_COUNTS; j++)
      if (report->stages[i].counts[j] != 0)
        return TRUE;
  return FALSE;
}

void
weir_cli_warn_of_errors (const WeirFlags *flags, const WeirPipeline *pipeline, gint64 count)
{
  g_autofree char *list = weir_cli_spell_command (flags, "errors list", pipeline->path);

  if (count > 0)
    weir_log_warning ("%" G_GINT64_FORMAT " new error record%s; see `%s`", count,
                      count == 1 ? "" : "s", list);
}

static void
print_summary (const WeirFlags *flags, const WeirPipeline *pipeline, const WeirReport *report,
               const char *outcome, double seconds, gboolean tells_if_idle)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autofree char *stages = weir_report_format (report);
  g_autofree char *reset = weir_cli_spell_command (flags, "reset", pipeline->path);
  gint64 errors = weir_report_get_errors (report);
  WeirValue summary = WEIR_OBJECT (arena, { "pipeline", weir_value_string (pipeline->name) },
                                   { "outcome", weir_value_string (outcome) },
                                   { "seconds", weir_value_double (seconds) },
                                   { "restarts", weir_value_integer (report->restarts) },
                                   { "errors", weir_value_integer (errors) },
                                   { "stages", weir_report_to_value (report, arena) });

  if (flags->json && !weir_json_log_is_on ())
    {
      weir_cli_print_json (stderr, summary);
      return;
    }

  if (weir_json_log_is_on ())
    {
      if (flags->json || !flags->quiet)
        weir_json_log_write ("info", weir_arena_printf (arena, "%s after %.2fs", outcome, seconds),
                             summary);
    }
  else if (has_counts (report))
    weir_log_info ("%s: %s after %.2fs\n%s", pipeline->name, outcome, seconds, stages);
  else if (tells_if_idle && strcmp (outcome, "failed") != 0)
    weir_log_info ("%s: %s %s. To start over, run `%s`.", pipeline->name, outcome,
                   strcmp (outcome, "stopped") == 0 ? "before it had read anything new"
                                                    : "with nothing new to read",
                   reset);
  weir_cli_warn_of_errors (flags, pipeline, errors);
}

WeirExit
weir_cli_run (const WeirFlags *flags, const WeirLoaded *loaded, gboolean tells_if_idle)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autoptr (GError) error = NULL;
  Progress progress = { .start = g_get_monotonic_time () };
  const WeirReport *report;
  gboolean succeeded, was_stopped;

  progress.sampled_at = progress.start;
  weir_cli_catch_signals (loaded->engine);
  succeeded = weir_engine_run (loaded->engine,
                               isatty (STDERR_FILENO) && !flags->json ? show_progress : NULL,
                               &progress, &error);
  weir_cli_catch_signals (NULL);
  weir_log_progress (NULL);
  if (weir_cli_print_mistakes (flags, loaded, stderr))
    return WEIR_EXIT_INVALID;

  was_stopped = weir_engine_is_stopping (loaded->engine);
  report = weir_engine_report_run (loaded->engine, arena);
  print_summary (flags, loaded->pipeline, report,
                 !succeeded    ? "failed"
                 : was_stopped ? "stopped"
                               : "finished",
                 seconds_since (progress.start), tells_if_idle);
  if (!succeeded)
    return weir_cli_fail (error);
  return !was_stopped && weir_report_get_errors (report) > 0 ? WEIR_EXIT_WITH_ERRORS
                                                             : WEIR_EXIT_DONE;
}

static WeirExit
run (const WeirFlags *flags, char **arguments)
{
  g_auto (WeirLoaded) loaded = { 0 };
  g_auto (WeirMonitor) monitor = { 0 };
  g_autoptr (GError) error = NULL;

  weir_cli_catch_signals (NULL);
  if (!weir_cli_load (flags, arguments[0], (WeirEngineSettings){ .once = once }, &loaded))
    return WEIR_EXIT_INVALID;
  if (!weir_monitor_start (&monitor, flags, &monitor_flags, &loaded, &error))
    return weir_cli_fail (error);
  return weir_cli_run (flags, &loaded, TRUE);
}

static const GOptionEntry entries[] = {
  { "once", 0, 0, G_OPTION_ARG_NONE, &once,
    "End when all that was committed before the start is applied", NULL },
  { "listen", 0, 0, G_OPTION_ARG_FILENAME, &monitor_flags.address,
    "Serve health, metrics and a page over HTTP, on loopback unless a host is given",
    "[HOST:]PORT" },
  { "listen-token-file", 0, 0, G_OPTION_ARG_FILENAME, &monitor_flags.token_file,
    "Require the token in this file, as with " WEIR_TOKEN_VARIABLE, "FILE" },
  { "listen-name", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &monitor_flags.names,
    "Also answer to this host name", "NAME" },
  { 0 },
};

const WeirVerb weir_run_verb = {
  .name = "run",
  .arguments = "P.yaml",
  .summary = "Run a pipeline until it is stopped or its origin ends",
  .min_arguments = 1,
  .max_arguments = 1,
  .entries = entries,
  .run = run,
};
