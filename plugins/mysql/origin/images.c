#include "images.h"

#define REMEDY "Have every session use binlog_row_image=FULL"

static const char *
find_missing_key (const WeirMysqlLayout *layout, const WeirMap *image)
{
  for (guint i = 0; i < layout->key->len; i++)
    if (weir_map_lookup (image, layout->key->pdata[i]) == NULL)
      return layout->key->pdata[i];

  /* With no key, a row is found by all that it stores. */
  for (guint i = 0; layout->key->len == 0 && i < layout->columns->len; i++)
    {
      const WeirMysqlColumn *column = layout->columns->pdata[i];

      if (image->values[i].type == WEIR_TYPE_ABSENT && (column->flags & WEIR_MYSQL_VIRTUAL) == 0)
        return column->name;
    }
  return NULL;
}

/* In the encoding that the log's own values have. */
static WeirValue
read_default (const WeirMysqlColumn *column, WeirArena *arena)
{
  const char *text = column->default_value;
  WeirType type = weir_mysql_column_get_value_type (column);
  WeirValue value;
  WeirSpan bytes;

  if (text == NULL)
    return weir_value_null ();
  if (type == WEIR_TYPE_INTEGER)
    return weir_value_integer (g_ascii_strtoll (text, NULL, 10));
  if (type == WEIR_TYPE_DOUBLE)
    return weir_value_double (g_ascii_strtod (text, NULL));
  value = weir_value_text (type, weir_arena_strdup (arena, text), strlen (text));
  if (type != WEIR_TYPE_BYTES)
    return value;
  bytes = weir_value_get_bytes (&value, arena);
  return weir_value_bytes (bytes.data, bytes.length);
}

gboolean
weir_mysql_complete_images (const WeirMysqlSource *source, const WeirTable *table,
                            const WeirMysqlLayout *layout, const WeirMap *before, WeirMap *after,
                            WeirArena *arena, GError **error)
{
  const char *missing = before != NULL ? find_missing_key (layout, before) : NULL;
  /* An UPDATE logs the key only if it sets it. A REPLACE nearly always does. */
  gboolean may_replace = source->syntax.is_mariadb && before != NULL && after != NULL
                         && find_missing_key (layout, after) == NULL;

  /* Of several unique indexes, the server may have taken another for the key. */
  if (missing != NULL)
    {
      weir_fail (error, WEIR_ERROR_FATAL,
                 "cannot tell which row of table \"%s.%s\" was changed: the log lacks its column "
                 "\"%s\"",
                 table->schema, table->name, missing);
      return weir_hint (error, REMEDY ", or give the table a primary key.");
    }

  for (guint i = 0; after != NULL && i < layout->columns->len; i++)
    {
      const WeirMysqlColumn *column = layout->columns->pdata[i];

      if (after->values[i].type != WEIR_TYPE_ABSENT)
        continue;
      /* MySQL logs one whenever it changes, but MariaDB does not. */
      if ((column->flags & WEIR_MYSQL_VIRTUAL) != 0
          && (before == NULL || source->syntax.is_mariadb))
        weir_mysql_source_warn (source,
                                "the log leaves out virtual column \"%s\" of table \"%s.%s\", so "
                                "the targets do not get its new values. " REMEDY
                                ", and copy the table again.",
                                column->name, table->schema, table->name);
      else if (before != NULL)
        {
          after->values[i] = before->values[i];
          if (may_replace)
            weir_mysql_source_warn (source,
                                    "an update of table \"%s.%s\" may be a REPLACE, whose log "
                                    "lacks the columns that it set to their defaults. If so, the "
                                    "targets keep the old values. " REMEDY
                                    ", and copy the table again.",
                                    table->schema, table->name);
          may_replace = FALSE;
        }
      else if (column->has_known_default)
        after->values[i] = read_default (column, arena);
      else
        {
          weir_fail (error, WEIR_ERROR_FATAL,
                     "cannot know the default of column \"%s\", which an insert into table "
                     "\"%s.%s\" leaves out of the log",
                     column->name, table->schema, table->name);
          return weir_hint (error, REMEDY ".");
        }
    }
  return TRUE;
}
