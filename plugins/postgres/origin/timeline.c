#include "timeline.h"

#include "pgoutput.h"

/* A BEGIN message is "B", its commit's LSN and its time. */
static const char last_commit_sql[] =
    "SELECT * FROM (SELECT ('x' || encode(substr(data, 2, 8), 'hex'))::bit(64)::bigint AS "
    "commit_lsn,"
    "    ('x' || encode(substr(data, 10, 8), 'hex'))::bit(64)::bigint AS commit_time"
    "  FROM pg_logical_slot_peek_binary_changes(%L, %L, NULL, 'proto_version', '1', "
    "'publication_names', quote_ident(%L))"
    "  WHERE get_byte(data, 0) = ascii('B')) AS commits "
    "WHERE commit_lsn < %s ORDER BY commit_lsn DESC LIMIT 1";

static gboolean
fail_as_restored (const WeirPgLedger *ledger, GError **error)
{
  weir_fail (error, WEIR_ERROR_FATAL,
             "cannot resume at %s: the server's log, on timeline %" G_GUINT64_FORMAT
             ", lacks changes that were read, as if it had been restored or promoted",
             weir_pg_spell_lsn (ledger->reach).text, ledger->timeline);
  return weir_hint (error, "Start over with `weir reset`, then `weir snapshot P.yaml '*'`.");
}

/* Each line of @history is "TIMELINE LSN REASON": an ancestor, and where it was left. Returns 0 if
 * @timeline is not among them. */
static guint64
find_fork (const char *history, guint64 timeline)
{
  g_auto (GStrv) lines = g_strsplit (history, "\n", -1);

  for (guint i = 0; lines[i] != NULL; i++)
    {
      char *rest;

      if (g_ascii_strtoull (lines[i], &rest, 10) == timeline)
        return weir_pg_parse_lsn (rest);
    }
  return 0;
}

gboolean
weir_pg_timeline_follow (const WeirPgSource *source, WeirPgLedger *ledger, guint64 log_end,
                         GError **error)
{
  g_autoptr (WeirPgConnection) connection = weir_pg_source_connect (source, TRUE, error);
  g_autoptr (PGresult) server =
      connection != NULL ? weir_pg_query (connection, "IDENTIFY_SYSTEM", NULL, error) : NULL;
  g_autoptr (PGresult) history = NULL;
  guint64 stored = ledger->timeline, shared = 0; /* The two histories agree up to @shared. */

  if (server == NULL)
    return FALSE;
  ledger->timeline = (guint64) weir_pg_get_number (server, 0, "timeline");
  if (stored == 0 || stored == ledger->timeline)
    shared = log_end;
  else if (stored < ledger->timeline)
    {
      history = weir_pg_ask (connection, "TIMELINE_HISTORY %s",
                             WEIR_TEXTS (weir_pg_get_text (server, 0, "timeline")), error);
      if (history == NULL)
        return FALSE;
      shared = find_fork (weir_pg_get_text (history, 0, "content"), stored);
    }
  return ledger->reach <= shared || fail_as_restored (ledger, error);
}

gboolean
weir_pg_timeline_hear_witness (const WeirPgSource *source, WeirPgLedger *ledger,
                               const WeirPgSlot *slot, const WeirCheckpoint *furthest,
                               GError **error)
{
  g_autoptr (PGresult) server = weir_pg_query (
      source->catalog,
      "SELECT (extract(epoch FROM pg_postmaster_start_time()) * 1000)::bigint AS start", NULL,
      error);
  g_autoptr (WeirPgConnection) connection = NULL;
  g_autoptr (PGresult) last = NULL;
  WeirPgWitness witness = weir_pg_get_witness (furthest);
  guint64 point = weir_pg_get_point (furthest), lsn = 0;
  gint64 time = 0;

  if (server == NULL)
    return FALSE;
  ledger->witness.server_start = weir_pg_get_number (server, 0, "start");
  if (slot == NULL || slot->confirmed >= point
      || witness.server_start == ledger->witness.server_start)
    return TRUE;

  /* With no deadline, as the server is silent for as long as it decodes. */
  connection = weir_pg_connect (source->context, source->config->url, FALSE, NULL, error);
  if (connection != NULL)
    last =
        weir_pg_ask (connection, last_commit_sql,
                     WEIR_TEXTS (source->slot, weir_pg_spell_lsn (point).text, source->publication,
                                 weir_pg_spell_number ((gint64) point).text),
                     error);
  if (last == NULL)
    return FALSE;

  if (PQntuples (last) > 0)
    {
      lsn = (guint64) weir_pg_get_number (last, 0, "commit_lsn");
      time = weir_pg_get_number (last, 0, "commit_time") + WEIR_PG_EPOCH;
    }
  if (witness.commit_time != 0 && slot->confirmed <= witness.commit_lsn)
    return (lsn == witness.commit_lsn && time == witness.commit_time)
           || fail_as_restored (ledger, error);
  return lsn <= witness.commit_lsn || fail_as_restored (ledger, error);
}
