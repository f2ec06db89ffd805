#include "support.h"
#include "value-private.h"

#include <math.h>

static const char *
text_of (WeirValue value)
{
  WeirSpan text = weir_value_get_text (&value, test_arena ());

  return weir_arena_copy (test_arena (), text.data, text.length);
}

static void
test_integers_are_read_exactly (void)
{
  static const struct
  {
    const char *text;
    gint64 integer;
  } cases[] = {
    { "0", 0 },
    { "+7", 7 },
    { "007", 7 },
    { "-12.00", -12 },
    { "9223372036854775807", G_MAXINT64 },
    { "-9223372036854775808", G_MININT64 },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      WeirValue value = weir_value_string (cases[i].text);
      gint64 integer;

      g_assert_true (weir_value_get_integer (&value, &integer));
      g_assert_cmpint (integer, ==, cases[i].integer);
    }
}

static void
test_integers_are_never_rounded (void)
{
  const WeirValue values[] = {
    weir_value_string (""),
    weir_value_string ("-"),
    weir_value_string (" 8"),
    weir_value_string ("8 "),
    weir_value_string ("1.5"),
    weir_value_string ("9223372036854775808"),
    weir_value_string ("-9223372036854775809"),
    weir_value_string ("18446744073709551617"),
    weir_value_double (0.5),
    weir_value_double (0x1p63),
    weir_value_double (NAN),
    weir_value_boolean (TRUE),
    weir_value_null (),
  };
  gint64 integer;

  for (gsize i = 0; i < G_N_ELEMENTS (values); i++)
    g_assert_false (weir_value_get_integer (&values[i], &integer));
}

static void
test_doubles_are_read_as_the_c_library_reads_them (void)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (1);

  for (int i = 0; i < 20000; i++)
    {
      g_autofree char *text =
          g_strdup_printf ("%d.%0*d", g_rand_int_range (random, -99999999, 99999999), i % 9,
                           g_rand_int_range (random, 0, 999999));
      WeirValue value = weir_value_string (text);
      double real;

      g_assert_true (weir_value_get_double (&value, &real));
      g_assert_cmpfloat (real, ==, g_ascii_strtod (text, NULL));
    }
}

static void
test_doubles_are_written_as_the_c_library_writes_them (void)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (1);

  for (int i = 0; i < 40000; i++)
    {
      double kinds[] = { g_rand_double (random) * pow (10, i % 21 - 5),
                         g_rand_int_range (random, -99999, 99999) / 100.0 * (i % 19),
                         ldexp (1 + i % 3, i % 71 - 20),
                         nextafter (pow (10, i % 21 - 5), i % 5 - 2.0) };
      double real = kinds[i % 4];
      char text[64];

      for (int digits = 15; digits == 15 || g_ascii_strtod (text, NULL) != real; digits++)
        g_snprintf (text, sizeof text, "%.*g", digits, real);
      if (strpbrk (text, ".e") == NULL)
        g_strlcat (text, ".0", sizeof text);
      g_assert_cmpstr (text_of (weir_value_double (real)), ==, text);
    }
}

static void
test_only_numbers_are_doubles (void)
{
  static const char *const texts[] = { "", ".", "-", "1e", "1.2.3", "0x10", "1,5", " 1", "1e999" };
  double real;

  for (gsize i = 0; i < G_N_ELEMENTS (texts); i++)
    {
      WeirValue value = weir_value_string (texts[i]);

      g_assert_false (weir_value_get_double (&value, &real));
    }
}

static void
test_booleans_are_read_from_their_usual_words (void)
{
  WeirValue yes = weir_value_string ("Yes"), zero = weir_value_integer (0),
            two = weir_value_integer (2);
  gboolean boolean;

  g_assert_true (weir_value_get_boolean (&yes, &boolean) && boolean);
  g_assert_true (weir_value_get_boolean (&zero, &boolean) && !boolean);
  g_assert_false (weir_value_get_boolean (&two, &boolean));
}

static void
test_each_type_has_a_text (void)
{
  g_assert_cmpstr (text_of (weir_value_null ()), ==, "");
  g_assert_cmpstr (text_of (weir_value_boolean (TRUE)), ==, "true");
  g_assert_cmpstr (text_of (weir_value_integer (G_MININT64)), ==, "-9223372036854775808");
  g_assert_cmpstr (text_of (weir_value_double (4)), ==, "4.0");
  g_assert_cmpstr (text_of (weir_value_double (0.1)), ==, "0.1");
  g_assert_cmpstr (text_of (weir_value_double (0.1 + 0.2)), ==, "0.30000000000000004");
  g_assert_cmpstr (text_of (weir_value_double (-INFINITY)), ==, "-Infinity");
  g_assert_cmpstr (text_of (weir_value_bytes ("\0\xff", 2)), ==, "\\x00ff");
  g_assert_cmpstr (text_of (test_value ("[1.50, {'a': null}]")), ==, "[1.50,{\"a\":null}]");
}

static void
test_bytes_are_read_from_hex (void)
{
  WeirValue value = weir_value_text (WEIR_TYPE_BYTES, "\\x00Ff", 6);
  WeirSpan bytes = weir_value_get_bytes (&value, test_arena ());

  g_assert_cmpmem (bytes.data, bytes.length, "\0\xff", 2);
}

static gboolean
equal (WeirValue a, WeirValue b)
{
  return weir_value_equal (&a, &b);
}

static void
test_equality_is_of_type_and_spelling (void)
{
  g_assert_true (equal (weir_value_integer (7), weir_value_text (WEIR_TYPE_INTEGER, "7", 1)));
  g_assert_true (equal (weir_value_bytes ("a", 1), weir_value_text (WEIR_TYPE_BYTES, "\\x61", 4)));
  g_assert_true (equal (test_value ("{'a': [1]}"), test_value ("{ 'a':[ 1 ] }")));
  g_assert_false (equal (weir_value_integer (7), weir_value_string ("7")));
  g_assert_false (equal (test_value ("1.0"), test_value ("1.00")));
  g_assert_false (equal (weir_value_null (), (WeirValue){ 0 }));
}

static void
test_a_description_is_short_and_valid (void)
{
  g_autoptr (GString) text = g_string_new ("\n");
  g_autofree char *shown = NULL;
  WeirValue value;

  while (text->len < 1000)
    g_string_append (text, "é");
  value = weir_value_string (text->str);
  shown = weir_value_describe (&value);
  g_assert_true (g_utf8_validate (shown, -1, NULL));
  g_assert_true (g_str_has_prefix (shown, "\" é") && g_str_has_suffix (shown, "...\""));
  g_assert_cmpuint (strlen (shown), <, 80);
}

static void
test_type_names_read_back (void)
{
  WeirType read;

  for (WeirType type = WEIR_TYPE_ABSENT; type <= WEIR_TYPE_MAP; type++)
    {
      g_assert_true (weir_type_from_name (weir_span (weir_type_get_name (type)), &read));
      g_assert_cmpint (read, ==, type);
    }
  g_assert_false (weir_type_from_name (weir_span ("int"), &read));
}

static void
test_times_are_kept_in_utc (void)
{
  gint64 time;

  g_assert_true (weir_time_parse ("2024-02-29 12:00:00.25+02", &time));
  g_assert_cmpstr (weir_time_format (time, test_arena ()), ==, "2024-02-29T10:00:00.250000Z");
  g_assert_false (weir_time_parse ("2023-02-29 12:00:00", &time));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/value/integers-are-read-exactly", test_integers_are_read_exactly);
  g_test_add_func ("/value/doubles-are-written-as-the-c-library-writes-them",
                   test_doubles_are_written_as_the_c_library_writes_them);
  g_test_add_func ("/value/integers-are-never-rounded", test_integers_are_never_rounded);
  g_test_add_func ("/value/doubles-are-read-as-the-c-library-reads-them",
                   test_doubles_are_read_as_the_c_library_reads_them);
  g_test_add_func ("/value/only-numbers-are-doubles", test_only_numbers_are_doubles);
  g_test_add_func ("/value/booleans-are-read-from-their-usual-words",
                   test_booleans_are_read_from_their_usual_words);
  g_test_add_func ("/value/each-type-has-a-text", test_each_type_has_a_text);
  g_test_add_func ("/value/bytes-are-read-from-hex", test_bytes_are_read_from_hex);
  g_test_add_func ("/value/equality-is-of-type-and-spelling",
                   test_equality_is_of_type_and_spelling);
  g_test_add_func ("/value/a-description-is-short-and-valid",
                   test_a_description_is_short_and_valid);
  g_test_add_func ("/value/type-names-read-back", test_type_names_read_back);
  g_test_add_func ("/value/times-are-kept-in-utc", test_times_are_kept_in_utc);
  return g_test_run ();
}
