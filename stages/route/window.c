/* A ring, and hash chains through it from the newest entry to the oldest. Entries are numbered from
 * 1 as they come, so a chain ends at a number that has left the ring and nothing is ever unlinked.
 */
#include "window.h"

typedef struct
{
  WeirWindowEntry entry;
  guint64 older;
} Slot;

struct WeirWindow
{
  gsize capacity;
  guint64 n_added;
  Slot *ring;
  guint64 *chains;
};

WeirWindow *
weir_window_new (gsize capacity)
{
  WeirWindow *window = g_new (WeirWindow, 1);

  *window = (WeirWindow){ capacity, 0, g_try_new (Slot, capacity), g_try_new0 (guint64, capacity) };
  if (window->ring == NULL || window->chains == NULL)
    g_clear_pointer (&window, weir_window_free);
  return window;
}

void
weir_window_free (WeirWindow *window)
{
  g_free (window->ring);
  g_free (window->chains);
  g_free (window);
}

void
weir_window_add (WeirWindow *window, WeirWindowEntry entry)
{
  guint64 *chain = &window->chains[entry.identity.words[0] % window->capacity];

  window->n_added++;
  window->ring[window->n_added % window->capacity] = (Slot){ entry, *chain };
  *chain = window->n_added;
}

const WeirWindowEntry *
weir_window_find (const WeirWindow *window, WeirDigest identity)
{
  guint64 number = window->chains[identity.words[0] % window->capacity];

  while (number > 0 && window->n_added - number < window->capacity)
    {
      const Slot *slot = &window->ring[number % window->capacity];

      if (weir_digest_equal (slot->entry.identity, identity))
        return &slot->entry;
      number = slot->older;
    }
  return NULL;
}
