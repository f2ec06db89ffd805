#include "batch-private.h"
#include "support.h"

static WeirRecord *
add (WeirBatch *batch)
{
  WeirRecord *record =
      weir_record_new (batch->arena, NULL, WEIR_OPERATION_INSERT, weir_map_empty ());

  weir_batch_add (batch, record);
  return record;
}

static void
test_merge_restores_source_order (void)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (1);

  for (guint count = 0; count < 100; count++)
    {
      g_autoptr (WeirBatch) source = weir_batch_new (test_arena (), 0);
      g_autoptr (WeirBatch) left = weir_batch_new (test_arena (), 0);
      g_autoptr (WeirBatch) right = weir_batch_new (test_arena (), 0);

      for (guint i = 0; i < count; i++)
        weir_batch_append (g_rand_boolean (random) ? left : right, add (source));
      weir_batch_merge (left, right);
      g_assert_cmpmem (left->records, left->count * sizeof (gpointer), source->records,
                       count * sizeof (gpointer));
    }
}

static void
test_merge_puts_its_own_first_on_a_tie (void)
{
  g_autoptr (WeirBatch) left = weir_batch_new (test_arena (), 0);
  g_autoptr (WeirBatch) right = weir_batch_new (test_arena (), 0);
  const WeirRecord *own = add (left), *copy = weir_record_copy (test_arena (), own);

  weir_batch_append (right, copy);
  weir_batch_merge (left, right);
  g_assert_true (left->records[0] == own && left->records[1] == copy);
}

static void
test_split_leaves_whole_transactions (void)
{
  g_autoptr (WeirBatch) batch = weir_batch_new (test_arena (), 0);
  g_autoptr (WeirBatch) tail = NULL;

  weir_batch_begin (batch, "log", weir_span ("1"));
  add (batch);
  weir_batch_end (batch);
  weir_batch_set_mark (batch, &(WeirMark){ .partition = "log", .position = weir_span ("1") });
  weir_batch_begin (batch, "log", weir_span ("2"));
  add (batch);
  add (batch);
  tail = weir_batch_split (batch);

  g_assert_cmpuint (batch->count, ==, 1);
  g_assert_true (batch->open == NULL && batch->marks != NULL);
  g_assert_cmpuint (tail->count, ==, 2);
  g_assert_true (tail->open == tail->records[0]->transaction && tail->marks == NULL);
}

static void
test_an_open_transaction_gets_twice_the_room (void)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autoptr (WeirBatch) batch = weir_batch_new (arena, 1000);

  g_assert_false (weir_batch_is_full (batch));
  weir_arena_alloc (arena, 1000);
  g_assert_true (weir_batch_is_full (batch));
  weir_batch_begin (batch, "log", weir_span ("1"));
  g_assert_false (weir_batch_is_full (batch));
  weir_arena_alloc (arena, 1000);
  g_assert_true (weir_batch_is_full (batch));
}

static void
test_the_end_of_a_copy_fills_the_batch (void)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autoptr (WeirBatch) batch = weir_batch_new (arena, 1000);

  weir_batch_set_mark (batch, &(WeirMark){ .partition = "log" });
  g_assert_false (weir_batch_is_full (batch));
  weir_batch_set_mark (batch, &(WeirMark){ .partition = "copy", .covers = weir_span ("5") });
  g_assert_true (weir_batch_is_full (batch));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/batch/merge-restores-source-order", test_merge_restores_source_order);
  g_test_add_func ("/batch/merge-puts-its-own-first-on-a-tie",
                   test_merge_puts_its_own_first_on_a_tie);
  g_test_add_func ("/batch/split-leaves-whole-transactions", test_split_leaves_whole_transactions);
  g_test_add_func ("/batch/an-open-transaction-gets-twice-the-room",
                   test_an_open_transaction_gets_twice_the_room);
  g_test_add_func ("/batch/the-end-of-a-copy-fills-the-batch",
                   test_the_end_of_a_copy_fills_the_batch);
  return g_test_run ();
}
