#include "error-store.h"
#include "batch-private.h"
#include "support.h"

#include <stdio.h>

static void
remove_folder (gpointer path)
{
  g_autoptr (GDir) folder = g_dir_open (path, 0, NULL);

  for (const char *name; (name = g_dir_read_name (folder)) != NULL;)
    {
      g_autofree char *file = g_build_filename (path, name, NULL);

      g_assert_no_errno (remove (file));
    }
  g_assert_no_errno (remove (path));
  g_free (path);
}

/* It lasts until the test ends. GTest's own isolated folders leak, which a sanitizer reports. */
static const char *
make_folder (void)
{
  char *path = g_dir_make_tmp ("weir-XXXXXX", NULL);

  g_test_queue_destroy (remove_folder, path);
  return path;
}

static WeirState *
open_state (const char *folder)
{
  g_autoptr (GError) error = NULL;
  WeirState *state = weir_state_open (folder, &error);

  g_assert_no_error (error);
  return state;
}

/* Stores a record for each digit, which is its id and, in @partition, its position. */
static gboolean
add_up_to (WeirState *state, const char *stage, const char *partition, const char *digits,
           gint64 limit, GError **error)
{
  g_autoptr (GPtrArray) entries =
      g_ptr_array_new_with_free_func ((GDestroyNotify) weir_error_entry_free);
  g_autoptr (WeirBatch) batch = weir_batch_new (test_arena (), 0);
  g_autoptr (GError) cause = NULL;

  weir_fail_record (&cause, "refused", "cannot reach postgres://me:secret@db");
  for (; *digits != '\0'; digits++)
    {
      WeirRecord *record =
          test_record (weir_arena_printf (test_arena (), "{'row':{'id':%c}}", *digits));

      weir_batch_begin (batch, partition, (WeirSpan){ digits, partition != NULL });
      weir_batch_add (batch, record);
      g_ptr_array_add (entries,
                       weir_error_entry_new (record, stage, cause,
                                             &(WeirErrorPlace){ (const char *const[]){ NULL } }));
    }
  return weir_error_store_add (state, entries, limit, error);
}

static void
add (WeirState *state, const char *stage, const char *digits)
{
  g_assert_true (add_up_to (state, stage, "log", digits, 100, NULL));
}

static gboolean
append_id (const WeirStoredError *stored, gpointer ids)
{
  const WeirRecord *record = weir_stored_error_decode (stored, NULL, test_arena (), NULL);

  g_assert_cmpstr (weir_record_get_error (record)->code, ==, "refused");
  g_assert_cmpstr (weir_record_get_error (record)->message, ==,
                   "cannot reach postgres://me:***@db");
  g_string_append (ids, test_json (*weir_map_lookup (record->row, "id")));
  return TRUE;
}

static void
assert_ids (WeirState *state, const char *all, const char *settled)
{
  g_autoptr (GString) ids = g_string_new (NULL);

  g_assert_true (weir_error_store_list (state, append_id, ids, NULL));
  g_assert_cmpstr (ids->str, ==, all);
  g_assert_true (
      weir_error_store_list_settled (state, 0, append_id, g_string_truncate (ids, 0), NULL));
  g_assert_cmpstr (ids->str, ==, settled);
}

static void
settle (WeirState *state, const char *marks)
{
  g_autoptr (WeirCheckpoint) checkpoint = test_checkpoint (marks);

  g_assert_true (weir_error_store_settle (state, checkpoint, NULL));
}

static void
roll_back (WeirState *state, const char *target_marks, const char *other_marks)
{
  g_autoptr (GHashTable) stored = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (WeirCheckpoint) target = test_checkpoint (target_marks);
  g_autoptr (WeirCheckpoint) others = test_checkpoint (other_marks);

  g_hash_table_insert (stored, (gpointer) "target", target);
  g_assert_true (weir_error_store_roll_back (state, stored, others, NULL));
}

static void
test_records_settle_up_to_the_mark_of_their_partition (void)
{
  g_autoptr (WeirState) state = open_state (make_folder ());

  add (state, "target", "135");
  settle (state, "other=9");
  assert_ids (state, "135", "");
  settle (state, "log=3");
  assert_ids (state, "135", "13");
  add (state, "filter", "4");
  settle (state, "log=9");
  assert_ids (state, "1354", "1354");
}

static void
test_roll_back_follows_the_marks_of_each_stage (void)
{
  g_autoptr (WeirState) state = open_state (make_folder ());

  add (state, "target", "246");
  add (state, "filter", "135");
  roll_back (state, "log=4", "log=1");
  assert_ids (state, "241", "");
}

static void
test_roll_back_spares_settled_records (void)
{
  g_autoptr (WeirState) state = open_state (make_folder ());

  add (state, "target", "12");
  settle (state, "log=1");
  roll_back (state, "", "");
  assert_ids (state, "1", "1");
}

static void
test_a_record_with_no_position_is_settled_at_once (void)
{
  g_autoptr (WeirState) state = open_state (make_folder ());

  for (guint i = 0; i < 2; i++)
    g_assert_true (add_up_to (state, "target", NULL, "1", 100, NULL));
  assert_ids (state, "11", "11");
}

static void
test_a_twin_is_not_stored_but_counts_for_this_run (void)
{
  const char *folder = make_folder ();
  g_autoptr (WeirState) state = open_state (folder);

  add (state, "target", "112");
  settle (state, "log=9");
  weir_state_close (state);
  state = open_state (folder);
  g_assert_cmpint (weir_error_store_count (state, NULL, TRUE, NULL), ==, 0);

  add (state, "target", "11");
  add (state, "filter", "1");
  assert_ids (state, "1121", "112");
  g_assert_cmpint (weir_error_store_count (state, "target", TRUE, NULL), ==, 2);
  g_assert_cmpint (weir_error_store_count (state, "target", FALSE, NULL), ==, 3);
}

static void
test_the_limit_keeps_what_fits (void)
{
  g_autoptr (WeirState) state = open_state (make_folder ());
  g_autoptr (GError) error = NULL;

  g_assert_true (add_up_to (state, "target", "log", "12", 3, NULL));
  g_assert_false (add_up_to (state, "target", "log", "34", 3, &error));
  g_assert_error (error, WEIR_ERROR, WEIR_ERROR_FATAL);
  assert_ids (state, "123", "");
  roll_back (state, "log=1", "");
  g_assert_true (add_up_to (state, "target", "log", "56", 3, NULL));
}

static void
test_a_reset_keeps_every_record (void)
{
  g_autoptr (WeirState) state = open_state (make_folder ());

  add (state, "target", "12");
  g_assert_true (weir_state_reset (state, NULL));
  roll_back (state, "", "");
  assert_ids (state, "12", "12");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/error-store/records-settle-up-to-the-mark-of-their-partition",
                   test_records_settle_up_to_the_mark_of_their_partition);
  g_test_add_func ("/error-store/roll-back-follows-the-marks-of-each-stage",
                   test_roll_back_follows_the_marks_of_each_stage);
  g_test_add_func ("/error-store/roll-back-spares-settled-records",
                   test_roll_back_spares_settled_records);
  g_test_add_func ("/error-store/a-record-with-no-position-is-settled-at-once",
                   test_a_record_with_no_position_is_settled_at_once);
  g_test_add_func ("/error-store/a-twin-is-not-stored-but-counts-for-this-run",
                   test_a_twin_is_not_stored_but_counts_for_this_run);
  g_test_add_func ("/error-store/the-limit-keeps-what-fits", test_the_limit_keeps_what_fits);
  g_test_add_func ("/error-store/a-reset-keeps-every-record", test_a_reset_keeps_every_record);
  return g_test_run ();
}
