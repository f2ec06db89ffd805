#include "search.h"

#include "ledger.h"

#define FIRST_OFFSET 4

/* Reading a backlog never waits, so it would not notice a stop. */
static gboolean
next_event (const WeirMysqlSource *source, WeirMysqlLog *log, WeirMysqlEvent *event, GError **error)
{
  guint64 megabyte = weir_mysql_log_get_place (log)->offset >> 20;

  return weir_mysql_log_next (log, event, error)
         && (weir_mysql_log_get_place (log)->offset >> 20 == megabyte
             || weir_context_wait (source->context, -1, 0, 0, NULL, error));
}

/* Keeps the last one that is prepared in the file of @end, before that place. */
static gboolean
search_file (const WeirMysqlSource *source, const char *xa_id, const WeirMysqlPlace *end,
             WeirSpool **events, GError **error)
{
  g_autoptr (WeirMysqlLog) log =
      weir_mysql_log_open (source, &(WeirMysqlPoint){ { end->file, FIRST_OFFSET } }, FALSE, error);
  g_autoptr (WeirMysqlGatherer) gatherer = weir_mysql_gatherer_new (source);
  WeirMysqlGroup *group;
  WeirMysqlEvent event;

  while (log != NULL && next_event (source, log, &event, error))
    {
      const WeirMysqlPlace *place = weir_mysql_log_get_place (log);

      if (event.type == WEIR_MYSQL_END_OF_LOG || place->file != end->file
          || place->offset > end->offset)
        return TRUE;
      if (event.type == WEIR_MYSQL_INCIDENT_EVENT)
        continue;
      if (!weir_mysql_gatherer_take (gatherer, &event, &group, error))
        return FALSE;
      if (group == NULL || group->ending != WEIR_MYSQL_GROUP_PREPARES
          || strcmp (group->xa_id, xa_id) != 0)
        continue;
      g_clear_pointer (events, weir_spool_free);
      *events = group->events;
      group->events = weir_spool_new ();
    }
  return FALSE;
}

WeirSpool *
weir_mysql_search_prepared (const WeirMysqlSource *source, const char *xa_id,
                            const WeirMysqlPlace *place, GError **error)
{
  g_autoptr (GArray) files = weir_mysql_source_list_files (source, error);
  g_autoptr (WeirSpool) events = NULL;

  if (files == NULL)
    return NULL;
  for (guint i = files->len; events == NULL && i-- > 0;)
    {
      const WeirMysqlPlace *end = &g_array_index (files, WeirMysqlPlace, i);

      if (weir_mysql_get_file_number (end->file) <= weir_mysql_get_file_number (place->file)
          && !search_file (source, xa_id, end->file == place->file ? place : end, &events, error))
        return NULL;
    }
  if (events == NULL)
    weir_fail (
        error, WEIR_ERROR_FATAL,
        "XA transaction %s commits, but the server no longer has the log in which it was prepared",
        xa_id);
  return g_steal_pointer (&events);
}

static gboolean
concerns (const WeirMysqlStatement *statement, const char *database, const char *table)
{
  for (guint i = 0; statement->verb == WEIR_MYSQL_DDL && i < statement->effects->len; i++)
    {
      const WeirMysqlEffect *effect = statement->effects->pdata[i];

      if (effect->action == WEIR_MYSQL_DROPS_DATABASE && strcmp (effect->database, database) == 0)
        return TRUE;
      if (effect->action != WEIR_MYSQL_TRUNCATES && g_strcmp0 (effect->database, database) == 0
          && g_strcmp0 (effect->table, table) == 0)
        return TRUE;
      if (effect->action == WEIR_MYSQL_RENAMES && g_strcmp0 (effect->other_database, database) == 0
          && g_strcmp0 (effect->other_table, table) == 0)
        return TRUE;
    }
  return statement->verb == WEIR_MYSQL_DML && weir_mysql_statement_mentions (statement, table);
}

gboolean
weir_mysql_search_alterations (const WeirMysqlSource *source, const WeirMysqlPoint *from,
                               GPtrArray *tables, GError **error)
{
  g_autoptr (WeirMysqlLog) log = weir_mysql_log_open (source, from, FALSE, error);
  WeirMysqlEvent event;

  while (log != NULL && *error == NULL && tables->len > 0 && next_event (source, log, &event, error)
         && event.type != WEIR_MYSQL_END_OF_LOG)
    {
      g_autoptr (WeirMysqlStatement) statement =
          weir_mysql_is_query_event (event.type)
              ? weir_mysql_source_parse (source, event.type, event.body, error)
              : NULL;

      for (guint i = statement != NULL && statement->verb >= WEIR_MYSQL_DDL ? tables->len : 0;
           i-- > 0;)
        {
          const WeirMysqlTable *table = tables->pdata[i];

          if (concerns (statement, table->database, table->name))
            g_ptr_array_remove_index_fast (tables, i);
        }
    }
  return *error == NULL;
}

gboolean
weir_mysql_search_place (const WeirMysqlSource *source, const WeirMysqlPlace *place,
                         WeirMysqlPlace *found, GError **error)
{
  gboolean wants_event = place->last_size > 0 && place->offset <= G_MAXUINT32;
  WeirMysqlPoint from = { { place->file,
                            wants_event ? place->offset - place->last_size : FIRST_OFFSET } };
  g_autoptr (WeirMysqlLog) log = weir_mysql_log_open (source, &from, FALSE, error);
  g_autoptr (GError) cause = NULL;
  WeirMysqlEvent event;

  *found = from.place;
  if (log == NULL)
    return FALSE;
  do
    if (weir_mysql_log_next (log, &event, &cause))
      *found = *weir_mysql_log_get_place (log);
  while (cause == NULL && event.type != WEIR_MYSQL_END_OF_LOG
         && (wants_event ? found->offset == from.place.offset : found->created == 0));

  /* In the middle of another event, the server finds only nonsense. */
  if (cause == NULL || (wants_event && cause->code == WEIR_ERROR_FATAL))
    return TRUE;
  g_propagate_error (error, g_steal_pointer (&cause));
  return FALSE;
}
