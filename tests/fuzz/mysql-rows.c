/* The input is a byte for the kind of server, a rows event's type, a table map's length, the map,
 * and the rows event. */
#include "decoder/rows.h"
#include "fuzz.h"

/* A server whose mapped character sets have a few characters of each length. */
static GPtrArray *
ask (gpointer server, const char *sql, GError **error)
{
  g_auto (GStrv) cells = g_strsplit (
      strstr (sql, "collations") != NULL
          ? "7 ujis 3 8 latin1 1 9 gb18030 4 35 ucs2 2 45 utf8mb4 4 54 utf16 4 60 utf32 4 "
            "63 binary 1 255 utf8mb4 4"
          : "35 00000035 61 00000061 80 000020AC E9 000000E9 A1A1 00003000 8FB0A1 00004E02",
      " ", -1);
  GPtrArray *answer = g_ptr_array_new_with_free_func (g_free);

  for (guint i = 0; cells[i] != NULL; i++)
    g_ptr_array_add (answer, g_strdup (cells[i]));
  return answer;
}

static WeirMysqlLayout *
make_hints (void)
{
  WeirMysqlLayout *hints = weir_mysql_layout_new ();
  static const WeirMysqlColumn columns[] = {
    { (char *) "u", WEIR_MYSQL_UUID },
    { (char *) "i", WEIR_MYSQL_INET6 },
    { (char *) "a", WEIR_MYSQL_TIME, .scale = 3 },
    { (char *) "b", WEIR_MYSQL_DATETIME },
  };

  for (guint i = 0; i < G_N_ELEMENTS (columns); i++)
    g_ptr_array_add (hints->columns, weir_mysql_column_copy (&columns[i]));
  return hints;
}

/* Named by position, since a map's names may repeat. */
static const WeirShape *
make_shape (guint count, WeirArena *arena)
{
  WeirSpan *names = weir_arena_alloc (arena, count * sizeof *names);

  for (guint i = 0; i < count; i++)
    {
      names[i].data = weir_arena_printf (arena, "%u", i);
      names[i].length = strlen (names[i].data);
    }
  return weir_shape_get (arena, names, count);
}

static void
check_image (const WeirMap *image, WeirArena *arena)
{
  for (gsize i = 0; image != NULL && i < image->count; i++)
    {
      WeirSpan text = weir_value_get_text (&image->values[i], arena);
      g_autoptr (GError) error = NULL;
      WeirValue parsed;

      g_assert_true (weir_utf8_validate (text));
      /* A repeated key is no fault of the grammar. */
      if (image->values[i].type == WEIR_TYPE_JSON
          && !weir_json_parse (text, arena, &parsed, &error))
        g_assert_nonnull (strstr (error->message, "stands twice"));
    }
}

static void
read_rows (guint8 type, WeirSpan body, WeirMysqlRowReader *reader, WeirArena *arena)
{
  g_autoptr (GByteArray) scratch = g_byte_array_new ();
  WeirMysqlRows rows;

  if (!weir_mysql_rows_parse (type, body, scratch, &rows, NULL))
    return;
  while (rows.rest.length > 0)
    {
      g_autoptr (GError) error = NULL;
      gsize left = rows.rest.length;
      WeirMap *before, *after;

      if (!weir_mysql_rows_next (&rows, reader, arena, &before, &after, &error)
          && error->code != WEIR_ERROR_RECORD)
        return;
      g_assert_cmpuint (rows.rest.length, <, left);
      check_image (before, arena);
      check_image (after, arena);
    }
}

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  static WeirMysqlCharsets *charsets;
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autoptr (WeirMysqlLayout) hints = make_hints ();
  g_autoptr (WeirMysqlLayout) layout = NULL;
  g_autoptr (WeirMysqlTableMap) map = NULL;
  WeirMysqlRowReader *reader;
  const char *body;

  if (size < 3 || data[2] > size - 3)
    return 0;
  if (charsets == NULL)
    charsets = weir_mysql_charsets_new (ask, NULL, FALSE, NULL);

  body = (const char *) data + 3;
  map = weir_mysql_table_map_parse ((WeirSpan){ body, data[2] }, data[0] & 1, NULL);
  if (map == NULL)
    return 0;
  g_free (weir_mysql_table_map_compare (map, hints, charsets));
  if (!weir_mysql_table_map_is_full (map)
      || (layout = weir_mysql_table_map_describe (map, hints, charsets, NULL)) == NULL)
    return 0;
  g_free (weir_mysql_table_map_compare (map, layout, charsets));

  reader = weir_mysql_row_reader_new (map, layout, make_shape (layout->columns->len, arena),
                                      charsets, NULL);
  if (reader == NULL)
    return 0;
  read_rows (data[1], (WeirSpan){ body + data[2], size - 3 - data[2] }, reader, arena);
  weir_mysql_row_reader_free (reader);
  return 0;
}
