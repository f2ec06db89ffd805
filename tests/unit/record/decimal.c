#include "support.h"

static const char *
rescale (const char *text, gint64 scale, WeirRounding rounding)
{
  WeirValue result;

  return weir_decimal_rescale (weir_value_string (text), scale, rounding, test_arena (), &result,
                               NULL)
             ? test_json (result)
             : "error";
}

static void
test_each_mode_rounds_its_way (void)
{
  /* In the order of WeirRounding. */
  static const char *const cases[][9] = {
    { "2.5", "error", "3", "2", "3", "2", "3", "2", "2" },
    { "-1.5", "error", "-2", "-1", "-1", "-2", "-2", "-1", "-2" },
    { "-0.4", "error", "-1", "0", "0", "-1", "0", "0", "0" },
    { "7.00", "7", "7", "7", "7", "7", "7", "7", "7" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    for (WeirRounding rounding = 0; rounding <= WEIR_ROUND_HALF_EVEN; rounding++)
      g_assert_cmpstr (rescale (cases[i][0], 0, rounding), ==, cases[i][rounding + 1]);
}

static void
test_a_scale_may_be_wider_or_negative (void)
{
  g_assert_cmpstr (rescale ("1e-2", 4, WEIR_ROUND_EXACT), ==, "0.0100");
  g_assert_cmpstr (rescale ("1250", -2, WEIR_ROUND_HALF_EVEN), ==, "1200");
  g_assert_cmpstr (rescale ("1", G_MAXINT64, WEIR_ROUND_EXACT), ==, "error");
  g_assert_cmpstr (rescale ("12abc", 0, WEIR_ROUND_DOWN), ==, "error");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/decimal/each-mode-rounds-its-way", test_each_mode_rounds_its_way);
  g_test_add_func ("/decimal/a-scale-may-be-wider-or-negative",
                   test_a_scale_may_be_wider_or_negative);
  return g_test_run ();
}
