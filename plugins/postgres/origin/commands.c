#include "commands.h"

#include "checks.h"
#include "publication.h"
#include "slot.h"

#define LAG_PATIENCE (2 * G_TIME_SPAN_SECOND)

/* Before PostgreSQL 15, each transaction on other tables gives two messages. */
#define MAX_PEEKED 100000

/* weir makes its publication just before the slot, and drops it just after. */
static gboolean
check_slot (const WeirPgSource *source, const WeirPgSlot *slot, GError **error)
{
  if (source->config->capture.snapshot == WEIR_SNAPSHOT_ONLY)
    return TRUE;
  if (slot->exists || !source->has_publication || !source->owns_publication)
    return !slot->is_invalidated || weir_pg_slot_check_gap (source, slot, slot->confirmed, error);
  weir_fail (error, WEIR_ERROR_FATAL, "slot \"%s\" is missing, though the pipeline has run",
             source->slot);
  return weir_hint (error, "Copy every table again with `weir snapshot P.yaml '*'`.");
}

void
weir_pg_origin_check (WeirContext *context)
{
  g_auto (WeirPgSource) source = { 0 };
  g_autoptr (WeirPgSurvey) survey = NULL;
  GError *error = NULL;
  WeirPgSlot slot = { 0 };

  if (!weir_pg_check_options (context) || !weir_context_may_connect (context))
    return;
  if (weir_pg_source_open (&source, context, &error))
    survey = weir_pg_survey_take (&source, &error);
  if (survey == NULL)
    {
      weir_capture_report (context, "url", &error);
      return;
    }

  if (!weir_pg_check_server (&source, &error))
    weir_capture_report (context, "url", &error);
  else if (source.config->capture.snapshot != WEIR_SNAPSHOT_ONLY
           && (!weir_pg_slot_inspect (&source, &slot, &error)
               || !check_slot (&source, &slot, &error)))
    weir_capture_report (context, "slot", &error);
  if (!weir_pg_check_names (&source, survey, &error))
    weir_capture_report (context, "tables", &error);
  if (!weir_pg_check_tables (survey, &error))
    weir_capture_report (context, "tables", &error);
  weir_pg_declare_tables (&source, survey);
  if (!weir_pg_declare_columns (&source, &error))
    weir_capture_report (context, "url", &error);
}

static gboolean
origin_reset (WeirContext *context, GError **error)
{
  g_auto (WeirPgSource) source = { 0 };

  /* The publication goes last, because its comment says whose the slot is. */
  return weir_pg_source_open (&source, context, error) && weir_pg_slot_drop (&source, error)
         && weir_pg_publication_drop (&source, error);
}

/* A small lag must not pass for good news while some changes cannot arrive. */
static gboolean
warn_of_losses (const WeirPgSource *source, const WeirPgSlot *slot, GError **error)
{
  g_autoptr (WeirPgSurvey) survey = weir_pg_survey_take (source, error);
  g_autoptr (GError) gap = NULL;

  if (!check_slot (source, slot, &gap))
    weir_context_log (source->context, WEIR_LOG_WARNING, "%s. %s", gap->message,
                      weir_error_get_hint (gap));
  for (guint i = 0; survey != NULL && i < survey->tables->len; i++)
    {
      const WeirPgTable *table = survey->tables->pdata[i];
      g_autofree char *warning =
          table->is_selected && table->is_left_out ? weir_pg_table_explain_absence (table) : NULL;

      if (warning != NULL)
        weir_context_log (source->context, WEIR_LOG_WARNING, "%s", warning);
    }
  return survey != NULL;
}

static gboolean
origin_measure_lag (WeirContext *context, WeirLag *lag, GError **error)
{
  g_auto (WeirPgSource) source = { 0 };
  WeirPgSlot slot;

  if (!weir_pg_source_open_within (&source, context, LAG_PATIENCE, error)
      || !weir_pg_slot_inspect (&source, &slot, error))
    return FALSE;
  if (slot.confirmed != 0 && slot.restart != 0 && !slot.is_invalidated)
    {
      lag->end = lag->goal != 0 ? lag->goal : slot.log_end;
      lag->bytes_behind = (gint64) (lag->end - MIN (slot.confirmed, lag->end));
      lag->bytes_retained = (gint64) (slot.log_end - MIN (slot.restart, slot.log_end));
    }
  return weir_context_verifies (context) || warn_of_losses (&source, &slot, error);
}

/* The log is the whole server's. Peeking leaves the slot where it is. */
static gboolean
has_changes (WeirContext *context, const WeirLag *lag, gboolean *has, GError **error)
{
  static const char sql[] = "SELECT count(*) >= " G_STRINGIFY (
      MAX_PEEKED) " OR coalesce(bool_or("
                  "  chr(get_byte(data, 0)) IN ('I', 'U', 'D', 'T')), false) AS has "
                  "FROM pg_logical_slot_peek_binary_changes(%L, NULL, " G_STRINGIFY (
                      MAX_PEEKED) ","
                                  "  'proto_version', '1', 'publication_names', quote_ident(%L))";
  g_auto (WeirPgSource) source = { 0 };
  g_autoptr (PGresult) found =
      weir_pg_source_open (&source, context, error)
          ? weir_pg_ask (source.catalog, sql, WEIR_TEXTS (source.slot, source.publication), error)
          : NULL;

  if (found != NULL)
    *has = weir_pg_get_boolean (found, 0, "has");
  return found != NULL;
}

gconstpointer
weir_pg_origin_get_interface (const char *name)
{
  static const WeirResetInterface reset = { origin_reset };
  static const WeirLagInterface lag = { origin_measure_lag };
  static const WeirBacklogInterface backlog = { has_changes };

  if (strcmp (name, WEIR_INTERFACE_BACKLOG) == 0)
    return &backlog;
  if (strcmp (name, WEIR_INTERFACE_LAG) == 0)
    return &lag;
  return strcmp (name, WEIR_INTERFACE_RESET) == 0 ? &reset : NULL;
}
