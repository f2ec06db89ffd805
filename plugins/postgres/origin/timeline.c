#include "timeline.h"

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
  if (ledger->reach <= shared)
    return TRUE;

  weir_fail (error, WEIR_ERROR_FATAL,
             "cannot resume at %s: the server's log, on timeline %" G_GUINT64_FORMAT
             ", lacks changes that were read, as if it had been restored or promoted",
             weir_pg_spell_lsn (ledger->reach).text, ledger->timeline);
  return weir_hint (error, "Start over with `weir reset`, then `weir snapshot P.yaml '*'`.");
}
