#include "metrics.h"

#include "cli.h"

/* Names and values in turn. */
#define LABELS(...) ((const char *const[]){ __VA_ARGS__, NULL })

typedef struct
{
  GString *out;
  const char *pipeline;
  const char *name, *help; /* Of the family under way. @help is NULL once it is written. */
} Exposition;

/* A name that ends in _total is a counter's. A family with no sample is left out. */
static void
begin (Exposition *page, const char *name, const char *help)
{
  page->name = name;
  page->help = help;
}

static void
append_label (GString *out, const char *name, const char *value)
{
  g_autofree char *valid = g_utf8_make_valid (value, -1);

  g_string_append_printf (out, "%s=\"", name);
  for (const char *p = valid; *p != '\0'; p++)
    {
      if (strchr ("\\\"\n", *p) != NULL)
        g_string_append_c (out, '\\');
      g_string_append_c (out, *p == '\n' ? 'n' : *p);
    }
  g_string_append_c (out, '"');
}

static void
add_spelt (Exposition *page, const char *const *labels, const char *number)
{
  if (page->help != NULL)
    g_string_append_printf (page->out, "# HELP %s %s\n# TYPE %s %s\n", page->name, page->help,
                            page->name,
                            g_str_has_suffix (page->name, "_total") ? "counter" : "gauge");
  page->help = NULL;
  g_string_append_printf (page->out, "%s{", page->name);
  append_label (page->out, "pipeline", page->pipeline);
  for (; labels != NULL && *labels != NULL; labels += 2)
    append_label (g_string_append_c (page->out, ','), labels[0], labels[1]);
  g_string_append_printf (page->out, "} %s\n", number);
}

/* A negative @number is one that is not known. */
static void
add (Exposition *page, const char *const *labels, gint64 number)
{
  char digits[24];

  g_snprintf (digits, sizeof digits, "%" G_GINT64_FORMAT, number);
  if (number >= 0)
    add_spelt (page, labels, digits);
}

static void
add_single (Exposition *page, const char *name, const char *help, gint64 number)
{
  begin (page, name, help);
  add (page, NULL, number);
}

static void
add_records (Exposition *page, const WeirReport *report)
{
  begin (page, "weir_records_total",
         "Records that an origin read, a processor took or a destination committed.");
  for (const WeirStageReport *each = report->stages; each < report->stages + report->n_stages;
       each++)
    for (guint i = 0; i <= WEIR_COUNT_TRUNCATES; i++)
      /* rate() misses what a series starts with, so the usual ones are there from 0. */
      if (each->counts[i] != 0 || i <= WEIR_OPERATION_UPSERT)
        add (page,
             LABELS ("stage", each->stage->id, "role", weir_role_names[each->stage->role],
                     "operation", weir_count_names[i]),
             each->counts[i]);
}

static void
add_stages (Exposition *page, const WeirReport *report)
{
  static const struct
  {
    WeirCount count;
    const char *name, *help;
  } counters[] = {
    { WEIR_COUNT_ERRORS, "weir_error_records_total",
      "Records that a stage sent to the error store." },
    { WEIR_COUNT_DISCARDS, "weir_discards_total", "Records that a stage discarded." },
    { WEIR_COUNT_CONFLICTS, "weir_conflicts_total", "Conflicts that a destination converged." },
    { WEIR_COUNT_DEAD_LETTERS, "weir_dead_letters_total",
      "Records that a destination set aside in its own table." },
  };

  add_records (page, report);
  for (gsize i = 0; i < G_N_ELEMENTS (counters); i++)
    {
      begin (page, counters[i].name, counters[i].help);
      for (guint j = 0; j < report->n_stages; j++)
        add (page, LABELS ("stage", report->stages[j].stage->id),
             report->stages[j].counts[counters[i].count]);
    }

  begin (page, "weir_lag_seconds",
         "Age of the oldest change that a destination has yet to commit.");
  for (guint i = 0; i < report->n_stages; i++)
    if (report->stages[i].lag_seconds != NULL)
      add_spelt (page, LABELS ("stage", report->stages[i].stage->id),
                 report->stages[i].lag_seconds);
}

static void
add_copies (Exposition *page, const WeirCopyList *copies)
{
  gint64 counts[WEIR_N_COPY_STATES] = { 0 };

  begin (page, "weir_copy_rows", "Rows that a table's copy has read.");
  for (guint i = 0; i < copies->count; i++)
    {
      counts[copies->items[i].state]++;
      add (page, LABELS ("table", copies->items[i].table), copies->items[i].rows);
    }
  begin (page, "weir_copy_estimated_rows", "The source's estimate of a copied table's rows.");
  for (guint i = 0; i < copies->count; i++)
    add (page, LABELS ("table", copies->items[i].table), copies->items[i].estimate);
  begin (page, "weir_copy_tables", "Tables that this run copies, by the state of their copy.");
  for (guint i = 0; i < WEIR_N_COPY_STATES; i++)
    add (page, LABELS ("state", weir_copy_state_names[i]), counts[i]);
}

void
weir_metrics_append (GString *out, const WeirPipeline *pipeline, const WeirReport *report,
                     const WeirVerdict *verdict, gint64 n_stored)
{
  Exposition page = { out, pipeline->name };

  begin (&page, "weir_build_info", "The version of weir, as a label.");
  add (&page, LABELS ("version", WEIR_VERSION), 1);
  add_single (&page, "weir_start_time_seconds", "When the run started, since 1970.",
              pipeline->facts.start_time / G_USEC_PER_SEC);
  add_single (&page, "weir_healthy", "1 while /healthz passes.", verdict->problem == NULL);
  add_single (&page, "weir_ready", "1 while /readyz passes.", verdict->is_ready);
  add_single (&page, "weir_restarts_total", "Restarts after a passing failure.", report->restarts);
  add_stages (&page, report);

  add_single (&page, "weir_error_store_records", "Records in the error store, of all runs.",
              n_stored);
  add_single (&page, "weir_error_store_max_records", "The pipeline's max_error_records.",
              pipeline->max_error_records);
  add_single (&page, "weir_source_lag_bytes",
              "The source's log past what the pipeline has applied.", report->lag.bytes_behind);
  add_single (&page, "weir_source_lag_messages",
              "Messages past those that the pipeline has applied.", report->lag.messages_behind);
  add_single (&page, "weir_source_retained_bytes",
              "The log that the source keeps for the pipeline.", report->lag.bytes_retained);
  add_copies (&page, &report->copies);
}
