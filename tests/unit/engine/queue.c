#include "queue.h"
#include "support.h"

#include <pthread.h>

#define N_PARCELS 2000

static gboolean
push (WeirQueue *queue, guint64 sequence, gsize bytes, gint64 timeout)
{
  g_autoptr (WeirParcel) parcel = g_new (WeirParcel, 1);

  *parcel = (WeirParcel){ weir_batch_new (test_arena (), 0), bytes, sequence };
  return weir_queue_push (queue, &parcel, timeout);
}

static void
test_holds_no_more_bytes_than_its_capacity (void)
{
  WeirQueue *queue = weir_queue_new (100);

  g_assert_true (push (queue, 1, 60, 0));
  g_assert_false (push (queue, 2, 41, 1000));
  g_assert_true (push (queue, 2, 40, 0));
  weir_parcel_free (weir_queue_pop (queue));
  g_assert_true (push (queue, 3, 60, 0));
  g_assert_false (push (queue, 4, 1, 0));
  weir_queue_free (queue);
}

static void
test_has_room_for_one_parcel_of_any_size (void)
{
  WeirQueue *queue = weir_queue_new (100);

  g_assert_true (push (queue, 1, 1000, 0));
  g_assert_false (push (queue, 2, 1, 0));
  weir_queue_free (queue);
}

static void
test_nobody_waits_once_it_is_closed (void)
{
  WeirQueue *queue = weir_queue_new (1);

  g_assert_true (push (queue, 1, 1, 0));
  weir_queue_close (queue);
  g_assert_false (push (queue, 2, 1, G_TIME_SPAN_DAY));
  g_assert_false (weir_queue_is_drained (queue));
  weir_parcel_free (weir_queue_pop (queue));
  g_assert_null (weir_queue_peek (queue, G_TIME_SPAN_DAY));
  g_assert_true (weir_queue_is_drained (queue));
  weir_queue_free (queue);
}

static gpointer
produce (gpointer queue)
{
  for (guint64 i = 0; i < N_PARCELS; i++)
    g_assert_true (push (queue, i, i % 70, G_TIME_SPAN_DAY));
  weir_queue_close (queue);
  return NULL;
}

static void
test_parcels_cross_threads_in_order (void)
{
  WeirQueue *queue = weir_queue_new (100);
  guint64 count = 0;
  pthread_t producer;

  g_assert_cmpint (pthread_create (&producer, NULL, produce, queue), ==, 0);
  for (; weir_queue_peek (queue, G_TIME_SPAN_DAY) != NULL; count++)
    {
      g_autoptr (WeirParcel) parcel = weir_queue_pop (queue);

      g_assert_cmpuint (parcel->sequence, ==, count);
    }
  pthread_join (producer, NULL);
  g_assert_cmpuint (count, ==, N_PARCELS);
  weir_queue_free (queue);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/queue/holds-no-more-bytes-than-its-capacity",
                   test_holds_no_more_bytes_than_its_capacity);
  g_test_add_func ("/queue/has-room-for-one-parcel-of-any-size",
                   test_has_room_for_one_parcel_of_any_size);
  g_test_add_func ("/queue/nobody-waits-once-it-is-closed", test_nobody_waits_once_it_is_closed);
  g_test_add_func ("/queue/parcels-cross-threads-in-order", test_parcels_cross_threads_in_order);
  return g_test_run ();
}
