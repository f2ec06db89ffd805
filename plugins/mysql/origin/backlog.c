/* Whether the log holds anything for a stopped pipeline. It is the whole server's, so a target on
 * that server adds to it too. */
#include "backlog.h"

#include "source.h"

/* A longer backlog counts as the pipeline's own. */
#define MAX_EVENTS 50000

enum
{
  EVENT_TYPE = 2,
  EVENT_INFO = 5
};

/* A map's text is "table_id: 18 (shop.orders)". Either name may have dots. */
static gboolean
maps_own_table (const WeirMysqlSource *source, const char *info)
{
  const char *open = strchr (info, '('), *close = strrchr (info, ')');
  g_autofree char *names =
      open != NULL && close > open ? g_strndup (open + 1, close - open - 1) : NULL;

  for (char *dot = names; dot != NULL && (dot = strchr (dot, '.')) != NULL; *dot++ = '.')
    {
      *dot = '\0';
      if (weir_mysql_source_selects (source, names, dot + 1))
        return TRUE;
    }
  return names == NULL;
}

static gboolean
concerns_pipeline (const WeirMysqlSource *source, MYSQL_ROW event)
{
  const char *info = event[EVENT_INFO] != NULL ? event[EVENT_INFO] : "";

  if (g_strcmp0 (event[EVENT_TYPE], "Table_map") == 0)
    return maps_own_table (source, info);
  return g_str_has_prefix (event[EVENT_TYPE], "Query")
         && g_regex_match_simple ("\\b(?:TRUNCATE|(?:ALTER|RENAME|DROP|REPLACE)\\b.*\\bTABLE)\\b",
                                  info, G_REGEX_CASELESS | G_REGEX_DOTALL | G_REGEX_RAW, 0);
}

static gboolean
search_after (const WeirMysqlSource *source, const GArray *files, const WeirMysqlPlace *place,
              gboolean *has, GError **error)
{
  guint left = MAX_EVENTS;

  for (guint i = 0; !*has && i < files->len; i++)
    {
      const char *file = g_array_index (files, WeirMysqlPlace, i).file;
      g_autoptr (GString) sql = g_string_new (file);
      g_autoptr (MYSQL_RES) events = NULL;

      if (weir_mysql_get_file_number (file) < weir_mysql_get_file_number (place->file))
        continue;
      g_string_replace (sql, "'", "''", 0);
      g_string_append_printf (g_string_prepend (sql, "SHOW BINLOG EVENTS IN '"),
                              "' FROM %" G_GUINT64_FORMAT " LIMIT %u",
                              file == place->file ? place->offset : 0, left);
      events = weir_mysql_query (source->catalog, sql->str, error);
      if (events == NULL)
        return FALSE;
      for (MYSQL_ROW event; !*has && (event = mysql_fetch_row (events)) != NULL;)
        *has = --left == 0 || concerns_pipeline (source, event);
    }
  return TRUE;
}

gboolean
weir_mysql_has_backlog (WeirContext *context, const WeirLag *lag, gboolean *has, GError **error)
{
  const WeirMysqlConfig *config = weir_context_get_config (context);
  g_auto (WeirMysqlSource) source = { 0 };
  g_autoptr (GArray) files = NULL;

  *has = FALSE;
  if (!weir_mysql_source_open (&source, context, config->capture.timeout, error)
      || (files = weir_mysql_source_list_files (&source, error)) == NULL)
    return FALSE;
  for (const char *const *label = lag->labels; *label != NULL; label++)
    {
      g_auto (WeirMysqlPoint) point = { 0 };

      if (weir_mysql_point_parse (*label, source.syntax.is_mariadb, &point)
          && !search_after (&source, files, &point.place, has, error))
        return FALSE;
    }
  return TRUE;
}
