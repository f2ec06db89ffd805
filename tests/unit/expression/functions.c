#include "functions.h"

#include "outcome.h"

static char *
read_manual (void)
{
  char *manual = NULL;

  g_assert_true (g_file_get_contents (
      g_test_get_filename (G_TEST_DIST, "..", "..", "docs", "expressions.md", NULL), &manual, NULL,
      NULL));
  return manual;
}

static void
test_the_manuals_examples_hold (void)
{
  g_autofree char *manual = read_manual ();
  g_auto (GStrv) lines = g_strsplit (manual, "\n", -1);
  const WeirRecord *record = NULL;
  guint count = 0;

  for (char **line = lines; *line != NULL; line++)
    {
      if (strcmp (*line, "```json") == 0)
        record = test_record (line[1]);
      if (!g_str_has_prefix (*line, "| example | gives |"))
        continue;
      for (line += 2; **line == '|'; line++, count++)
        {
          g_auto (GStrv) cells = g_strsplit (*line, "`", 5);

          assert_on (record, weir_arena_printf (test_arena (), "${%s}", cells[1]), cells[3]);
        }
    }
  g_assert_cmpuint (count, >, 50);
}

static void
test_the_manual_names_every_function (void)
{
  const WeirFunction *const tables[] = {
    weir_record_functions, weir_string_functions,     weir_escape_functions, weir_regex_functions,
    weir_math_functions,   weir_collection_functions, weir_time_functions,   weir_run_functions,
  };
  g_autofree char *manual = read_manual ();

  for (gsize i = 0; i < G_N_ELEMENTS (tables); i++)
    for (const WeirFunction *function = tables[i]; function->name != NULL; function++)
      if (strstr (manual, weir_arena_printf (test_arena (), "%s%s", function->name,
                                             strchr (function->name, '.') != NULL ? "`" : "("))
          == NULL)
        g_error ("the manual lacks %s", function->name);
}

static void
test_indexes_count_utf16_units (void)
{
  assert_gives ("${str:length('a😀é')} ${str:indexOf('😀éx', 'x')} ${str:lastIndexOf('é😀', '')}",
                "'4 3 3'");
  assert_gives (
      "${str:substring('a😀é', 1, 3)} ${str:truncate('a😀', 2)} ${str:substring('😀b', 1, 9)}",
      "'😀 a? ?b'");
  assert_gives ("${str:substring('abc', '1', 2.9)}${str:substring('abc', 5, 2)}", "'b'");
  assert_gives ("${str:substring('abc', -1, 2)}", "expression");
  assert_gives ("${str:truncate('abc', true)}", "expression");
  assert_gives ("${str:endsWith('a', 'ba')} ${str:lastIndexOf('a', 'ba')}", "'false -1'");
}

static void
test_a_text_may_hold_nul (void)
{
  const WeirRecord *record = test_record ("{'row':{'s':'a\\u0000b'}}");

  assert_on (record, "${str:toUpper(row.s)}", "'A\\u0000B'");
  assert_on (record, "${str:replaceAll(row.s, 'b', row.s)}", "'a\\u0000a\\u0000b'");
  assert_on (record, "${str:urlDecode(str:urlEncode(row.s, 'UTF-8'), 'UTF-8') == row.s}", "true");
  assert_on (record, "${str:matches('a', row.s)}", "expression");
}

static void
test_splitting_and_escaping_at_the_edges (void)
{
  assert_gives ("${str:replace('aé', '', '-')}", "'-a-é-'");
  assert_gives ("${str:split('', ',')}", "[]");
  assert_gives ("${str:split('a', '')}", "expression");
  assert_gives ("${str:splitKV('a=1;a=2', ';', '=')}", "expression");
  assert_gives ("${str:splitKV('a', ';', '=')}", "expression");
  assert_gives ("${str:unescapeJava('\\\\ud83d\\\\ude00\\\\q')}", "'😀q'");
  assert_gives ("${str:unescapeJava('\\\\u12')}", "expression");
  assert_gives ("${str:unescapeXML('&amp;lt; &#x41; &nbsp; &#65')}", "'&lt; A &nbsp; &#65'");
  assert_gives (
      "${str:escapeXML10(str:unescapeJava('\\\\1'))}.${str:escapeXML11(str:unescapeJava('\\\\1'))}",
      "'.&#1;'");
  assert_gives ("${str:urlEncode('€é', 'ISO-8859-1')} ${str:urlDecode('%FFa', 'UTF-8')}",
                "'%3F%E9 \uFFFDa'");
  assert_gives ("${str:urlDecode('100%', 'UTF-8')}", "expression");
  assert_gives ("${str:urlEncode('a', 'UTF-9')}", "invalid");
}

/* What replacing each match of @pattern in @text with <$0> gives. */
static const char *
mark_matches (const char *pattern, const char *text)
{
  return outcome (pair (WEIR_TYPE_STRING, text, pattern),
                  "${str:replaceAll(row.a, row.b, '<$0>')}");
}

static void
test_regular_expressions_are_javas (void)
{
  static const char *const cases[][3] = {
    { "\\w+", "née ٣", "'<n>é<e> ٣'" },
    { "(?U)\\w+", "née", "'<née>'" },
    { "[^\\W\\d]+", "a1é", "'<a>1é'" },
    { "[a-z&&[^aeiou]]+", "weir", "'<w>ei<r>'" },
    { "[^a[0-9]]", "a1b", "'a1<b>'" },
    { "[]:a]", "]:", "'<]><:>'" },
    { "\\p{Punct}\\P{Alpha}", "a!é", "'a<!é>'" },
    { "\\p{IsLatin}\\p{Lu}", "éÉ", "'<éÉ>'" },
    { "\\u00e9\\uD83D\\uDE00\\0101", "é😀A", "'<é😀A>'" },
    { "\\Q.*", "a.*", "'a<.*>'" },
    { "a*", "baaé", "'<>b<aa><>é<>'" },
    { "(?<=a)b|^.", "xab", "'<x>a<b>'" },
    { "a)(b", "", "expression" },
    { "[a", "", "expression" },
    { "\\C", "", "expression" },
    { "(*ACCEPT)", "", "expression" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    g_assert_cmpstr (mark_matches (cases[i][0], cases[i][1]), ==, cases[i][2]);
  assert_gives ("${str:matches('ab', 'a|ab')} ${str:regExCapture('b', '(a)?b', 1) == null}",
                "'true true'");
  assert_gives ("${str:replaceAll('a', '(?<x>a)', '${x}$12\\\\$')}", "'aa2$'");
  assert_gives ("${str:replaceAll('a', 'a', '$1')}", "expression");
  assert_gives ("${str:regExCapture('a', 'a', 1)}", "expression");
  assert_gives ("${str:matches(row.field, str:concat('(', region))}", "invalid");
}

static void
test_endless_backtracking_is_a_record_error (void)
{
  g_autofree char *run = g_strnfill (4000, 'a');
  const char *text = weir_arena_printf (test_arena (), "%s!", run);

  g_assert_cmpstr (mark_matches ("(a+)+$", text), ==, "expression");
  g_assert_cmpstr (mark_matches ("a*a*\\w[0-9]", text), ==, "expression");
}

static void
test_a_long_text_is_searched_to_its_end (void)
{
  g_autofree char *run = g_strnfill (100000, 'a');
  const WeirRecord *record =
      pair (WEIR_TYPE_STRING, weir_arena_printf (test_arena (), "é%s42", run), "");

  assert_on (record, "${str:regExCapture(row.a, '\\\\d+', 0)}", "'42'");
  assert_on (record, "${str:matches(row.a, 'a*42')}", "false");
  assert_on (record, "${str:replaceAll(row.a, 'a', '')}", "'é42'");
}

static void
test_a_changing_pattern_is_compiled_again (void)
{
  g_autoptr (WeirExpression) expression = compile ("${str:matches('a', row.a)}", NULL);
  static const char *const steps[][2] = {
    { "a", "true" }, { "b", "false" }, { "(", NULL }, { "(", NULL }, { ".", "true" }
  };

  for (gsize i = 0; i < G_N_ELEMENTS (steps); i++)
    g_assert_cmpstr (weir_expression_evaluate_text (
                         expression, pair (WEIR_TYPE_STRING, steps[i][0], ""), test_arena (), NULL),
                     ==, steps[i][1]);
}

static void
test_math_keeps_decimals_exact (void)
{
  const WeirRecord *record = pair (WEIR_TYPE_DECIMAL, "-12345678901234567890.50", "0.10");

  assert_on (record, "${math:abs(row.a)}", "12345678901234567890.50");
  assert_on (record, "${math:floor(row.a)}", "-12345678901234567891");
  assert_on (record, "${math:round(row.a)} ${math:ceil(row.b)}", "'-12345678901234567890 1'");
  assert_on (record, "${math:max(row.b, 0)} ${math:min(row.b, 0.05)}", "'0.10 0.05'");
  assert_gives ("${math:round(0.49999999999999994)} ${math:max(0 / 0, 1)} ${math:min(null, 1)}",
                "'0 NaN '");
  assert_gives ("${math:abs(-9223372036854775807 - 1)}", "expression");
  assert_gives ("${math:round(1e30)}", "expression");
  assert_gives ("${math:abs('')}", "expression");
}

static void
test_operators_at_the_edges (void)
{
  assert_gives ("${null / null} ${null <= null} ${null < null} ${' 1.5 ' + 1} ${2 * MINUTES}",
                "'0 true false 2.5 120'");
  assert_gives ("${' 8' + 1}", "expression");
}

static void
test_time_functions_take_each_type (void)
{
  assert_on (pair (WEIR_TYPE_DATE, "1969-12-31", ""), "${time:dateTimeToMilliseconds(row.a)}",
             "-86400000");
  assert_on (pair (WEIR_TYPE_TIMESTAMP, "2024-01-02 03:04:05", ""), "${time:trimTime(row.a)}",
             "'2024-01-02 00:00:00'");
  assert_on (pair (WEIR_TYPE_TIME, "03:04:05", ""), "${time:extractLongFromDate(row.a, 'HHmm')}",
             "304");
  assert_on (pair (WEIR_TYPE_DATE, "infinity", ""), "${time:trimTime(row.a)}", "time");
  assert_gives ("${time:millisecondsToDateTime(-1)}", "'1969-12-31 23:59:59.999+00:00'");
  assert_gives ("${time:millisecondsToDateTime(9223372036854775807)}", "time");
  assert_gives ("${time:trimTime('2024-01-01')}", "expression");
  assert_gives ("${time:timeZoneOffset(row.field)}", "time");
  assert_gives ("${time:extractDateFromString(row.field, 'yyyy-qq')}", "invalid");
}

static void
test_the_clock_is_read_for_each_record (void)
{
  g_autoptr (WeirExpression) expression =
      compile ("${time:dateTimeToMilliseconds(time:now())}", NULL);
  gint64 before;
  WeirValue value;

  g_usleep (2 * G_TIME_SPAN_MILLISECOND);
  before = g_get_real_time () / 1000;
  g_assert_true (
      weir_expression_evaluate (expression, test_record (UPDATE), test_arena (), &value, NULL));
  g_assert_cmpint (value.as.integer, >=, before);
  g_assert_cmpint (weir_expression_get_reads (expression), ==, WEIR_READS_CHANGING);
}

static void
test_a_json_column_is_read_into (void)
{
  const WeirRecord *record = pair (WEIR_TYPE_JSON, "{\"x\": {\"y\": [1, null]}}", "[]");

  assert_on (record, "${row.a.x.y[0] + record:value('/a/x/y[0]')}", "2");
  assert_on (record,
             "${record:exists('/a/x/y[1]')} ${record:exists('/a/z')} ${record:type('/a/x')}",
             "'true false MAP'");
  assert_on (record, "${empty row.b} ${length(row.b)} ${size(row.a)}", "'true 0 1'");
  assert_on (record, "${length(row.a)}", "expression");
}

static void
test_no_function_reads_an_unsent_column (void)
{
  static const char *const texts[] = {
    "${record:type('/qty')}",
    "${record:value('/qty/a')}",
    "${str:isNullOrEmpty(row.qty)}",
    "${math:abs(row.qty)}",
    "${time:createDateFromStringTZ(row.qty, 'UTC', 'y')}",
    "${isEmptyList(row.qty)}",
    "${size(row)}",
    "${map:join(record:value('/'), ',', '=')}",
    "row: ${row}",
  };

  for (gsize i = 0; i < G_N_ELEMENTS (texts); i++)
    assert_on (key_only (WEIR_OPERATION_UPDATE), texts[i], WEIR_CODE_UNSENT_COLUMN);
  assert_on (key_only (WEIR_OPERATION_UPDATE), "${row}", "{'id':7}");
}

int
main (int argc, char **argv)
{
  g_setenv ("TZ", "UTC", TRUE);
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/functions/the-manuals-examples-hold", test_the_manuals_examples_hold);
  g_test_add_func ("/functions/the-manual-names-every-function",
                   test_the_manual_names_every_function);
  g_test_add_func ("/functions/indexes-count-utf16-units", test_indexes_count_utf16_units);
  g_test_add_func ("/functions/a-text-may-hold-nul", test_a_text_may_hold_nul);
  g_test_add_func ("/functions/splitting-and-escaping-at-the-edges",
                   test_splitting_and_escaping_at_the_edges);
  g_test_add_func ("/functions/regular-expressions-are-javas", test_regular_expressions_are_javas);
  g_test_add_func ("/functions/endless-backtracking-is-a-record-error",
                   test_endless_backtracking_is_a_record_error);
  g_test_add_func ("/functions/a-long-text-is-searched-to-its-end",
                   test_a_long_text_is_searched_to_its_end);
  g_test_add_func ("/functions/a-changing-pattern-is-compiled-again",
                   test_a_changing_pattern_is_compiled_again);
  g_test_add_func ("/functions/math-keeps-decimals-exact", test_math_keeps_decimals_exact);
  g_test_add_func ("/functions/operators-at-the-edges", test_operators_at_the_edges);
  g_test_add_func ("/functions/time-functions-take-each-type", test_time_functions_take_each_type);
  g_test_add_func ("/functions/the-clock-is-read-for-each-record",
                   test_the_clock_is_read_for_each_record);
  g_test_add_func ("/functions/a-json-column-is-read-into", test_a_json_column_is_read_into);
  g_test_add_func ("/functions/no-function-reads-an-unsent-column",
                   test_no_function_reads_an_unsent_column);
  return g_test_run ();
}
