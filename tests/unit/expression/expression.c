#include "outcome.h"

/* StreamSets' maps have no order. */
static gboolean
is_same_map (const char *result, const WeirMap *expected)
{
  const WeirMap *map = test_row (result);

  for (gsize i = 0; i < map->count; i++)
    {
      const WeirValue *value =
          weir_map_lookup (expected, weir_shape_get_names (map->shape)[i].data);

      if (value == NULL || !weir_value_equal (value, &map->values[i]))
        return FALSE;
    }
  return map->count == expected->count;
}

static void
check_case (const char *line)
{
  WeirValue parsed;
  const WeirValue *expected, *text;
  WeirRecord *record;
  const char *result;

  g_test_message ("%s", line);
  g_assert_true (weir_json_parse (weir_span (line), test_arena (), &parsed, NULL));
  record =
      test_record (weir_arena_printf (test_arena (), "{'row':{},'attributes':%s}",
                                      test_json (*weir_map_lookup (parsed.as.map, "attributes"))));
  weir_record_set_row (record, weir_map_lookup (parsed.as.map, "record")->as.map);
  text = weir_map_lookup (parsed.as.map, "expr");
  result = outcome (record, weir_arena_copy (test_arena (), text->as.text, text->length));
  expected = weir_map_lookup (parsed.as.map, "expect");
  if (expected != NULL && expected->type == WEIR_TYPE_MAP)
    g_assert_true (is_same_map (result, expected->as.map));
  else if (expected != NULL)
    g_assert_cmpstr (result, ==, test_json (*expected));
  else
    g_assert_true (
        g_strv_contains ((const char *[]){ "invalid", "expression", "time", NULL }, result));
}

static void
test_the_listed_cases_hold (void)
{
  g_autofree char *contents = NULL;
  g_auto (GStrv) lines = NULL;

  g_assert_true (g_file_get_contents (
      g_test_get_filename (G_TEST_DIST, "expression", "cases.jsonl", NULL), &contents, NULL, NULL));
  lines = g_strsplit (g_strchomp (contents), "\n", -1);
  g_assert_nonnull (lines[0]);
  for (char **line = lines; *line != NULL; line++)
    check_case (*line);
}

static void
test_row_reads_fields (void)
{
  assert_gives ("${row.qty * 3}", "6");
  assert_gives ("${row['km/h']}", "5");
  assert_gives ("${row[row.field]}", "2");
  assert_gives ("${row.tags[1].b}", "1");
  assert_gives ("${row.tags[0].value}", "'a'");
  assert_gives ("${row.tags[5].b}", "null");
  assert_gives ("${row.nothing}", "null");
}

static void
test_old_reads_the_row_before (void)
{
  assert_gives ("${row.qty - old.qty}", "1");
  assert_gives ("${meta.old}", "{'id':7,'qty':1}");
  assert_on (key_only (WEIR_OPERATION_INSERT), "${old.id}", "null");
  assert_on (key_only (WEIR_OPERATION_UPDATE), "${old.id}", "7");
  assert_on (key_only (WEIR_OPERATION_DELETE), "${old.id}", "7");
}

static void
test_meta_describes_the_record (void)
{
  assert_gives ("${meta.schema}.${meta.table}", "'shop.orders'");
  assert_gives ("${meta.op}", "3");
  assert_gives ("${meta.key}", "['id']");
  assert_gives ("${meta.attributes.a}", "'b'");
  assert_gives ("${meta.snapshot}", "false");
  assert_gives ("${meta.time}", "null");
  assert_gives ("${meta.tabel}", "invalid");
}

static void
test_meta_describes_the_transaction (void)
{
  WeirRecord *record = key_only (WEIR_OPERATION_INSERT);

  record->transaction = &(WeirTransaction){ "log", { "\x01\xab", 2 }, G_TIME_SPAN_DAY, 42 };
  assert_on (record, "${meta.position} ${meta.transaction} ${meta.time}",
             "'01ab 42 1970-01-02T00:00:00Z'");
}

static void
test_decimals_are_exact (void)
{
  const WeirRecord *record = pair (WEIR_TYPE_DECIMAL, "0.10", "-0.2");

  assert_on (record, "${row.a + row.b}", "-0.10");
  assert_on (record, "${row.a * row.b}", "-0.020");
  assert_on (record, "${row.a * 1.1}", "0.110");
  assert_on (record, "${row.a * 3 == 0.3}", "true");
  assert_on (record, "${-row.b}", "0.2");
  assert_on (record, "${row.b % 0.15}", "-0.05");
  assert_on (record, "${99999999999999999999 + 1}", "100000000000000000000");
  assert_on (pair (WEIR_TYPE_DECIMAL, "1.0", "1.00"), "${row.a == row.b}", "true");
  assert_on (pair (WEIR_TYPE_DECIMAL, "1e3", "NaN"), "${row.a + 1} ${row.b + 1}", "'1001 NaN'");
}

static void
test_a_decimal_quotient_rounds_half_up_to_the_dividend (void)
{
  assert_on (pair (WEIR_TYPE_DECIMAL, "2.00", "3"), "${row.a / row.b}", "0.67");
  assert_on (pair (WEIR_TYPE_DECIMAL, "-0.5", "2.0"), "${row.a / row.b}", "-0.3");
  assert_on (pair (WEIR_TYPE_DECIMAL, "1", "0.0"), "${row.a / row.b}", "decimal");
}

static void
test_a_vast_exponent_is_refused (void)
{
  assert_on (pair (WEIR_TYPE_DECIMAL, "1e999999999", "1"), "${row.a + row.b}", "decimal");
}

static void
test_integers_never_wrap (void)
{
  const WeirRecord *record = pair (WEIR_TYPE_INTEGER, "-9223372036854775808", "-1");

  assert_on (record, "${-row.a}", "expression");
  assert_on (record, "${row.a + row.b}", "expression");
  assert_on (record, "${row.a % row.b}", "0");
}

static void
test_doubles_join_text_as_in_java (void)
{
  assert_gives ("${8 / 2} ${2.5e7} ${0.0001} ${1 / 0}", "'4.0 2.5E7 1.0E-4 Infinity'");
}

static void
test_times_compare_as_instants (void)
{
  const WeirRecord *record = pair (WEIR_TYPE_ZONED_TIMESTAMP, "2024-01-01 01:00:00+02", "infinity");

  assert_on (record, "${row.a == '2023-12-31T23:00:00Z'}", "true");
  assert_on (record, "${row.a < '2024-01-01' && row.a < row.b}", "true");
  assert_on (record, "${row.a < 'soon'}", "time");
}

static void
test_parameters_are_text_and_not_read_again (void)
{
  assert_gives ("orders-${region}", "'orders-eu'");
  assert_gives ("${row.qty < limit}", "true");
  assert_gives ("${code}", "'${limit}'");
  assert_gives ("${unset}", "invalid");
}

static void
test_a_parameter_must_be_utf8 (void)
{
  assert_gives ("${latin1}", "invalid");
  assert_gives ("${latin1:-x}", "invalid");
}

static void
test_a_default_stands_for_an_unset_or_empty_parameter (void)
{
  assert_gives ("${region:-us} ${unset:-a b:c} ${blank:-x} ${unset:-}.", "'eu a b:c x .'");
  assert_gives ("${unset:-x", "invalid");
}

static void
test_a_doubled_dollar_escapes (void)
{
  assert_gives ("$${region} $$ $ ${'}'}", "'${region} $$ $ }'");
}

static void
test_an_unsent_column_is_never_null (void)
{
  const WeirRecord *record = key_only (WEIR_OPERATION_UPDATE);

  assert_on (record, "${row.qty + 1}", WEIR_CODE_UNSENT_COLUMN);
  assert_on (record, "${old.qty}", WEIR_CODE_UNSENT_COLUMN);
  assert_on (record, "${row['qty']}", WEIR_CODE_UNSENT_COLUMN);
  assert_on (record, "${row[true ? 'qty' : 'id']}", WEIR_CODE_UNSENT_COLUMN);
  assert_on (record, "${record:valueOrDefault('/qty', 0)}", WEIR_CODE_UNSENT_COLUMN);
  assert_on (record, "${record:exists('/qty') ? row.qty : -1}", "-1");
  assert_on (record, "${row.no_column}", "null");
}

static void
test_with_no_columns_listed_only_a_bare_key_lacks_any (void)
{
  assert_on (test_record ("{'op':2,'key':['id'],'row':{'id':1}}"), "${row.x}",
             WEIR_CODE_UNSENT_COLUMN);
  assert_on (test_record ("{'op':3,'key':['id'],'row':{'id':1},'old':{'id':2}}"), "${old.x}",
             WEIR_CODE_UNSENT_COLUMN);
  assert_on (test_record ("{'op':2,'key':['id'],'row':{'id':1,'y':2}}"), "${row.x}", "null");
  assert_on (test_record ("{'op':1,'key':['id'],'row':{'id':1}}"), "${row.x}", "null");
}

static void
test_a_condition_on_an_unsent_column_holds_for_a_delete (void)
{
  g_autoptr (WeirExpression) condition = compile ("${row.qty > 5}", NULL);
  const WeirRecord *passing[] = { key_only (WEIR_OPERATION_DELETE),
                                  weir_record_new_event (test_arena (), NULL,
                                                         WEIR_EVENT_TRUNCATE) };
  gboolean holds, undecided;

  for (gsize i = 0; i < G_N_ELEMENTS (passing); i++)
    {
      g_assert_true (
          weir_expression_test (condition, passing[i], test_arena (), &holds, &undecided, NULL));
      g_assert_true (holds && undecided);
    }
  g_assert_false (weir_expression_test (condition, key_only (WEIR_OPERATION_UPDATE), test_arena (),
                                        &holds, NULL, NULL));
}

static const char *
nest (const char *before, const char *after, guint times)
{
  g_autoptr (GString) text = g_string_new ("${");

  for (guint i = 0; i < 2 * times + 1; i++)
    g_string_append (text, i < times ? before : i == times ? "1" : after);
  return weir_arena_printf (test_arena (), "%s}", text->str);
}

static void
test_nesting_is_limited (void)
{
  static const char *const forms[][2] = { { "(", ")" },
                                          { "- -", "" },
                                          { "", "*1" },
                                          { "false?0:", "" },
                                          { "record:valueOrDefault('/x',", ")" } };

  for (gsize i = 0; i < G_N_ELEMENTS (forms); i++)
    {
      assert_gives (nest (forms[i][0], forms[i][1], 100), "1");
      assert_gives (nest (forms[i][0], forms[i][1], 100000), "invalid");
    }
}

static void
test_a_mistake_is_placed (void)
{
  g_autoptr (GError) error = NULL;
  gsize problem_at;

  g_assert_null (weir_expression_compile ("a ${row.x = 1}", &parameters, &problem_at, &error));
  g_assert_cmpuint (problem_at, ==, strlen ("a ${row.x "));
  g_assert_cmpstr (weir_error_get_hint (error), ==, "Compare with ==.");
}

static void
test_what_is_read_is_known (void)
{
  g_autoptr (WeirExpression) constant = compile ("${region}-${1 + 1}", NULL);
  g_autoptr (WeirExpression) mixed = compile ("${meta.table}_${row.id}", NULL);

  g_assert_cmpint (weir_expression_get_reads (constant), ==, 0);
  g_assert_cmpint (weir_expression_get_reads (mixed), ==, WEIR_READS_TABLE | WEIR_READS_FIELDS);
}

int
main (int argc, char **argv)
{
  g_setenv ("TZ", "UTC", TRUE);
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/expression/the-listed-cases-hold", test_the_listed_cases_hold);
  g_test_add_func ("/expression/row-reads-fields", test_row_reads_fields);
  g_test_add_func ("/expression/old-reads-the-row-before", test_old_reads_the_row_before);
  g_test_add_func ("/expression/meta-describes-the-record", test_meta_describes_the_record);
  g_test_add_func ("/expression/meta-describes-the-transaction",
                   test_meta_describes_the_transaction);
  g_test_add_func ("/expression/decimals-are-exact", test_decimals_are_exact);
  g_test_add_func ("/expression/a-decimal-quotient-rounds-half-up-to-the-dividend",
                   test_a_decimal_quotient_rounds_half_up_to_the_dividend);
  g_test_add_func ("/expression/a-vast-exponent-is-refused", test_a_vast_exponent_is_refused);
  g_test_add_func ("/expression/integers-never-wrap", test_integers_never_wrap);
  g_test_add_func ("/expression/doubles-join-text-as-in-java", test_doubles_join_text_as_in_java);
  g_test_add_func ("/expression/times-compare-as-instants", test_times_compare_as_instants);
  g_test_add_func ("/expression/parameters-are-text-and-not-read-again",
                   test_parameters_are_text_and_not_read_again);
  g_test_add_func ("/expression/a-parameter-must-be-utf8", test_a_parameter_must_be_utf8);
  g_test_add_func ("/expression/a-default-stands-for-an-unset-or-empty-parameter",
                   test_a_default_stands_for_an_unset_or_empty_parameter);
  g_test_add_func ("/expression/a-doubled-dollar-escapes", test_a_doubled_dollar_escapes);
  g_test_add_func ("/expression/an-unsent-column-is-never-null",
                   test_an_unsent_column_is_never_null);
  g_test_add_func ("/expression/with-no-columns-listed-only-a-bare-key-lacks-any",
                   test_with_no_columns_listed_only_a_bare_key_lacks_any);
  g_test_add_func ("/expression/a-condition-on-an-unsent-column-holds-for-a-delete",
                   test_a_condition_on_an_unsent_column_holds_for_a_delete);
  g_test_add_func ("/expression/nesting-is-limited", test_nesting_is_limited);
  g_test_add_func ("/expression/a-mistake-is-placed", test_a_mistake_is_placed);
  g_test_add_func ("/expression/what-is-read-is-known", test_what_is_read_is_known);
  return g_test_run ();
}
