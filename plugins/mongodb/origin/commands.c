#include "commands.h"

#include "log.h"

#define LAG_PATIENCE (2 * G_TIME_SPAN_SECOND)

static gboolean
check_right_to_read (WeirMongodbSource *source, const WeirTable *table, GError **error)
{
  g_autoptr (bson_t) command = BCON_NEW ("find", BCON_UTF8 (table->name), "limit", BCON_INT32 (1),
                                         "projection", "{", WEIR_MONGODB_ID, BCON_INT32 (1), "}");
  g_autoptr (GBytes) reply = weir_mongodb_source_run (source, table->schema, command, error);

  g_prefix_error (error, "could not read collection \"%s.%s\": ", table->schema, table->name);
  return reply != NULL;
}

static void
check_collections (WeirMongodbSource *source)
{
  GError *error = NULL;

  for (guint i = 0; i < source->collections->len && !source->is_lost; i++)
    {
      const WeirTable *table = &g_array_index (source->collections, WeirTable, i);

      if (weir_mongodb_source_selects (source, (WeirMongodbName){ table->schema, table->name })
          && !check_right_to_read (source, table, &error))
        weir_capture_report (source->context, "tables", &error);
    }
}

static void
warn_of_images (const WeirMongodbSource *source)
{
  g_autoptr (GString) names = g_string_new (NULL);

  for (guint i = 0; i < source->lacking_images->len; i++)
    g_string_append_printf (names, "%s\"%s\"", i > 0 ? ", " : "",
                            (const char *) source->lacking_images->pdata[i]);
  if (names->len > 0)
    weir_context_log (source->context, WEIR_LOG_WARNING,
                      "there are no pre- and post-images of %s, so records have no old document, "
                      "and weir looks up each updated one; for images, run db.runCommand({collMod: "
                      "NAME, changeStreamPreAndPostImages: {enabled: true}})",
                      names->str);
}

static void
check (WeirContext *context, gboolean reads_oplog)
{
  const WeirMongodbOriginConfig *config = weir_context_get_config (context);
  g_auto (WeirMongodbSource) source = { 0 };
  g_autoptr (WeirMongodbLog) log = NULL;
  gboolean is_sound = weir_capture_check (context, &config->capture);
  GError *error = NULL;

  weir_mongodb_check_url (config->url, &error);
  if (!weir_capture_report (context, "url", &error) || !is_sound
      || !weir_context_may_connect (context))
    return;
  if (!weir_mongodb_source_open (&source, context, reads_oplog, config->capture.timeout, &error))
    {
      weir_capture_report (context, "url", &error);
      return;
    }

  weir_mongodb_source_survey (&source, &error);
  weir_capture_report (context, "tables", &error);
  check_collections (&source);
  if (source.capture.snapshot == WEIR_SNAPSHOT_ONLY || source.is_lost)
    return;
  log = weir_mongodb_log_open (&source, source.opened_at, NULL, &error);
  if (weir_capture_report (context, "url", &error) && !reads_oplog)
    warn_of_images (&source);
}

void
weir_mongodb_cdc_check (WeirContext *context)
{
  check (context, FALSE);
}

void
weir_mongodb_oplog_check (WeirContext *context)
{
  check (context, TRUE);
}

static gint64
count_bytes (const WeirMongodbLog *log, guint64 goal)
{
  gsize count = 0;

  for (guint i = 0; i < log->events->len; i++)
    {
      const WeirMongodbEvent *event = &g_array_index (log->events, WeirMongodbEvent, i);

      if (event->time > log->start && (goal == 0 || event->time <= goal)
          && event->kind != WEIR_MONGODB_OTHER
          && weir_mongodb_source_selects (log->source, event->name))
        count += MAX (MAX (event->document.length, event->key.length + event->change.length), 1);
    }
  return (gint64) count;
}

/* The server has no figure for this, so the changes are read, for as long as a user would wait. */
static gboolean
measure_lag (WeirContext *context, gboolean reads_oplog, WeirLag *lag, GError **error)
{
  gint64 deadline = g_get_monotonic_time () + LAG_PATIENCE, count;
  g_auto (WeirMongodbSource) source = { 0 };
  g_autoptr (WeirMongodbLog) log = NULL;
  guint64 point = G_MAXUINT64;

  for (const char *const *label = lag->labels; *label != NULL; label++)
    if (weir_mongodb_parse_time (*label) != 0)
      point = MIN (point, weir_mongodb_parse_time (*label));
  if (point == G_MAXUINT64)
    return TRUE;
  if (!weir_mongodb_source_open (&source, context, reads_oplog, LAG_PATIENCE, error)
      || (log = weir_mongodb_log_open (&source, point, NULL, error)) == NULL)
    return FALSE;

  lag->end = lag->goal != 0 ? lag->goal : source.opened_at;
  for (count = count_bytes (log, lag->goal); log->done < lag->end;
       count += count_bytes (log, lag->goal))
    {
      if (g_get_monotonic_time () > deadline)
        return weir_fail (error, WEIR_ERROR_PASSING,
                          "it is more than the %" G_GINT64_FORMAT " bytes that there was time for",
                          count);
      if (!weir_mongodb_log_fetch (log, G_TIME_SPAN_MILLISECOND, error))
        return FALSE;
    }
  lag->bytes_behind = count;
  return TRUE;
}

static gboolean
measure_cdc_lag (WeirContext *context, WeirLag *lag, GError **error)
{
  return measure_lag (context, FALSE, lag, error);
}

static gboolean
measure_oplog_lag (WeirContext *context, WeirLag *lag, GError **error)
{
  return measure_lag (context, TRUE, lag, error);
}

gconstpointer
weir_mongodb_cdc_get_interface (const char *name)
{
  static const WeirLagInterface lag = { measure_cdc_lag };

  return strcmp (name, WEIR_INTERFACE_LAG) == 0 ? &lag : NULL;
}

gconstpointer
weir_mongodb_oplog_get_interface (const char *name)
{
  static const WeirLagInterface lag = { measure_oplog_lag };

  return strcmp (name, WEIR_INTERFACE_LAG) == 0 ? &lag : NULL;
}
