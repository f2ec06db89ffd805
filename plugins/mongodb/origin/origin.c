/* The mongodb_cdc and mongodb_oplog origins, which differ only in their log. They take turns: while
 * any collection is due a copy they read that, and otherwise the log. */
#include "origin.h"

#include "changes.h"
#include "commands.h"
#include "snapshot.h"

typedef struct
{
  WeirMongodbSource source;
  WeirMongodbLedger ledger;
  WeirMongodbSnapshot *snapshot;
  WeirMongodbChanges *changes;
  guint next_copy; /* Those before it in the ledger are not due; G_MAXUINT once none is. */
  gboolean has_planned;
  guint64 copy_time; /* No earlier than all that the log has given. */
  guint64 end;       /* The point at which the run ends. */
} Origin;

static const WeirOption origin_options[] = {
  { .name = "url",
    .type = WEIR_OPTION_URL,
    .flags = WEIR_OPTION_REQUIRED,
    .offset = G_STRUCT_OFFSET (WeirMongodbOriginConfig, url),
    .summary = "The replica set: mongodb://USER:PASSWORD@HOST:PORT/DATABASE, or mongodb+srv://. "
               "With no database, every one is read." },
  { .type = WEIR_OPTION_GROUP,
    .offset = G_STRUCT_OFFSET (WeirMongodbOriginConfig, capture),
    .members = weir_capture_options },
  { 0 },
};

static gboolean
open_origin (WeirContext *context, gboolean reads_oplog, GError **error)
{
  const WeirMongodbOriginConfig *config = weir_context_get_config (context);
  WeirMongodbSource *source = &((Origin *) weir_context_get_state (context))->source;
  const char *name;

  if (!weir_mongodb_source_open (source, context, reads_oplog, config->capture.timeout, error)
      || !weir_mongodb_source_survey (source, error))
    return FALSE;
  name = source->connection->replica_set;
  weir_context_set_source (
      context, weir_arena_printf (source->arena, "mongodb:%s", name != NULL ? name : ""));
  return TRUE;
}

static gboolean
open_cdc (WeirContext *context, GError **error)
{
  return open_origin (context, FALSE, error);
}

static gboolean
open_oplog (WeirContext *context, GError **error)
{
  return open_origin (context, TRUE, error);
}

static void
origin_close (WeirContext *context)
{
  Origin *origin = weir_context_get_state (context);

  g_clear_pointer (&origin->changes, weir_mongodb_changes_close);
  g_clear_pointer (&origin->snapshot, weir_mongodb_snapshot_free);
  weir_mongodb_ledger_clear (&origin->ledger);
  weir_mongodb_source_close (&origin->source);
}

/* Returns whether `weir snapshot` asks for every collection. */
static gboolean
take_requests (Origin *origin)
{
  gboolean asks_any = FALSE, asks_all = TRUE;

  for (guint i = 0; i < origin->ledger.copies->len; i++)
    {
      WeirMongodbCopy *copy = origin->ledger.copies->pdata[i];

      copy->is_requested = copy->is_selected
                           && weir_context_wants_copy (origin->source.context, copy->table->schema,
                                                       copy->table->name);
      asks_any |= copy->is_requested;
      asks_all &= copy->is_requested || !copy->is_listed;
    }
  return asks_any && asks_all;
}

/* A gap is found before any copy is made. It stops the run, unless all are to be made again. */
static gboolean
seek_log (Origin *origin, gboolean copies_all, GError **error)
{
  g_autoptr (GError) cause = NULL;

  origin->changes = weir_mongodb_changes_open (&origin->ledger, &cause);
  if (origin->changes != NULL)
    return TRUE;
  if (!copies_all || !weir_error_has_code (cause, WEIR_MONGODB_CODE_GAP))
    {
      g_propagate_error (error, g_steal_pointer (&cause));
      return FALSE;
    }
  weir_context_log (origin->source.context, WEIR_LOG_WARNING,
                    "the changes after %s are lost; new copies take their place",
                    weir_mongodb_spell_time (origin->ledger.point).text);
  weir_mongodb_ledger_skip_gap (&origin->ledger);
  return TRUE;
}

static gboolean
origin_seek (WeirContext *context, const WeirCheckpoint *slowest, const WeirCheckpoint *furthest,
             GError **error)
{
  Origin *origin = weir_context_get_state (context);
  gboolean copies_all;

  if (!weir_mongodb_ledger_load (&origin->ledger, &origin->source, slowest, furthest, error))
    return FALSE;
  origin->copy_time = origin->source.opened_at;
  origin->end = weir_context_runs_once (context) ? origin->source.opened_at : G_MAXUINT64;
  copies_all = take_requests (origin);
  return origin->source.capture.snapshot == WEIR_SNAPSHOT_ONLY
         || seek_log (origin, copies_all, error);
}

/* A run that ends must first catch up with each document that it has read ahead of the log. */
static void
close_changes (Origin *origin)
{
  if (origin->changes != NULL)
    origin->end = MAX (origin->end, origin->changes->images.reach);
  g_clear_pointer (&origin->changes, weir_mongodb_changes_close);
}

static gboolean
start_due_copy (Origin *origin, GError **error)
{
  const GPtrArray *copies = origin->ledger.copies;

  if (!origin->has_planned)
    weir_mongodb_snapshot_plan_all (&origin->ledger);
  origin->has_planned = TRUE;
  for (; origin->next_copy < copies->len; origin->next_copy++)
    {
      WeirMongodbCopy *copy = copies->pdata[origin->next_copy];

      if (weir_mongodb_ledger_plan_copy (&origin->ledger, copy) == 0)
        continue;
      if (copy->is_stale && !copy->is_requested
          && !weir_capture_allow_copy (origin->source.context, &origin->source.capture, copy->table,
                                       "another collection was renamed to it, or it was not "
                                       "followed for a while",
                                       error))
        return FALSE;
      close_changes (origin);
      origin->snapshot = weir_mongodb_snapshot_new (&origin->ledger, copy, &origin->copy_time);
      return TRUE;
    }
  origin->next_copy = G_MAXUINT;
  weir_context_end_copies (origin->source.context);
  return TRUE;
}

static gboolean
read_snapshot (Origin *origin, WeirBatch *batch, GError **error)
{
  gboolean is_done;

  if (!weir_mongodb_snapshot_read (origin->snapshot, batch, &is_done, error))
    return FALSE;
  if (is_done)
    g_clear_pointer (&origin->snapshot, weir_mongodb_snapshot_free);
  origin->end = MAX (origin->end, origin->copy_time);
  return TRUE;
}

static gboolean
read_changes (Origin *origin, WeirBatch *batch, GError **error)
{
  WeirMongodbChanges *changes = origin->changes;

  if (changes == NULL)
    changes = origin->changes = weir_mongodb_changes_open (&origin->ledger, error);
  if (changes == NULL || !weir_mongodb_changes_read (changes, batch, origin->end, error))
    return FALSE;
  if (!weir_mongodb_changes_must_stop (changes, origin->end))
    return TRUE;
  if (!changes->needs_copy)
    {
      weir_context_finish (origin->source.context);
      return TRUE;
    }
  close_changes (origin);
  origin->next_copy = 0;
  origin->has_planned = FALSE;
  return weir_mongodb_source_get_time (&origin->source, &origin->copy_time, error);
}

static gboolean
origin_read (WeirContext *context, WeirBatch *batch, GError **error)
{
  Origin *origin = weir_context_get_state (context);

  /* Before any document, so that from then on the log is read from here. */
  if (origin->ledger.marked == 0 && origin->ledger.point != 0)
    {
      weir_mongodb_ledger_mark_log (&origin->ledger, batch);
      return TRUE;
    }
  if (origin->snapshot == NULL && !start_due_copy (origin, error))
    return FALSE;
  if (origin->snapshot != NULL)
    return read_snapshot (origin, batch, error);
  if (origin->source.capture.snapshot != WEIR_SNAPSHOT_ONLY)
    return read_changes (origin, batch, error);
  weir_context_finish (context);
  return TRUE;
}

#define SHARED_MEMBERS                                                                             \
  .flags = WEIR_STAGE_COPIES_TABLES | WEIR_STAGE_GIVES_SAMPLES | WEIR_STAGE_GIVES_STATE            \
           | WEIR_STAGE_STABLE_POSITIONS,                                                          \
  .options = origin_options, .config_size = sizeof (WeirMongodbOriginConfig),                      \
  .state_size = sizeof (Origin), .close = origin_close, .seek = origin_seek, .read = origin_read

const WeirStageDescriptor weir_mongodb_cdc_origin = {
  WEIR_DESCRIPTOR (WeirStageDescriptor, WEIR_KIND_ORIGIN, "mongodb_cdc"),
  .head.aliases = (const char *const[]){ "mongodb_atlas_cdc", NULL },
  .summary = "Copies MongoDB's collections, then follows their changes in a change stream.",
  SHARED_MEMBERS,
  .check = weir_mongodb_cdc_check,
  .open = open_cdc,
  .get_interface = weir_mongodb_cdc_get_interface,
};

const WeirStageDescriptor weir_mongodb_oplog_origin = {
  WEIR_DESCRIPTOR (WeirStageDescriptor, WEIR_KIND_ORIGIN, "mongodb_oplog"),
  .summary = "Copies MongoDB's collections, then follows their changes in the oplog.",
  SHARED_MEMBERS,
  .check = weir_mongodb_oplog_check,
  .open = open_oplog,
  .get_interface = weir_mongodb_oplog_get_interface,
};
