/* The counts that `run` closes with and `status` shows. */
#include "cli.h"

const char *const weir_role_names[] = { "origin", "processor", "destination", "errors" };
static const char *const role_verbs[] = { "read", "took", "wrote", "wrote" };

gint64
weir_report_get_errors (const WeirReport *report)
{
  gint64 errors = 0;

  for (guint i = 0; i < report->n_stages; i++)
    errors += report->stages[i].counts[WEIR_COUNT_ERRORS];
  return errors;
}

static void
append_stage (GString *out, const WeirStageReport *stage, int id_width)
{
  gboolean is_destination = stage->stage->role >= WEIR_ROLE_DESTINATION;
  gint64 total = weir_stage_report_get_total (stage);
  const char *separator = " (";

  g_string_append_printf (out, "  %-*s  %s %" G_GINT64_FORMAT, id_width, stage->stage->id,
                          role_verbs[stage->stage->role], total);
  if (total > stage->counts[WEIR_OPERATION_NONE])
    {
      for (guint i = 0; i <= WEIR_COUNT_TRUNCATES; i++)
        {
          if (stage->counts[i] == 0)
            continue;
          g_string_append_printf (out, "%s%s %" G_GINT64_FORMAT, separator, weir_count_names[i],
                                  stage->counts[i]);
          separator = ", ";
        }
      g_string_append_c (out, ')');
    }
  for (guint i = WEIR_COUNT_DISCARDS; i < WEIR_N_COUNTS; i++)
    if ((is_destination && i != WEIR_COUNT_DEAD_LETTERS) || stage->counts[i] != 0)
      g_string_append_printf (out, ", %s %" G_GINT64_FORMAT, weir_count_names[i], stage->counts[i]);

  if (stage->position != NULL)
    g_string_append_printf (out, "\n  %*s  at %s", id_width, "", stage->position);
  if (stage->position != NULL && stage->lag_seconds != NULL)
    g_string_append_printf (out, ", lag %ss", stage->lag_seconds);
}

char *
weir_report_format (const WeirReport *report)
{
  GString *out = g_string_new (NULL);
  int id_width = 0;

  for (guint i = 0; i < report->n_stages; i++)
    id_width = MAX (id_width, (int) strlen (report->stages[i].stage->id));
  for (guint i = 0; i < report->n_stages; i++)
    append_stage (g_string_append (out, i > 0 ? "\n" : ""), &report->stages[i], id_width);
  return g_string_free (out, FALSE);
}

static WeirValue
stage_to_value (const WeirStageReport *stage, WeirArena *arena)
{
  WeirMember operations[WEIR_COUNT_TRUNCATES + 1];
  WeirValue lag = weir_value_optional (stage->lag_seconds);

  for (guint i = 0; i < G_N_ELEMENTS (operations); i++)
    operations[i] = (WeirMember){ weir_count_names[i], weir_value_integer (stage->counts[i]) };
  if (stage->lag_seconds != NULL)
    lag.type = WEIR_TYPE_DECIMAL;

  return WEIR_OBJECT (
      arena, { "id", weir_value_string (stage->stage->id) },
      { "role", weir_value_string (weir_role_names[stage->stage->role]) },
      { "type", weir_value_string (stage->stage->descriptor->head.name) },
      { "records", weir_value_integer (weir_stage_report_get_total (stage)) },
      { "operations", weir_object_new (arena, operations, G_N_ELEMENTS (operations)) },
      { "discards", weir_value_integer (stage->counts[WEIR_COUNT_DISCARDS]) },
      { "conflicts", weir_value_integer (stage->counts[WEIR_COUNT_CONFLICTS]) },
      { "dead_letters", weir_value_integer (stage->counts[WEIR_COUNT_DEAD_LETTERS]) },
      { "errors", weir_value_integer (stage->counts[WEIR_COUNT_ERRORS]) },
      { "position", weir_value_optional (stage->position) }, { "lag_seconds", lag });
}

WeirValue
weir_report_to_value (const WeirReport *report, WeirArena *arena)
{
  WeirValue *stages = weir_arena_alloc (arena, report->n_stages * sizeof *stages);

  for (guint i = 0; i < report->n_stages; i++)
    stages[i] = stage_to_value (&report->stages[i], arena);
  return weir_value_list (stages, report->n_stages);
}

static WeirValue
count_if_known (gint64 bytes)
{
  return bytes >= 0 ? weir_value_integer (bytes) : (WeirValue){ 0 };
}

static WeirValue
copies_to_value (const WeirCopyList *copies, WeirArena *arena)
{
  WeirValue *items = weir_arena_alloc (arena, copies->count * sizeof *items);

  for (guint i = 0; i < copies->count; i++)
    {
      const WeirCopyReport *copy = &copies->items[i];

      items[i] = WEIR_OBJECT (arena, { "table", weir_value_string (copy->table) },
                              { "state", weir_value_string (weir_copy_state_names[copy->state]) },
                              { "rows", weir_value_integer (copy->rows) },
                              { "estimated_rows", count_if_known (copy->estimate) });
    }
  return copies->count > 0 ? weir_value_list (items, copies->count) : (WeirValue){ 0 };
}

WeirValue
weir_status_to_value (const char *pipeline, const WeirReport *report, const char *problem,
                      WeirArena *arena)
{
  return WEIR_OBJECT (arena, { "pipeline", weir_value_string (pipeline) },
                      { "running", weir_value_boolean (report->is_running) },
                      { "outcome", weir_value_optional (report->outcome) },
                      { "problem", weir_value_optional (problem) },
                      { "updated", weir_value_optional (report->updated) },
                      { "errors", weir_value_integer (weir_report_get_errors (report)) },
                      { "lag_bytes", count_if_known (report->lag.bytes_behind) },
                      { "lag_messages", count_if_known (report->lag.messages_behind) },
                      { "retained_bytes", count_if_known (report->lag.bytes_retained) },
                      { "restarts", report->restarts > 0 ? weir_value_integer (report->restarts)
                                                         : (WeirValue){ 0 } },
                      { "copies", copies_to_value (&report->copies, arena) },
                      { "stages", weir_report_to_value (report, arena) });
}
