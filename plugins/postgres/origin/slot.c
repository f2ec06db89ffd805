#include "slot.h"

#define RELEASE_PATIENCE G_TIME_SPAN_SECOND
#define RELEASE_POLL_INTERVAL (20 * G_TIME_SPAN_MILLISECOND)

/* The columns that tell of invalidation differ between releases. */
static const char slot_sql[] =
    "SELECT slot_name IS NOT NULL AS exists, active_pid, confirmed_flush_lsn, restart_lsn,"
    "  plugin = 'pgoutput' AND database = current_database() AS is_readable,"
    "  wal_status = 'lost' OR to_jsonb(s) ->> 'invalidation_reason' IS NOT NULL AS is_invalidated,"
    "  pg_current_wal_insert_lsn() AS log_end "
    "FROM (SELECT) AS one LEFT JOIN pg_replication_slots s ON slot_name = %L";

gboolean
weir_pg_slot_inspect (const WeirPgSource *source, WeirPgSlot *slot, GError **error)
{
  g_autoptr (PGresult) found =
      weir_pg_ask (source->catalog, slot_sql, WEIR_TEXTS (source->slot), error);

  if (found == NULL)
    return FALSE;
  *slot = (WeirPgSlot){
    .exists = weir_pg_get_boolean (found, 0, "exists"),
    .is_invalidated = weir_pg_get_boolean (found, 0, "is_invalidated"),
    .holder = weir_pg_get_number (found, 0, "active_pid"),
    .confirmed = weir_pg_get_lsn (found, 0, "confirmed_flush_lsn"),
    .restart = weir_pg_get_lsn (found, 0, "restart_lsn"),
    .log_end = weir_pg_get_lsn (found, 0, "log_end"),
  };
  if (!slot->exists || weir_pg_get_boolean (found, 0, "is_readable"))
    return TRUE;

  weir_fail (error, WEIR_ERROR_FATAL, "slot \"%s\" is not a pgoutput slot of this database",
             source->slot);
  return weir_hint (error, "Name another slot, or leave `slot` out so that weir makes its own.");
}

gboolean
weir_pg_slot_await (const WeirPgSource *source, WeirPgSlot *slot, GError **error)
{
  gint64 deadline = g_get_monotonic_time () + RELEASE_PATIENCE;

  while (weir_pg_slot_inspect (source, slot, error))
    {
      if (slot->holder == 0)
        return TRUE;
      if (g_get_monotonic_time () > deadline)
        {
          weir_fail (error, WEIR_ERROR_PASSING,
                     "slot \"%s\" is in use by server process %" G_GINT64_FORMAT, source->slot,
                     slot->holder);
          return weir_hint (error, "If another run of this pipeline has it, stop that run.");
        }
      if (!weir_context_wait (source->context, -1, 0, RELEASE_POLL_INTERVAL, NULL, error))
        break;
    }
  return FALSE;
}

static char *
describe_gap (const WeirPgSource *source, const WeirPgSlot *slot, guint64 lsn)
{
  if (!slot->exists)
    return g_strdup_printf ("slot \"%s\" is missing", source->slot);
  if (slot->is_invalidated)
    return g_strdup_printf ("the server has invalidated slot \"%s\" and removed its log",
                            source->slot);
  if (slot->confirmed > lsn)
    return g_strdup_printf ("slot \"%s\" is ahead, at %s", source->slot,
                            weir_pg_spell_lsn (slot->confirmed).text);
  if (!source->has_publication)
    return g_strdup_printf ("publication \"%s\" is missing", source->publication);
  return NULL;
}

gboolean
weir_pg_slot_has_gap (const WeirPgSource *source, const WeirPgSlot *slot, guint64 lsn)
{
  g_autofree char *gap = describe_gap (source, slot, lsn);

  return gap != NULL;
}

gboolean
weir_pg_slot_check_gap (const WeirPgSource *source, const WeirPgSlot *slot, guint64 lsn,
                        GError **error)
{
  g_autofree char *gap = describe_gap (source, slot, lsn);

  if (gap == NULL)
    return TRUE;
  weir_fail (error, WEIR_ERROR_FATAL, "cannot resume at %s: %s", weir_pg_spell_lsn (lsn).text, gap);
  return weir_hint (error, "The changes since then can no longer be read. To carry on, copy every "
                           "table again with `weir snapshot P.yaml '*'`.");
}

gboolean
weir_pg_slot_warn_of_limit (const WeirPgSource *source, GError **error)
{
  g_autoptr (PGresult) limit =
      weir_pg_query (source->catalog, "SHOW max_slot_wal_keep_size", NULL, error);

  if (limit != NULL && strcmp (PQgetvalue (limit, 0, 0), "-1") != 0)
    weir_context_log (source->context, WEIR_LOG_WARNING,
                      "max_slot_wal_keep_size is %s, so the copies must end before the server has "
                      "written that much log",
                      PQgetvalue (limit, 0, 0));
  return limit != NULL;
}

gboolean
weir_pg_slot_check_retention (const WeirPgSource *source, GError **error)
{
  WeirPgSlot slot;

  if (!weir_pg_slot_inspect (source, &slot, error))
    return FALSE;
  if (!slot.is_invalidated)
    return TRUE;
  weir_fail (error, WEIR_ERROR_FATAL,
             "the server has invalidated slot \"%s\" while tables were being copied", source->slot);
  return weir_hint (error,
                    "Raise max_slot_wal_keep_size above the log that the server writes during "
                    "a copy, then run `weir snapshot P.yaml '*'`.");
}

static gboolean
drop (const WeirPgSource *source, GError **error)
{
  return weir_pg_tell (source->catalog, "SELECT pg_drop_replication_slot(%L)",
                       WEIR_TEXTS (source->slot), error);
}

/* Once the publication is made again, nothing would show that the slot's log is older than it. */
gboolean
weir_pg_slot_clear_away (const WeirPgSource *source, WeirPgSlot *slot, GError **error)
{
  if (!slot->exists || (!slot->is_invalidated && source->has_publication))
    return TRUE;
  slot->exists = FALSE;
  return drop (source, error);
}

gboolean
weir_pg_slot_drop (const WeirPgSource *source, GError **error)
{
  WeirPgSlot slot;

  if (!source->owns_slot)
    return TRUE;
  return weir_pg_slot_await (source, &slot, error) && (!slot.exists || drop (source, error));
}
