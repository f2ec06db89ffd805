#include "cli.h"

static void
print_size (const char *before, gint64 bytes, const char *after)
{
  g_autofree char *size = g_format_size_full ((guint64) bytes, G_FORMAT_SIZE_IEC_UNITS);

  printf ("%s%s%s", before, size, after);
}

static void
print_status (const char *name, const WeirReport *report)
{
  g_autofree char *stages = weir_report_format (report);
  g_autofree char *safe = weir_redact (stages);

  if (report->outcome == NULL)
    printf ("%s: %s\n", name, report->is_running ? "starting" : "has not run");
  else if (report->is_running)
    printf ("%s: %s\n", name, report->outcome);
  else
    printf ("%s: not running since %s; last run %s\n", name, report->updated, report->outcome);
  if (report->outcome != NULL || weir_report_get_errors (report) > 0)
    puts (safe);
  if (report->lag.messages_behind >= 0)
    printf ("%" G_GINT64_FORMAT " messages behind the source\n", report->lag.messages_behind);
  if (report->lag.bytes_behind < 0)
    return;
  print_size ("", report->lag.bytes_behind, " behind the source");
  if (report->lag.bytes_retained >= 0)
    print_size (", which holds back ", report->lag.bytes_retained, " of its log for this pipeline");
  putchar ('\n');
}

static WeirExit
status (const WeirFlags *flags, char **arguments)
{
  g_auto (WeirLoaded) loaded = { 0 };
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autoptr (GError) error = NULL;
  const WeirReport *report;

  if (!weir_cli_load (flags, arguments[0], (WeirEngineSettings){ 0 }, &loaded))
    return WEIR_EXIT_INVALID;
  report = weir_engine_report_status (loaded.engine, arena, &error);
  if (report == NULL)
    return weir_cli_fail (error);

  if (!flags->json)
    print_status (loaded.pipeline->name, report);
  else
    weir_cli_print_json (stdout, weir_status_to_value (loaded.pipeline->name, report, NULL, arena));
  return WEIR_EXIT_DONE;
}

const WeirVerb weir_status_verb = {
  .name = "status",
  .arguments = "P.yaml",
  .summary = "Show positions, lag and counts, running or not",
  .min_arguments = 1,
  .max_arguments = 1,
  .run = status,
};
