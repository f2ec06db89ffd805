#include "decoder/rows.h"
#include "../support.h"
#include "ddl/statement.h"
#include "decoder/json.h"
#include "decoder/numbers.h"
#include "rows-captures.h"

#include <float.h>

static WeirMysqlCharsets *charsets;

/* A server whose latin1 has just the characters that the captures use. */
static GPtrArray *
ask (gpointer server, const char *sql, GError **error)
{
  static const char *const collations[] = { "8",   "latin1",  "1", "45", "utf8mb4", "4",
                                            "60",  "utf32",   "4", "63", "binary",  "1",
                                            "255", "utf8mb4", "4", NULL };
  static const char *const latin1[] = { "35", "00000035", "61", "00000061", "80", "000020AC",
                                        "E9", "000000E9", "81", "0000003F", NULL };
  GPtrArray *answer = g_ptr_array_new ();

  for (const char *const *cell = strstr (sql, "latin1") != NULL ? latin1 : collations;
       *cell != NULL; cell++)
    g_ptr_array_add (answer, (gpointer) *cell);
  return answer;
}

static WeirSpan
from_hex (const char *hex)
{
  WeirSpan bytes;

  g_assert_true (weir_position_parse (weir_span (hex), test_arena (), &bytes));
  return bytes;
}

static const char *
edit (const char *text, const char *from, const char *to)
{
  g_autoptr (GString) edited = g_string_new (text);

  g_assert_cmpuint (g_string_replace (edited, from, to, 1), ==, 1);
  return weir_arena_strdup (test_arena (), edited->str);
}

static WeirMysqlLayout *
create (const Capture *capture)
{
  WeirMysqlSyntax syntax = { "d", 0, capture->is_mariadb, capture->is_mariadb ? 101100 : 90600,
                             .has_explicit_timestamps = TRUE };
  g_autoptr (WeirMysqlStatement) statement =
      weir_mysql_statement_parse (weir_span (capture->table), &syntax);
  g_autoptr (GError) error = NULL;
  WeirMysqlLayout *layout = weir_mysql_statement_create (statement, "utf8mb4", &error);

  g_assert_no_error (error);
  return layout;
}

static WeirMysqlTableMap *
parse_map (const Capture *capture, GError **error)
{
  return weir_mysql_table_map_parse (from_hex (capture->map), capture->is_mariadb, error);
}

/* The JSON of the one row that a change leaves, also after a record error; or NULL. */
static const char *
decode (const Capture *capture, GError **error)
{
  g_autoptr (WeirMysqlTableMap) map = parse_map (capture, NULL);
  g_autoptr (WeirMysqlLayout) layout = create (capture);
  g_autoptr (GByteArray) scratch = g_byte_array_new ();
  g_autofree WeirSpan *names = g_new (WeirSpan, layout->columns->len);
  WeirMap *before, *after = NULL;
  WeirMysqlRowReader *reader;
  WeirMysqlRows rows;

  g_assert_cmpstr (weir_mysql_table_map_compare (map, layout, charsets), ==, NULL);
  for (guint i = 0; i < layout->columns->len; i++)
    names[i] = weir_span (((WeirMysqlColumn *) layout->columns->pdata[i])->name);
  reader = weir_mysql_row_reader_new (
      map, layout, weir_shape_get (NULL, names, layout->columns->len), charsets, NULL);

  if (weir_mysql_rows_parse (capture->type, from_hex (capture->rows), scratch, &rows, error))
    weir_mysql_rows_next (&rows, reader, test_arena (), &before, &after, error);
  weir_mysql_row_reader_free (reader);
  if (after == NULL)
    return NULL;
  g_assert_cmpuint (rows.rest.length, ==, 0);
  return test_json (weir_value_map (after));
}

static void
assert_decodes (const Capture *capture, const char *expected)
{
  g_autoptr (GError) error = NULL;
  const char *row = decode (capture, &error);

  g_assert_no_error (error);
  g_assert_cmpstr (row, ==, expected);
}

static void
assert_stops (const Capture *capture, const char *reason)
{
  g_autoptr (GError) error = NULL;

  g_assert_null (decode (capture, &error));
  g_assert_error (error, WEIR_ERROR, WEIR_ERROR_FATAL);
  g_assert_nonnull (strstr (error->message, reason));
}

static void
test_both_servers_give_the_same_row (void)
{
  const char *row = "{'y':2155,'g':null,'b':1027,'id':4294967295,'m':-8388608,'d':-43.0007,'f':0.1,"
                    "'s':'€5','w':'𝄞','r':'/wAA','e':'é','l':'x,🐟','span':'-00:00:00.03',"
                    "'at':'2030-03-31 02:30:00.007+00'}";

  assert_decodes (&mariadb_bare, row);
  assert_decodes (&mariadb_full, row);
  assert_decodes (&mysql_full, row);
}

static void
test_what_one_server_has (void)
{
  assert_decodes (&mariadb_own,
                  weir_arena_printf (test_arena (),
                                     "{'u':'123e4567-e89b-12d3-a456-426614174000',"
                                     "'a':'1::2:3:4:5:6:700','z':'%-121s','body':'b'}",
                                     "z"));
  assert_decodes (&mariadb_old, "{'a':'-01:02:03.004','b':'2021-02-28 04:05:06'}");
  assert_decodes (&mysql_hidden, "{'n':1,'doc':[]}");
  assert_decodes (&mysql_vector, "{'v':'AACAPwAAAEA=','s':'é','u':'é'}");
}

static void
test_partial_json_is_applied (void)
{
  Capture astray = mysql_partial;

  assert_decodes (&mysql_partial,
                  "{'id':1,'doc':{'n': true, 'on': '2020-02-29', 'a b': ['é', 2e20, 0.50]}}");
  assert_stops (&mysql_partial_minimal, "a partial update but not its document");
  astray.rows = edit (astray.rows, "242e706164", "242e706165");
  assert_stops (&astray, "does not fit its document");
}

static void
test_an_event_that_is_cut_short_stops (void)
{
  const Capture *captures[] = { &mysql_full, &mariadb_own, &mysql_partial };

  for (guint i = 0; i < G_N_ELEMENTS (captures); i++)
    for (gsize length = 2; length < strlen (captures[i]->rows); length += 2)
      {
        Capture cut = *captures[i];

        cut.rows = weir_arena_copy (test_arena (), cut.rows, length);
        assert_stops (&cut, "cannot decode a row");
      }
}

static void
test_an_insert_of_no_columns_stops (void)
{
  Capture empty = mysql_hidden;

  empty.rows = "8b000000000001000200"
               "0200";
  assert_stops (&empty, "logged with no columns");
}

static void
test_a_label_that_is_not_known_stops (void)
{
  Capture behind = mariadb_bare;

  behind.table = edit (behind.table, "'a','é'", "'a'");
  assert_stops (&behind, "column \"e\"");
}

static void
test_a_byte_with_no_character_is_kept (void)
{
  g_autoptr (GError) error = NULL;
  Capture bad = mysql_full;
  const char *row;

  bad.rows = edit (bad.rows, "028035", "028135");
  row = decode (&bad, &error);
  g_assert_error (error, WEIR_ERROR, WEIR_ERROR_RECORD);
  g_assert_nonnull (strstr (error->message, "column \"s\""));
  g_assert_nonnull (strstr (row, "'s':'gTU=','w':'𝄞'"));
}

static void
test_an_unsupported_type_is_named (void)
{
  g_autoptr (GError) error = NULL;
  Capture strange = mariadb_bare;

  strange.map = edit (strange.map, "0e0dff", "0e64ff");
  g_assert_null (parse_map (&strange, &error));
  g_assert_cmpstr (error->message, ==,
                   "cannot read column 1 of table \"d.t\": its type, 100, is not supported");
}

static void
test_differences_are_told (void)
{
  static const struct
  {
    const Capture *capture;
    const char *from, *to, *difference;
  } cases[] = {
    { &mariadb_bare, "y YEAR, ", "", "the table has 14 columns in the log, not 13" },
    { &mariadb_bare, "MEDIUMINT", "INT", "column \"m\" is mediumint in the log, not int" },
    { &mariadb_bare, "12,4", "12,3",
      "column \"d\" is decimal(12,4) in the log, not decimal(12,3)" },
    { &mariadb_bare, "(70)", "(71)", "column \"w\" is char(70) in the log, not char(71)" },
    { &mariadb_bare, "TIME(2)", "TIME(1)", "column \"span\" is time(2) in the log, not time(1)" },
    { &mysql_full, " UNSIGNED", "", "column \"id\" is int unsigned in the log, not int" },
    { &mysql_full, "latin1", "cp1251",
      "column \"s\" has the character set latin1 in the log, not cp1251" },
    { &mysql_full, "span", "gap", "column \"gap\" is named \"span\" in the log" },
    { &mysql_full, "🐟", "?", "column \"l\" has the label \"🐟\" in the log, not \"?\"" },
    { &mysql_full, " PRIMARY KEY", "", "the key is (id) in the log" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      Capture other = *cases[i].capture;
      g_autoptr (WeirMysqlTableMap) map = parse_map (&other, NULL);
      g_autoptr (WeirMysqlLayout) layout = NULL;
      g_autofree char *difference = NULL;

      other.table = edit (other.table, cases[i].from, cases[i].to);
      layout = create (&other);
      difference = weir_mysql_table_map_compare (map, layout, charsets);
      g_assert_cmpstr (difference, ==, cases[i].difference);
    }
}

static void
test_a_full_map_describes_its_table (void)
{
  const Capture *captures[] = { &mariadb_full, &mysql_full, &mysql_vector, &mariadb_own,
                                &mariadb_old };

  for (guint i = 0; i < G_N_ELEMENTS (captures); i++)
    {
      g_autoptr (WeirMysqlTableMap) map = parse_map (captures[i], NULL);
      g_autoptr (WeirMysqlLayout) declared = create (captures[i]);
      g_autoptr (WeirMysqlLayout) hints = weir_mysql_layout_copy (declared);
      g_autoptr (WeirMysqlLayout) described = NULL;
      g_autofree char *expected = NULL, *found = NULL;

      /* No map tells a default, and a hint's may be of another time. */
      for (guint j = 0; j < declared->columns->len; j++)
        {
          WeirMysqlColumn *column = declared->columns->pdata[j];

          column->has_known_default = FALSE;
          g_clear_pointer (&column->default_value, g_free);
        }
      expected = weir_mysql_layout_format (declared);

      /* Only MariaDB's own types need their hints. */
      for (guint j = 0;
           captures[i] != &mariadb_own && captures[i] != &mariadb_old && j < hints->columns->len;
           j++)
        ((WeirMysqlColumn *) hints->columns->pdata[j])->type = WEIR_MYSQL_TINYINT;
      described = weir_mysql_table_map_describe (map, hints, charsets, NULL);
      found = weir_mysql_layout_format (described);
      g_assert_cmpstr (found, ==, expected);
    }
}

static void
test_an_old_time_is_not_guessed (void)
{
  g_autoptr (WeirMysqlTableMap) map = parse_map (&mariadb_old, NULL);
  g_autoptr (GError) error = NULL;

  g_assert_null (weir_mysql_table_map_describe (map, NULL, charsets, &error));
  g_assert_nonnull (strstr (weir_error_get_hint (error), "ALTER TABLE"));
}

static void
test_json_is_bounded (void)
{
  g_autoptr (GString) out = g_string_new (NULL);
  const char *deep = "00000400", *doubling = "00000400";

  g_assert_true (weir_mysql_json_append (out, (WeirSpan){ "", 0 }));
  g_assert_cmpstr (out->str, ==, "null");

  /* Arrays of one array, and arrays whose two items are the same bytes. */
  for (guint depth = 1; depth <= WEIR_MYSQL_MAX_JSON_DEPTH; depth++)
    {
      WeirSpan document;

      deep = weir_arena_printf (test_arena (), "0100%04x020700%s",
                                GUINT16_SWAP_LE_BE (4 + 7 * depth), deep);
      document = from_hex (weir_arena_printf (test_arena (), "02%s", deep));
      g_assert_cmpint (weir_mysql_json_append (out, document), ==,
                       depth < WEIR_MYSQL_MAX_JSON_DEPTH);
    }
  for (guint depth = 1; depth <= 60; depth++)
    doubling = weir_arena_printf (test_arena (), "0200%04x020a00020a00%s",
                                  GUINT16_SWAP_LE_BE (4 + 10 * depth), doubling);
  g_assert_false (
      weir_mysql_json_append (out, from_hex (weir_arena_printf (test_arena (), "02%s", doubling))));
}

static void
test_floats_read_back (void)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (1);

  g_assert_cmpfloat (weir_mysql_float_widen (FLT_MAX), <=, FLT_MAX);
  for (guint i = 0; i < 50000; i++)
    {
      guint32 bits = (guint32) g_rand_int_range (random, 0, 0x7f800000);
      WeirValue value;
      float real;

      memcpy (&real, &bits, sizeof real);
      value = weir_value_double (weir_mysql_float_widen (real));
      g_assert_cmpfloat ((float) value.as.real, ==, real);
      g_assert_cmpfloat (strtof (test_json (value), NULL), ==, real);
    }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  charsets = weir_mysql_charsets_new (ask, NULL, FALSE, NULL);
  g_test_add_func ("/mysql/rows/both-servers-give-the-same-row",
                   test_both_servers_give_the_same_row);
  g_test_add_func ("/mysql/rows/what-one-server-has", test_what_one_server_has);
  g_test_add_func ("/mysql/rows/partial-json-is-applied", test_partial_json_is_applied);
  g_test_add_func ("/mysql/rows/an-event-that-is-cut-short-stops",
                   test_an_event_that_is_cut_short_stops);
  g_test_add_func ("/mysql/rows/an-insert-of-no-columns-stops", test_an_insert_of_no_columns_stops);
  g_test_add_func ("/mysql/rows/a-label-that-is-not-known-stops",
                   test_a_label_that_is_not_known_stops);
  g_test_add_func ("/mysql/rows/a-byte-with-no-character-is-kept",
                   test_a_byte_with_no_character_is_kept);
  g_test_add_func ("/mysql/rows/an-unsupported-type-is-named", test_an_unsupported_type_is_named);
  g_test_add_func ("/mysql/rows/differences-are-told", test_differences_are_told);
  g_test_add_func ("/mysql/rows/a-full-map-describes-its-table",
                   test_a_full_map_describes_its_table);
  g_test_add_func ("/mysql/rows/an-old-time-is-not-guessed", test_an_old_time_is_not_guessed);
  g_test_add_func ("/mysql/rows/json-is-bounded", test_json_is_bounded);
  g_test_add_func ("/mysql/rows/floats-read-back", test_floats_read_back);
  return g_test_run ();
}
