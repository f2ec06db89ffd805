#include "groups.h"

#include "../decoder/rows.h"

struct WeirMysqlGatherer
{
  const WeirMysqlSource *source;
  WeirMysqlGroup group;
  gboolean is_in_group, is_in_transaction;
  GHashTable *savepoints; /* Each name's place among the events. */
  GArray *chosen_ids;     /* Of the tables that this group has mapped. */
};

WeirMysqlGatherer *
weir_mysql_gatherer_new (const WeirMysqlSource *source)
{
  WeirMysqlGatherer *gatherer = g_new (WeirMysqlGatherer, 1);

  *gatherer = (WeirMysqlGatherer){ source, .group.events = weir_spool_new (),
                                   .savepoints = g_hash_table_new_full (g_str_hash, g_str_equal,
                                                                        g_free, g_free),
                                   .chosen_ids = g_array_new (FALSE, FALSE, sizeof (guint64)) };
  return gatherer;
}

void
weir_mysql_gatherer_free (WeirMysqlGatherer *gatherer)
{
  weir_spool_free (gatherer->group.events);
  g_free (gatherer->group.xa_id);
  g_hash_table_unref (gatherer->savepoints);
  g_array_unref (gatherer->chosen_ids);
  g_free (gatherer);
}

gboolean
weir_mysql_gatherer_is_in_group (const WeirMysqlGatherer *gatherer)
{
  return gatherer->is_in_group;
}

/* A group that is still open was cut short by a crash, and rolled back. */
static gboolean
open_group (WeirMysqlGatherer *gatherer, const WeirMysqlEvent *event, GError **error)
{
  WeirMysqlGroup *group = &gatherer->group;

  g_free (group->xa_id);
  *group = (WeirMysqlGroup){ .server_id = event->server_id, .events = group->events };
  weir_spool_cut (group->events, 0);
  g_array_set_size (gatherer->chosen_ids, 0);
  if (g_hash_table_size (gatherer->savepoints) > 0)
    g_hash_table_remove_all (gatherer->savepoints);
  if (!weir_mysql_opening_parse (event, &group->opening, error))
    return FALSE;
  gatherer->is_in_group = TRUE;
  gatherer->is_in_transaction = group->opening.begins;
  return TRUE;
}

static gboolean
end_group (WeirMysqlGatherer *gatherer, WeirMysqlEnding ending)
{
  gatherer->group.ending = ending;
  gatherer->is_in_group = FALSE;
  return TRUE;
}

static gboolean
is_chosen (const WeirMysqlGatherer *gatherer, guint64 id)
{
  for (guint i = gatherer->chosen_ids->len; i-- > 0;)
    if (g_array_index (gatherer->chosen_ids, guint64, i) == id)
      return TRUE;
  return FALSE;
}

static gboolean
take_table_event (WeirMysqlGatherer *gatherer, const WeirMysqlEvent *event, GError **error)
{
  const char *database, *table;
  guint64 id;

  if (!weir_mysql_peek_table_id (event->body, &id, error))
    return FALSE;
  if (!is_chosen (gatherer, id))
    {
      if (event->type != WEIR_MYSQL_TABLE_MAP_EVENT)
        return TRUE;
      if (!weir_mysql_peek_table_names (event->body, &database, &table, error))
        return FALSE;
      if (!weir_mysql_source_selects (gatherer->source, database, table))
        return TRUE;
      g_array_append_val (gatherer->chosen_ids, id);
    }
  return weir_spool_append (gatherer->group.events, event->type, event->body, error);
}

/* The server ignores accents in these names. Returns: (transfer full) */
static char *
fold_savepoint (const char *name)
{
  g_autofree char *valid = g_utf8_make_valid (name, -1),
                  *apart = g_utf8_normalize (valid, -1, G_NORMALIZE_NFD);
  GString *folded = g_string_new (NULL);

  for (const char *p = apart; *p != '\0'; p = g_utf8_next_char (p))
    if (!g_unichar_ismark (g_utf8_get_char (p)))
      g_string_append_unichar (folded, g_unichar_tolower (g_utf8_get_char (p)));
  return g_string_free (folded, FALSE);
}

/* A table that cannot roll back has its rows logged in a group of their own. */
static gboolean
roll_back_to (WeirMysqlGatherer *gatherer, const char *savepoint, GError **error)
{
  g_autofree char *folded = fold_savepoint (savepoint);
  const guint64 *end = g_hash_table_lookup (gatherer->savepoints, folded);

  if (end == NULL || *end > weir_spool_get_end (gatherer->group.events))
    return weir_fail (error, WEIR_ERROR_FATAL,
                      "a transaction rolls back to savepoint \"%s\", which it has not set",
                      savepoint);
  weir_spool_cut (gatherer->group.events, *end);
  return TRUE;
}

static gboolean
take_statement (WeirMysqlGatherer *gatherer, const WeirMysqlEvent *event,
                const WeirMysqlStatement *statement, GError **error)
{
  WeirMysqlGroup *group = &gatherer->group;
  guint64 end = weir_spool_get_end (group->events);

  switch (statement->verb)
    {
    case WEIR_MYSQL_BEGIN:
    case WEIR_MYSQL_XA_START:
    case WEIR_MYSQL_XA_END:
      return gatherer->is_in_transaction = TRUE;
    case WEIR_MYSQL_SAVEPOINT:
      g_hash_table_insert (gatherer->savepoints, fold_savepoint (statement->name),
                           g_memdup2 (&end, sizeof end));
      return TRUE;
    case WEIR_MYSQL_ROLLBACK_TO:
      return roll_back_to (gatherer, statement->name, error);
    case WEIR_MYSQL_ROLLBACK:
      weir_spool_cut (group->events, 0);
      return end_group (gatherer, WEIR_MYSQL_GROUP_COMMITS);
    case WEIR_MYSQL_COMMIT:
      return end_group (gatherer, WEIR_MYSQL_GROUP_COMMITS);
    case WEIR_MYSQL_XA_COMMIT:
    case WEIR_MYSQL_XA_ROLLBACK:
      group->xa_id = g_strdup (statement->name);
      return end_group (gatherer, statement->verb == WEIR_MYSQL_XA_COMMIT
                                      ? WEIR_MYSQL_GROUP_COMMITS_PREPARED
                                      : WEIR_MYSQL_GROUP_DROPS_PREPARED);
    default:
      gatherer->is_in_transaction |= statement->begins_transaction;
      group->opening.begins = gatherer->is_in_transaction;
      group->has_ddl |= statement->verb == WEIR_MYSQL_DDL;
      return weir_spool_append (group->events, event->type, event->body, error);
    }
}

static gboolean
take_query (WeirMysqlGatherer *gatherer, const WeirMysqlEvent *event, GError **error)
{
  g_autoptr (WeirMysqlStatement) statement =
      weir_mysql_source_parse (gatherer->source, event->type, event->body, error);

  if (statement != NULL ? !take_statement (gatherer, event, statement, error) : *error != NULL)
    return FALSE;
  gatherer->is_in_group &= gatherer->is_in_transaction;
  return TRUE;
}

static gboolean
take_xa_prepare (WeirMysqlGatherer *gatherer, const WeirMysqlEvent *event, GError **error)
{
  gboolean is_one_phase;

  gatherer->group.xa_id = weir_mysql_xa_prepare_parse (event->body, &is_one_phase, error);
  return gatherer->group.xa_id != NULL
         && end_group (gatherer,
                       is_one_phase ? WEIR_MYSQL_GROUP_COMMITS : WEIR_MYSQL_GROUP_PREPARES);
}

static gboolean
take_in_group (WeirMysqlGatherer *gatherer, const WeirMysqlEvent *event, GError **error)
{
  if (event->type == WEIR_MYSQL_TABLE_MAP_EVENT || weir_mysql_is_rows_event (event->type))
    return take_table_event (gatherer, event, error);
  if (event->type == WEIR_MYSQL_XID_EVENT)
    return end_group (gatherer, WEIR_MYSQL_GROUP_COMMITS);
  if (weir_mysql_is_query_event (event->type))
    return take_query (gatherer, event, error);
  if (event->type == WEIR_MYSQL_XA_PREPARE_EVENT)
    return take_xa_prepare (gatherer, event, error);
  return weir_fail (error, WEIR_ERROR_FATAL,
                    "the log has an event of type %u, which this release cannot read", event->type);
}

gboolean
weir_mysql_gatherer_take (WeirMysqlGatherer *gatherer, const WeirMysqlEvent *event,
                          WeirMysqlGroup **group, GError **error)
{
  *group = NULL;
  if (weir_mysql_is_gtid_event (event->type))
    return open_group (gatherer, event, error);
  if (event->type == WEIR_MYSQL_INCIDENT_EVENT)
    return weir_fail (error, WEIR_ERROR_FATAL,
                      "the server says that it made changes that it could not log");
  if (event->type == WEIR_MYSQL_HEARTBEAT_EVENT || weir_mysql_event_is_idle (event))
    return TRUE;
  if (!gatherer->is_in_group)
    return weir_fail (error, WEIR_ERROR_FATAL,
                      "the log has an event of type %u outside any transaction", event->type);
  if (!take_in_group (gatherer, event, error))
    return FALSE;
  if (!gatherer->is_in_group)
    *group = &gatherer->group;
  return TRUE;
}
