/* The postgres_cdc origin. It takes turns: while any table is due a copy it reads a snapshot, and
 * otherwise the stream. A snapshot is later than all that the stream has given, so it holds every
 * change that was dropped while its table had no copy. */
#include "origin.h"

#include "alterations.h"
#include "checks.h"
#include "commands.h"
#include "publication.h"
#include "slot.h"
#include "snapshot.h"
#include "stream.h"
#include "streamsets.h"
#include "timeline.h"

#define SURVEY_INTERVAL (3 * G_TIME_SPAN_SECOND)

typedef struct
{
  WeirPgSource source;
  WeirPgLedger ledger;
  WeirPgSurvey *survey;
  WeirPgSnapshot *snapshot;
  WeirPgStream *stream;
  GHashTable *warnings; /* Those that were given. */
  gint64 next_survey, next_retention_check;
  gboolean is_blocked;   /* A table is waiting to be published. */
  gboolean has_requests; /* `weir snapshot` may be waiting. */
  guint64 end;           /* The point at which the run ends. */
} Origin;

static const WeirOption origin_options[] = {
  { .name = "url",
    .type = WEIR_OPTION_URL,
    .flags = WEIR_OPTION_REQUIRED,
    .offset = G_STRUCT_OFFSET (WeirPgConfig, url),
    .summary = "The source database: postgres://USER:PASSWORD@HOST:PORT/DATABASE, with any of "
               "libpq's parameters." },
  { .type = WEIR_OPTION_GROUP,
    .offset = G_STRUCT_OFFSET (WeirPgConfig, capture),
    .members = weir_capture_options },
  { .name = "slot",
    .type = WEIR_OPTION_STRING,
    .offset = G_STRUCT_OFFSET (WeirPgConfig, slot),
    .summary = "The replication slot, which is made if it is missing. The default is named after "
               "the pipeline." },
  { .name = "publication",
    .type = WEIR_OPTION_STRING,
    .offset = G_STRUCT_OFFSET (WeirPgConfig, publication),
    .summary = "The publication, which is made if it is missing. One that weir did not make is "
               "used as it is. The default is named after the pipeline." },
  { .name = "backlog",
    .type = WEIR_OPTION_CHOICE,
    .choices = (const char *const[]){ "query", "stream", NULL },
    .default_value = "query",
    .offset = G_STRUCT_OFFSET (WeirPgConfig, backlog),
    .summary = "How a backlog is read. Queries are faster, but need a second slot and temporary "
               "files, on the source and here." },
  { 0 },
};

static gboolean
origin_open (WeirContext *context, GError **error)
{
  Origin *origin = weir_context_get_state (context);
  WeirPgSource *source = &origin->source;

  origin->warnings = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  if (!weir_pg_source_open (source, context, error) || !weir_pg_check_server (source, error))
    return FALSE;
  origin->survey = weir_pg_survey_take (source, error);
  if (origin->survey == NULL || !weir_pg_check_names (source, origin->survey, error))
    return FALSE;

  weir_context_set_source (context, source->identity);
  weir_pg_declare_tables (source, origin->survey);
  return TRUE;
}

static void
origin_close (WeirContext *context)
{
  Origin *origin = weir_context_get_state (context);

  g_clear_pointer (&origin->stream, weir_pg_stream_stop);
  g_clear_pointer (&origin->snapshot, weir_pg_snapshot_free);
  g_clear_pointer (&origin->survey, weir_pg_survey_free);
  g_clear_pointer (&origin->warnings, g_hash_table_unref);
  weir_pg_ledger_clear (&origin->ledger);
  weir_pg_source_close (&origin->source);
}

/* Takes @warning. */
static void
warn_once (Origin *origin, char *warning)
{
  if (g_hash_table_add (origin->warnings, warning))
    weir_context_log (origin->source.context, WEIR_LOG_WARNING, "%s", warning);
}

static gboolean
survey_again (Origin *origin, GError **error)
{
  g_clear_pointer (&origin->survey, weir_pg_survey_free);
  origin->survey = weir_pg_survey_take (&origin->source, error);
  return origin->survey != NULL;
}

/* Brings the publication into line with the survey, and the survey with that. */
static gboolean
publish_tables (Origin *origin, gboolean has_slot, GError **error)
{
  gboolean has_changed = FALSE;

  origin->is_blocked = FALSE;
  for (guint i = 0; i < origin->survey->tables->len; i++)
    {
      const WeirPgTable *table = origin->survey->tables->pdata[i];
      WeirPgPublicationChange change;

      if (table->is_selected && table->is_left_out)
        warn_once (origin, weir_pg_table_explain_absence (table));
      if (!weir_pg_publication_update (&origin->source, table, has_slot, &change, error))
        return FALSE;
      if (change == WEIR_PG_PUBLICATION_BLOCKED)
        warn_once (origin, g_strdup_printf (
                               "table %s is waiting for other transactions to let it be published",
                               table->sql_name));
      has_changed |= change == WEIR_PG_PUBLICATION_CHANGED;
      origin->is_blocked |= change == WEIR_PG_PUBLICATION_BLOCKED;
    }
  origin->next_survey = g_get_monotonic_time () + SURVEY_INTERVAL;
  return !has_changed || survey_again (origin, error);
}

static gboolean
is_requested (Origin *origin, const WeirPgTable *table)
{
  return weir_pg_ledger_get_copy_of (&origin->ledger, table)->is_requested;
}

/* Of the tables that are read, how many are waiting for `weir snapshot`'s copy, or are not. */
static guint
count_tables (Origin *origin, gboolean requested)
{
  guint count = 0;

  for (guint i = 0; i < origin->survey->tables->len; i++)
    count += weir_pg_table_is_read (origin->survey->tables->pdata[i])
             && is_requested (origin, origin->survey->tables->pdata[i]) == requested;
  return count;
}

static void
take_requests (Origin *origin)
{
  origin->has_requests = TRUE;
  for (guint i = 0; i < origin->survey->tables->len; i++)
    {
      const WeirPgTable *table = origin->survey->tables->pdata[i];

      if (table->is_selected
          && weir_context_wants_copy (origin->source.context, table->schema, table->name))
        weir_pg_ledger_get_copy_of (&origin->ledger, table)->is_requested = TRUE;
    }
}

static void
settle_requests (Origin *origin)
{
  if (!origin->has_requests || count_tables (origin, TRUE) > 0)
    return;
  origin->has_requests = FALSE;
  weir_context_end_copies (origin->source.context);
}

static gboolean
is_due (Origin *origin, const WeirPgTable *table)
{
  WeirSnapshotMode mode = origin->source.config->capture.snapshot;

  return weir_pg_table_is_read (table)
         && weir_context_wants_rows (origin->source.context, table->schema, table->name)
         && (mode != WEIR_SNAPSHOT_NEVER || is_requested (origin, table))
         && (table->is_published || mode == WEIR_SNAPSHOT_ONLY)
         && weir_pg_ledger_plan_copy (&origin->ledger, table) != 0;
}

static gboolean
start_snapshot (Origin *origin, WeirPgSnapshotSlot slot, GError **error)
{
  g_clear_pointer (&origin->stream, weir_pg_stream_stop);
  origin->snapshot = weir_pg_snapshot_take (&origin->source, &origin->ledger, slot, error);
  if (origin->snapshot == NULL)
    return FALSE;

  for (guint i = 0; i < origin->survey->tables->len; i++)
    if (is_due (origin, origin->survey->tables->pdata[i])
        && !weir_pg_snapshot_add (origin->snapshot, origin->survey->tables->pdata[i], error))
      return FALSE;

  /* The other tables must catch up with these. */
  origin->end = MAX (origin->end, weir_pg_snapshot_get_point (origin->snapshot));
  return slot == WEIR_PG_WITHOUT_SLOT || weir_pg_snapshot_is_done (origin->snapshot)
         || weir_pg_slot_warn_of_limit (&origin->source, error);
}

static gboolean
start_due_copies (Origin *origin, GError **error)
{
  for (guint i = 0; i < origin->survey->tables->len; i++)
    if (is_due (origin, origin->survey->tables->pdata[i]))
      return start_snapshot (origin, WEIR_PG_TEMPORARY_SLOT, error);
  return TRUE;
}

static gboolean
find_end (Origin *origin, GError **error)
{
  origin->end = G_MAXUINT64;
  return !weir_context_runs_once (origin->source.context)
         || weir_pg_source_make_point (&origin->source, &origin->end, error);
}

static gboolean
review_tables (Origin *origin, GError **error)
{
  return weir_pg_review_tables (&origin->source, &origin->ledger, origin->survey, &origin->end,
                                error);
}

/* A gap stops the run, unless every table is to be copied. Until the new point is stored, each
 * start finds a gap again; and that point is stored together with the need for the copies. */
static gboolean
cross_gap (Origin *origin, WeirPgSlot *slot, guint64 resume, GError **error)
{
  if (count_tables (origin, TRUE) == 0 || count_tables (origin, FALSE) > 0)
    return weir_pg_slot_check_gap (&origin->source, slot, resume, error);

  weir_context_log (origin->source.context, WEIR_LOG_WARNING,
                    "the changes after %s are lost; new copies take their place",
                    weir_pg_spell_lsn (resume).text);
  weir_pg_ledger_skip_gap (&origin->ledger);
  return weir_pg_slot_clear_away (&origin->source, slot, error);
}

static gboolean
seek_log (Origin *origin, const WeirCheckpoint *furthest_marks, GError **error)
{
  guint64 furthest = weir_pg_get_point (furthest_marks);
  WeirPgSource *source = &origin->source;
  WeirPgLedger *ledger = &origin->ledger;
  guint64 resume = ledger->point != 0 ? ledger->point : furthest;
  WeirPgSlot slot;
  gboolean has_gap, may_lack_publication;

  if (!weir_pg_slot_await (source, &slot, error)
      || !weir_pg_timeline_follow (source, ledger, slot.log_end, error))
    return FALSE;
  has_gap = resume != 0 && weir_pg_slot_has_gap (source, &slot, resume);
  if (!weir_pg_timeline_hear_witness (source, ledger, has_gap ? NULL : &slot, furthest_marks, error)
      || (has_gap && !cross_gap (origin, &slot, resume, error)))
    return FALSE;
  if (!weir_pg_publication_prepare (source, !slot.exists, error)
      || !publish_tables (origin, slot.exists, error) || !find_end (origin, error)
      || !review_tables (origin, error))
    return FALSE;

  /* A slot cannot decode what was written before the publication was made. */
  may_lack_publication = furthest == 0 && source->owns_publication && !source->owns_slot;
  if (slot.exists && !has_gap && !may_lack_publication)
    {
      if (ledger->point == 0)
        weir_pg_ledger_start_at (ledger, slot.confirmed);
      return start_due_copies (origin, error);
    }

  if (!start_snapshot (origin, slot.exists ? WEIR_PG_TEMPORARY_SLOT : WEIR_PG_LASTING_SLOT, error))
    return FALSE;
  weir_pg_ledger_start_at (ledger, weir_pg_snapshot_get_point (origin->snapshot));
  return TRUE;
}

static gboolean
origin_seek (WeirContext *context, const WeirCheckpoint *slowest, const WeirCheckpoint *furthest,
             GError **error)
{
  Origin *origin = weir_context_get_state (context);
  gboolean only_copies = origin->source.config->capture.snapshot == WEIR_SNAPSHOT_ONLY;
  guint64 furthest_point = weir_pg_get_point (furthest);

  /* Once the log is being followed, one new table must not stop all the others. */
  if ((only_copies || furthest_point == 0) && !weir_pg_check_tables (origin->survey, error))
    return FALSE;
  if (!weir_pg_ledger_load (&origin->ledger, slowest, furthest, error))
    return FALSE;
  take_requests (origin);
  return only_copies ? start_snapshot (origin, WEIR_PG_WITHOUT_SLOT, error)
                     : seek_log (origin, furthest, error);
}

/* Copies are of no use without the log after them, and may have hours to go. */
static gboolean
check_retention (Origin *origin, GError **error)
{
  gint64 now = g_get_monotonic_time ();

  if (origin->source.config->capture.snapshot == WEIR_SNAPSHOT_ONLY
      || (now < origin->next_retention_check && !weir_pg_snapshot_is_done (origin->snapshot)))
    return TRUE;
  origin->next_retention_check = now + SURVEY_INTERVAL;
  return weir_pg_slot_check_retention (&origin->source, error);
}

static gboolean
read_snapshot (Origin *origin, WeirBatch *batch, GError **error)
{
  if (!check_retention (origin, error))
    return FALSE;
  if (!weir_pg_snapshot_is_done (origin->snapshot))
    return weir_pg_snapshot_read (origin->snapshot, batch, error);

  g_clear_pointer (&origin->snapshot, weir_pg_snapshot_free);
  if (origin->source.config->capture.snapshot == WEIR_SNAPSHOT_ONLY)
    weir_context_finish (origin->source.context);
  return TRUE;
}

static gboolean
read_stream (Origin *origin, WeirBatch *batch, GError **error)
{
  if (origin->stream == NULL)
    origin->stream = weir_pg_stream_start (&origin->source, &origin->ledger, origin->end, error);
  return origin->stream != NULL && weir_pg_stream_read (origin->stream, batch, origin->end, error);
}

/* The first warning may be far up the log by now. */
static void
recall_absences (const Origin *origin)
{
  for (guint i = 0; i < origin->survey->tables->len; i++)
    {
      const WeirPgTable *table = origin->survey->tables->pdata[i];

      if (table->is_selected && table->is_left_out)
        weir_context_log (origin->source.context, WEIR_LOG_WARNING,
                          "the targets are incomplete: this run has not read table %s",
                          table->sql_name);
    }
}

static gboolean
look_for_tables (Origin *origin, WeirBatch *batch, GError **error)
{
  if (!survey_again (origin, error) || !publish_tables (origin, TRUE, error)
      || !review_tables (origin, error) || !start_due_copies (origin, error))
    return FALSE;
  if (origin->snapshot != NULL || origin->ledger.point < origin->end)
    return TRUE;
  if (origin->is_blocked)
    return weir_context_wait (origin->source.context, -1, 0, WEIR_TICK_INTERVAL, NULL, error);
  weir_pg_send_notices (&origin->ledger, batch);
  recall_absences (origin);
  weir_context_finish (origin->source.context);
  return TRUE;
}

/* The regular look at the catalog runs beside the stream, and stops it only if there is news. */
static gboolean
read_between_transactions (Origin *origin, WeirBatch *batch, GError **error)
{
  gint64 now = g_get_monotonic_time ();
  WeirPgSurveyAge age = WEIR_PG_SURVEY_UNKNOWN;

  if ((origin->stream != NULL && weir_pg_stream_take_copy_request (origin->stream))
      || origin->ledger.point >= origin->end || (origin->is_blocked && now >= origin->next_survey))
    return look_for_tables (origin, batch, error);

  if (now >= origin->next_survey
      && !weir_pg_survey_poll (origin->survey, &origin->source, &age, error))
    return FALSE;
  if (age != WEIR_PG_SURVEY_CURRENT)
    return (age == WEIR_PG_SURVEY_OUTDATED ? look_for_tables : read_stream) (origin, batch, error);

  /* The stream may have shown a change that the catalog no longer does. */
  origin->next_survey = now + SURVEY_INTERVAL;
  return review_tables (origin, error) && start_due_copies (origin, error);
}

static gboolean
fill_batch (Origin *origin, WeirBatch *batch, GError **error)
{
  settle_requests (origin);

  /* Before any row, so that from then on a missing slot is seen as a gap. */
  if (origin->ledger.marked == 0 && origin->ledger.point != 0)
    {
      weir_pg_ledger_mark_log (&origin->ledger, batch);
      return TRUE;
    }
  if (origin->snapshot != NULL)
    return read_snapshot (origin, batch, error);
  if (origin->stream != NULL && weir_pg_stream_is_in_transaction (origin->stream))
    return read_stream (origin, batch, error);
  return weir_pg_send_notices (&origin->ledger, batch)
         || read_between_transactions (origin, batch, error);
}

static gboolean
origin_read (WeirContext *context, WeirBatch *batch, GError **error)
{
  Origin *origin = weir_context_get_state (context);

  if (!fill_batch (origin, batch, error))
    return FALSE;
  if (origin->source.config->capture.record_layout == WEIR_LAYOUT_STREAMSETS)
    weir_pg_lay_out_as_streamsets (batch);
  return TRUE;
}

static gboolean
origin_acknowledge (WeirContext *context, const WeirCheckpoint *moved, GError **error)
{
  WeirPgLedger *ledger = &((Origin *) weir_context_get_state (context))->ledger;

  ledger->durable = MAX (ledger->durable, weir_pg_get_point (moved));
  return TRUE;
}

static gboolean
origin_tick (WeirContext *context, GError **error)
{
  Origin *origin = weir_context_get_state (context);

  return origin->stream == NULL || weir_pg_stream_tick (origin->stream, error);
}

const WeirStageDescriptor weir_postgres_origin = {
  WEIR_DESCRIPTOR (WeirStageDescriptor, WEIR_KIND_ORIGIN, "postgres_cdc"),
  .head.aliases =
      (const char *const[]){ "postgresql_cdc_client", "aurora_postgresql_cdc_client", NULL },
  .summary = "Copies a PostgreSQL database's tables, then follows their changes by logical "
             "replication.\n\nIt has not been run against a real Aurora.",
  .flags = WEIR_STAGE_COPIES_TABLES | WEIR_STAGE_GIVES_SAMPLES | WEIR_STAGE_GIVES_STATE
           | WEIR_STAGE_STABLE_POSITIONS,
  .default_schema = "public",
  .options = origin_options,
  .config_size = sizeof (WeirPgConfig),
  .state_size = sizeof (Origin),
  .check = weir_pg_origin_check,
  .open = origin_open,
  .close = origin_close,
  .seek = origin_seek,
  .read = origin_read,
  .acknowledge = origin_acknowledge,
  .tick = origin_tick,
  .get_interface = weir_pg_origin_get_interface,
};
