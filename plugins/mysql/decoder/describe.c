/* A table map beside a layout: where they differ, and the layout that a full map amounts to. */
#include "addresses.h"
#include "table-map.h"
#include "times.h"

static gboolean
has_characters (WeirMysqlType type)
{
  return type >= WEIR_MYSQL_CHAR && type <= WEIR_MYSQL_SET;
}

static gboolean
has_labels (WeirMysqlType type)
{
  return type == WEIR_MYSQL_ENUM || type == WEIR_MYSQL_SET;
}

static guint
get_labels_size (const WeirMysqlColumn *column)
{
  guint count = column->labels != NULL ? g_strv_length (column->labels) : 0;

  if (count == 0)
    return 0;
  if (column->type == WEIR_MYSQL_ENUM)
    return count > 255 ? 2 : 1;
  return count > 32 ? 8 : (count + 7) / 8;
}

gboolean
weir_mysql_column_is_logged_as (const WeirMysqlColumn *column, const WeirMysqlLoggedColumn *logged)
{
  guint address_size = weir_mysql_address_size (column->type);

  if (address_size > 0)
    return logged->type == WEIR_MYSQL_CHAR && logged->length == address_size;
  /* MariaDB's vector. */
  if (column->type == WEIR_MYSQL_VECTOR && logged->type == WEIR_MYSQL_VARCHAR)
    return logged->length == column->length * sizeof (float);
  if (column->type != logged->type || logged->is_array)
    return FALSE;

  switch (column->type)
    {
    case WEIR_MYSQL_DECIMAL:
      return column->length == logged->length && column->scale == logged->scale;
    case WEIR_MYSQL_BIT:
    case WEIR_MYSQL_VECTOR:
      return column->length == logged->length || logged->length == 0;
    case WEIR_MYSQL_TIME:
    case WEIR_MYSQL_DATETIME:
    case WEIR_MYSQL_TIMESTAMP:
      return logged->is_old_time ? column->scale <= WEIR_MYSQL_MAX_TIME_SCALE
                                 : column->scale == logged->scale;
    case WEIR_MYSQL_ENUM:
    case WEIR_MYSQL_SET:
      return get_labels_size (column) == logged->size;
    default:
      return TRUE;
    }
}

/* Whether the server added this column for an index. With no name, it can only look as if. */
static gboolean
may_be_hidden (const WeirMysqlTableMap *map, const WeirMysqlLoggedColumn *logged)
{
  if (!map->is_mariadb)
    return logged->is_array
           || (logged->name != NULL && g_str_has_prefix (logged->name, "!hidden!"));
  return logged->type == WEIR_MYSQL_BIGINT && (!logged->has_sign || logged->is_unsigned)
         && (logged->name == NULL || g_str_has_prefix (logged->name, "DB_ROW_HASH_"));
}

static guint
count_partial_indexes (const WeirMysqlLayout *layout)
{
  guint count = 0;

  for (guint i = 0; i < layout->indexes->len; i++)
    count +=
        (((const WeirMysqlIndex *) layout->indexes->pdata[i])->flags & WEIR_MYSQL_INDEX_PARTIAL)
        != 0;
  return count;
}

/* Sets @charset to NULL for bytes. */
static gboolean
find_charset (const WeirMysqlLoggedColumn *logged, WeirMysqlCharsets *charsets,
              const char **charset, GError **error)
{
  *charset = weir_mysql_charsets_find (charsets, logged->collation);
  if (*charset == NULL)
    return weir_fail (error, WEIR_ERROR_FATAL, "the server has no collation with the number %u",
                      logged->collation);
  if (g_str_equal (*charset, "binary"))
    *charset = NULL;
  return TRUE;
}

static GStrv
convert_labels (const WeirMysqlLoggedColumn *logged, const char *charset,
                WeirMysqlCharsets *charsets, GError **error)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_auto (GStrv) labels = g_new0 (char *, logged->n_labels + 1);

  for (guint i = 0; i < logged->n_labels; i++)
    {
      g_autoptr (GError) cause = NULL;
      WeirSpan text;

      if (weir_mysql_charsets_convert (charsets, charset != NULL ? charset : "binary",
                                       logged->labels[i], arena, &text, &cause)
          && memchr (text.data, '\0', text.length) == NULL)
        labels[i] = g_strndup (text.data, text.length);
      else if (cause != NULL && !g_error_matches (cause, WEIR_ERROR, WEIR_ERROR_RECORD))
        g_propagate_error (error, g_steal_pointer (&cause));
      else
        {
          weir_fail (error, WEIR_ERROR_FATAL, "its label %u is not text", i + 1);
          weir_hint (error, "Leave the table out, or change the label and copy the table again.");
        }
      if (labels[i] == NULL)
        return NULL;
    }
  return g_steal_pointer (&labels);
}

/* The type, as far as the map tells it. A string's length is in bytes. */
static WeirMysqlColumn
get_bare_column (const WeirMysqlLoggedColumn *logged)
{
  return (WeirMysqlColumn){
    .type = logged->type,
    .flags = (logged->is_unsigned ? WEIR_MYSQL_UNSIGNED : 0)
             | (logged->is_nullable ? 0 : WEIR_MYSQL_NOT_NULL)
             | (logged->is_compressed ? WEIR_MYSQL_COMPRESSED : 0),
    .length = logged->length,
    .scale = logged->scale,
  };
}

static char *
tell_types (const WeirMysqlLoggedColumn *logged, const WeirMysqlColumn *column, guint width)
{
  WeirMysqlColumn bare = get_bare_column (logged), expected = *column;
  GString *words = g_string_new ("is ");

  if (has_characters (bare.type) && has_characters (column->type) && width > 0
      && bare.length % width == 0)
    {
      bare.charset = column->charset;
      bare.length /= width;
    }
  weir_mysql_column_append_type (&bare, words);
  if (has_labels (bare.type) && bare.type == column->type)
    return g_string_free (g_string_append (words, " with another number of labels in the log"),
                          FALSE);

  g_string_append (words, " in the log, not ");
  expected.labels = NULL;
  weir_mysql_column_append_type (&expected, words);
  return g_string_free (words, FALSE);
}

static char *
compare_labels (const WeirMysqlLoggedColumn *logged, const WeirMysqlColumn *column,
                WeirMysqlCharsets *charsets)
{
  g_autoptr (GError) error = NULL;
  g_auto (GStrv) labels = convert_labels (logged, column->charset, charsets, &error);

  if (error != NULL)
    return g_strdup_printf ("has labels that cannot be compared: %s", error->message);
  if (logged->n_labels != g_strv_length (column->labels))
    return g_strdup_printf ("has %u labels in the log, not %u", logged->n_labels,
                            g_strv_length (column->labels));
  for (guint i = 0; labels != NULL && labels[i] != NULL; i++)
    if (!g_str_equal (labels[i], column->labels[i]))
      return g_strdup_printf ("has the label \"%s\" in the log, not \"%s\"", labels[i],
                              column->labels[i]);
  return NULL;
}

/* Returns: (transfer full): what follows the column's name in a sentence, or NULL. */
static char *
compare_column (const WeirMysqlLoggedColumn *logged, const WeirMysqlColumn *column,
                WeirMysqlCharsets *charsets)
{
  guint width = weir_mysql_charsets_get_width (charsets, column->charset);
  gboolean is_unsigned = (column->flags & WEIR_MYSQL_UNSIGNED) != 0;
  const char *charset;

  if (logged->name != NULL && !g_str_equal (logged->name, column->name))
    return g_strdup_printf ("is named \"%s\" in the log", logged->name);
  if (!weir_mysql_column_is_logged_as (column, logged)
      || (logged->has_sign && logged->is_unsigned != is_unsigned))
    return tell_types (logged, column, width);

  if (logged->collation != 0 && has_characters (logged->type))
    {
      if (!find_charset (logged, charsets, &charset, NULL))
        return g_strdup_printf ("has a collation in the log, %u, that the server lacks",
                                logged->collation);
      if (g_strcmp0 (charset, column->charset) != 0)
        return g_strdup_printf ("has the character set %s in the log, not %s",
                                charset != NULL ? charset : "binary",
                                column->charset != NULL ? column->charset : "binary");
    }
  if ((column->type == WEIR_MYSQL_CHAR || column->type == WEIR_MYSQL_VARCHAR)
      && logged->length != column->length * width)
    return tell_types (logged, column, width);
  return logged->labels != NULL ? compare_labels (logged, column, charsets) : NULL;
}

static char *
compare_key (const WeirMysqlTableMap *map, const WeirMysqlLayout *layout)
{
  g_autoptr (GString) names = g_string_new (NULL);
  gboolean is_same = map->n_key == layout->key->len;

  for (guint i = 0; i < map->n_key; i++)
    {
      is_same =
          is_same && weir_mysql_layout_find (layout, layout->key->pdata[i]) == (int) map->key[i];
      g_string_append_printf (names, "%s%s", i > 0 ? ", " : "", map->columns[map->key[i]].name);
    }
  if (is_same)
    return NULL;
  return map->n_key > 0 ? g_strdup_printf ("the key is (%s) in the log", names->str)
                        : g_strdup ("the table has no key in the log");
}

char *
weir_mysql_table_map_compare (const WeirMysqlTableMap *map, const WeirMysqlLayout *layout,
                              WeirMysqlCharsets *charsets)
{
  guint count = map->n_columns, least = layout->columns->len;

  /* Without names, a column that was added unseen could pass for one of them. */
  if (map->is_mariadb && !weir_mysql_table_map_is_full (map))
    least = MAX (least, count - MIN (count, count_partial_indexes (layout)));
  while (count > least && may_be_hidden (map, &map->columns[count - 1]))
    count--;
  if (count != layout->columns->len)
    return g_strdup_printf ("the table has %u columns in the log, not %u", map->n_columns,
                            layout->columns->len);

  for (guint i = 0; i < count; i++)
    {
      const WeirMysqlColumn *column = layout->columns->pdata[i];
      g_autofree char *difference = compare_column (&map->columns[i], column, charsets);

      if (difference != NULL)
        return g_strdup_printf ("column \"%s\" %s", column->name, difference);
    }
  return weir_mysql_table_map_is_full (map) ? compare_key (map, layout) : NULL;
}

static void
take_hint (WeirMysqlColumn *column, const WeirMysqlColumn *hint)
{
  column->flags |= hint->flags
                   & ~(WEIR_MYSQL_UNSIGNED | WEIR_MYSQL_NOT_NULL | WEIR_MYSQL_COMPRESSED
                       | WEIR_MYSQL_HOLDS_JSON);
  column->fill = g_strdup (hint->fill);
  column->scale = hint->scale;
  if (column->charset != NULL)
    column->flags |= hint->flags & WEIR_MYSQL_HOLDS_JSON;
  else if (column->type != hint->type)
    {
      column->type = hint->type;
      column->length = hint->length;
    }
}

static WeirMysqlColumn *
describe_column (const WeirMysqlTableMap *map, const WeirMysqlLoggedColumn *logged,
                 const WeirMysqlLayout *hints, WeirMysqlCharsets *charsets, GError **error)
{
  WeirMysqlColumn bare = get_bare_column (logged);
  g_autoptr (WeirMysqlColumn) column = weir_mysql_column_copy (&bare);
  int index = hints != NULL ? weir_mysql_layout_find (hints, logged->name) : -1;

  column->name = g_strdup (logged->name);
  if (has_characters (column->type))
    {
      if (!find_charset (logged, charsets, &column->charset, error))
        return NULL;
      column->length /= MAX (1, weir_mysql_charsets_get_width (charsets, column->charset));
    }
  if (has_labels (column->type)
      && (column->labels = convert_labels (logged, column->charset, charsets, error)) == NULL)
    return NULL;

  if (index >= 0 && weir_mysql_column_is_logged_as (hints->columns->pdata[index], logged))
    take_hint (column, hints->columns->pdata[index]);
  else if (logged->is_old_time && map->is_mariadb)
    {
      weir_fail (error, WEIR_ERROR_FATAL,
                 "it has MariaDB 5.3's format for times, whose size the log does not tell");
      weir_hint (error, "With mysql56_temporal_format=ON, run ALTER TABLE ... FORCE, and then copy "
                        "the table again.");
      return NULL;
    }
  return g_steal_pointer (&column);
}

static void
take_table_hints (WeirMysqlLayout *layout, const WeirMysqlTableMap *map,
                  const WeirMysqlLayout *hints)
{
  g_autofree char *other_key = compare_key (map, hints);
  gboolean has_same_indexes = other_key == NULL && hints->columns->len == layout->columns->len;

  layout->charset = hints->charset;
  layout->engine = g_strdup (hints->engine);
  layout->is_versioned = hints->is_versioned;

  for (guint i = 0; has_same_indexes && i < layout->columns->len; i++)
    has_same_indexes = weir_mysql_layout_find (hints, map->columns[i].name) == (int) i;
  for (guint i = 0; has_same_indexes && i < hints->indexes->len; i++)
    g_ptr_array_add (layout->indexes, weir_mysql_index_copy (hints->indexes->pdata[i]));
}

WeirMysqlLayout *
weir_mysql_table_map_describe (const WeirMysqlTableMap *map, const WeirMysqlLayout *hints,
                               WeirMysqlCharsets *charsets, GError **error)
{
  g_autoptr (WeirMysqlLayout) layout = weir_mysql_layout_new ();
  guint count = map->n_columns;

  g_return_val_if_fail (weir_mysql_table_map_is_full (map), NULL);

  while (count > 1 && may_be_hidden (map, &map->columns[count - 1])
         && (hints == NULL || weir_mysql_layout_find (hints, map->columns[count - 1].name) < 0))
    count--;
  for (guint i = 0; i < count; i++)
    {
      WeirMysqlColumn *column = describe_column (map, &map->columns[i], hints, charsets, error);

      if (column == NULL)
        {
          g_prefix_error (error,
                          "cannot read column \"%s\" of table \"%s.%s\": ", map->columns[i].name,
                          map->database, map->table);
          return NULL;
        }
      g_ptr_array_add (layout->columns, column);
    }

  for (guint i = 0; i < map->n_key; i++)
    g_ptr_array_add (layout->key, g_strdup (map->columns[map->key[i]].name));
  if (hints != NULL)
    take_table_hints (layout, map, hints);
  return g_steal_pointer (&layout);
}
