#include "origin/events.h"
#include "origin/point.h"

#include <zlib.h>

#define A "3e11fa47-71ca-11e1-9e33-c80aa9429562"

static WeirMysqlPosition
get_position (const char *text)
{
  g_auto (WeirMysqlPoint) point = { 0 };

  g_assert_true (weir_mysql_point_parse (text, FALSE, &point));
  return weir_mysql_point_get_position (&point);
}

static void
test_files_sort_by_number (void)
{
  const char *const points[] = { "log.000009:4", "log.000009:4294967295", "log.000009:4294967296",
                                 "log.999999:4", "log.1000000:4" };

  for (gsize i = 1; i < G_N_ELEMENTS (points); i++)
    g_assert_true (weir_mysql_is_before (get_position (points[i - 1]), get_position (points[i])));
}

static void
test_offset_passes_four_gigabytes (void)
{
  WeirMysqlPlace place = { .offset = 4 };

  for (guint64 end = 1000; end < G_GUINT64_CONSTANT (10) << 30; end += 1 << 30)
    {
      weir_mysql_place_advance (&place, (guint32) end);
      g_assert_cmpuint (place.offset, ==, end);
    }
}

static void
test_points_read_back (void)
{
  const char *const points[] = { "my log.000002:120", "log.000002:120 ()",
                                 "log.000002:120 (" A ":1-5:7," A ":tag:2)", A ":3" };

  for (gsize i = 0; i < G_N_ELEMENTS (points); i++)
    {
      g_auto (WeirMysqlPoint) point = { 0 };
      g_autofree char *text = NULL;

      g_assert_true (weir_mysql_point_parse (points[i], FALSE, &point));
      text = weir_mysql_point_format (&point);
      g_assert_cmpstr (text, ==, points[i]);
    }
}

static void
test_nonsense_is_refused (void)
{
  const char *const texts[] = { "log.000002", "log.000002:3", A,     A ":0",        A ":5-2",
                                A ":tag",     A ":1,",        "0-1", "0-1-2,0-2-1", "0-1-2'" };

  for (gsize i = 0; i < 2 * G_N_ELEMENTS (texts); i++)
    {
      g_auto (WeirMysqlPoint) point = { 0 };

      g_assert_false (weir_mysql_point_parse (texts[i / 2], i % 2, &point));
    }
}

static void
test_set_agrees_with_a_model (void)
{
  g_autoptr (WeirMysqlGtids) set = weir_mysql_gtids_parse ("", FALSE);
  g_autoptr (GRand) chance = g_rand_new_with_seed (1);
  gboolean model[3][40] = { { FALSE } };
  guint64 count = 0;

  for (guint step = 0; step < 400; step++)
    {
      guint32 source = g_rand_int (chance) % 3, number = g_rand_int (chance) % 40;
      g_autofree char *text = weir_mysql_gtids_format (set);
      g_autoptr (WeirMysqlGtids) before = weir_mysql_gtids_parse (text, FALSE);
      gboolean is_new = weir_mysql_gtids_add (
          set, &(WeirMysqlGtid){ weir_mysql_sequence_of_domain (source), 0, number + 1 });

      g_assert_cmpint (is_new, ==, !model[source][number]);
      model[source][number] = TRUE;
      count += is_new;
      g_assert_cmpuint (weir_mysql_gtids_count (set), ==, count);
      g_assert_true (weir_mysql_gtids_contain (set, before));
      g_assert_cmpint (weir_mysql_gtids_contain (before, set), ==, !is_new);
    }
}

static void
test_domain_keeps_its_last_id (void)
{
  g_autoptr (WeirMysqlGtids) set = weir_mysql_gtids_parse ("7-2-3,\n0-1-10", TRUE);
  g_autofree char *text = NULL;

  g_assert_true (
      weir_mysql_gtids_add (set, &(WeirMysqlGtid){ weir_mysql_sequence_of_domain (0), 5, 14 }));
  g_assert_false (
      weir_mysql_gtids_add (set, &(WeirMysqlGtid){ weir_mysql_sequence_of_domain (0), 1, 12 }));
  text = weir_mysql_gtids_format (set);
  g_assert_cmpstr (text, ==, "0-5-14,7-2-3");
}

static void
test_damaged_event_is_refused (void)
{
  guint8 bytes[31] = { [4] = WEIR_MYSQL_XID_EVENT, [9] = sizeof bytes, [13] = 200 };
  guint32 sum = GUINT32_TO_LE ((guint32) crc32 (0, bytes, sizeof bytes - 4));
  WeirSpan span = { (const char *) bytes, sizeof bytes };
  gboolean has_checksum = TRUE;
  WeirMysqlEvent event;

  memcpy (bytes + sizeof bytes - 4, &sum, sizeof sum);
  g_assert_true (weir_mysql_event_parse (span, &has_checksum, &event, NULL));
  g_assert_cmpuint (event.body.length, ==, 8);
  for (gsize i = 0; i < sizeof bytes; i++)
    {
      bytes[i] ^= 4;
      g_assert_false (weir_mysql_event_parse (span, &has_checksum, &event, NULL));
      bytes[i] ^= 4;
    }
}

static void
test_new_kind_of_event_is_not_idle (void)
{
  g_assert_false (weir_mysql_event_is_idle (&(WeirMysqlEvent){ .type = 99 }));
  g_assert_true (weir_mysql_event_is_idle (&(WeirMysqlEvent){ .type = 99, .is_ignorable = TRUE }));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/point/files-sort-by-number", test_files_sort_by_number);
  g_test_add_func ("/point/offset-passes-four-gigabytes", test_offset_passes_four_gigabytes);
  g_test_add_func ("/point/points-read-back", test_points_read_back);
  g_test_add_func ("/point/nonsense-is-refused", test_nonsense_is_refused);
  g_test_add_func ("/gtids/set-agrees-with-a-model", test_set_agrees_with_a_model);
  g_test_add_func ("/gtids/domain-keeps-its-last-id", test_domain_keeps_its_last_id);
  g_test_add_func ("/events/damaged-event-is-refused", test_damaged_event_is_refused);
  g_test_add_func ("/events/new-kind-of-event-is-not-idle", test_new_kind_of_event_is_not_idle);
  return g_test_run ();
}
