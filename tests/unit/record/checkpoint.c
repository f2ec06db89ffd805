#include "checkpoint-private.h"
#include "support.h"

static const char *
spell (const WeirCheckpoint *checkpoint)
{
  const char *text = "";

  for (guint i = 0; i < weir_checkpoint_get_count (checkpoint); i++)
    {
      const WeirMark *mark = weir_checkpoint_get (checkpoint, i);

      text = weir_arena_printf (test_arena (), "%s%s%s=%.*s", text, i > 0 ? " " : "",
                                mark->partition, (int) mark->position.length, mark->position.data);
    }
  return text;
}

static void
test_a_mark_is_copied_over_the_last (void)
{
  g_autoptr (WeirCheckpoint) checkpoint = test_checkpoint ("a=5 b=1");
  char text[] = "2";

  weir_checkpoint_set (
      checkpoint, &(WeirMark){ .partition = "a", .position = weir_span (text), .state = text });
  text[0] = '9';
  g_assert_cmpstr (spell (checkpoint), ==, "a=2 b=1");
  g_assert_cmpstr (weir_checkpoint_lookup (checkpoint, "a")->state, ==, "2");
  g_assert_null (weir_checkpoint_lookup (checkpoint, "c"));
}

static void
test_advance_never_goes_back (void)
{
  g_autoptr (WeirCheckpoint) checkpoint = test_checkpoint ("a=5 b=5 c=5");
  g_autoptr (WeirCheckpoint) marks = test_checkpoint ("a=4 b=5 c=50 d=1");
  g_autoptr (WeirCheckpoint) moved = weir_checkpoint_new ();

  weir_checkpoint_advance (checkpoint, marks, moved);
  g_assert_cmpstr (spell (checkpoint), ==, "a=5 b=5 c=50 d=1");
  g_assert_cmpstr (spell (moved), ==, "c=50 d=1");
}

static void
test_intersect_keeps_what_both_have_reached (void)
{
  g_autoptr (WeirCheckpoint) left = test_checkpoint ("a=1 b=9 c=5");
  g_autoptr (WeirCheckpoint) right = test_checkpoint ("a=2 b=3 d=5");
  g_autoptr (WeirCheckpoint) both = weir_checkpoint_intersect (left, right);

  g_assert_cmpstr (spell (both), ==, "a=1 b=3");
}

static void
test_positions_are_written_in_hex (void)
{
  WeirSpan position;

  g_assert_true (weir_position_parse (weir_span ("00FF7a"), test_arena (), &position));
  g_assert_cmpstr (weir_position_format (position, test_arena ()), ==, "00ff7a");
  g_assert_false (weir_position_parse (weir_span ("abc"), test_arena (), &position));
  g_assert_false (weir_position_parse (weir_span ("0g"), test_arena (), &position));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/checkpoint/a-mark-is-copied-over-the-last",
                   test_a_mark_is_copied_over_the_last);
  g_test_add_func ("/checkpoint/advance-never-goes-back", test_advance_never_goes_back);
  g_test_add_func ("/checkpoint/intersect-keeps-what-both-have-reached",
                   test_intersect_keeps_what_both_have_reached);
  g_test_add_func ("/checkpoint/positions-are-written-in-hex", test_positions_are_written_in_hex);
  return g_test_run ();
}
