#include "spool.h"

typedef struct
{
  guint64 at;
  guint8 kind;
  GBytes *bytes;
} Entry;

static void
entry_clear (gpointer entry)
{
  g_bytes_unref (((Entry *) entry)->bytes);
}

/* Mostly small, and now and then larger than what a spool keeps in memory. */
static void
append (WeirSpool *spool, GArray *entries, GRand *chance)
{
  gsize length =
      (gsize) g_rand_int_range (chance, 0, g_rand_int_range (chance, 0, 500) ? 900 : 3 << 20);
  guint8 *data = g_malloc (length + 1), kind = (guint8) g_rand_int (chance);
  Entry entry = { weir_spool_get_end (spool), kind, g_bytes_new_take (data, length) };

  for (gsize i = 0; i < length; i++)
    data[i] = (guint8) (kind + i % 251);
  g_assert_true (weir_spool_append (spool, kind, (WeirSpan){ (char *) data, length }, NULL));
  g_array_append_val (entries, entry);
}

static void
assert_reads (WeirSpool *spool, const GArray *entries, guint first, guint count)
{
  guint64 at = g_array_index (entries, Entry, first).at;

  for (guint i = first; i < MIN (first + count, entries->len); i++)
    {
      const Entry *entry = &g_array_index (entries, Entry, i);
      WeirSpan bytes;
      guint8 kind;

      g_assert_cmpuint (at, ==, entry->at);
      g_assert_true (weir_spool_read (spool, &at, &kind, &bytes, NULL));
      g_assert_cmpuint (kind, ==, entry->kind);
      g_assert_cmpmem (bytes.data, bytes.length, g_bytes_get_data (entry->bytes, NULL),
                       g_bytes_get_size (entry->bytes));
    }
}

/* Each round reads again where the last did, so what was read ahead before a cut would show. */
static void
test_entries_read_as_written_in_any_order (void)
{
  g_autoptr (GRand) chance = g_rand_new_with_seed (1);
  g_autoptr (WeirSpool) spool = weir_spool_new ();
  g_autoptr (GArray) entries = g_array_new (FALSE, FALSE, sizeof (Entry));
  guint kept = 0;

  g_array_set_clear_func (entries, entry_clear);
  for (guint round = 0; round < 40; round++)
    {
      for (guint i = 0; i < 600; i++)
        append (spool, entries, chance);
      if (g_rand_boolean (chance))
        g_assert_true (weir_spool_park (spool, NULL));
      assert_reads (spool, entries, kept, 600);
      for (guint i = 1; i <= 20; i++)
        assert_reads (spool, entries, entries->len - i, 1);

      kept = round % 10 == 9 ? 0 : (guint) g_rand_int_range (chance, 0, (gint32) entries->len);
      assert_reads (spool, entries, kept - MIN (kept, 50), 55);
      weir_spool_cut (spool, g_array_index (entries, Entry, kept).at);
      g_array_set_size (entries, kept);
    }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/spool/entries-read-as-written-in-any-order",
                   test_entries_read_as_written_in_any_order);
  return g_test_run ();
}
