#include "fuzz.h"
#include "origin/events.h"

static void
assert_within (WeirSpan part, WeirSpan whole)
{
  g_assert_true (
      part.length == 0
      || (part.data >= whole.data && part.data + part.length <= whole.data + whole.length));
}

static void
check_event (const WeirMongodbEvent *event, WeirSpan bytes)
{
  g_assert_cmpuint (event->time, >, 0);
  assert_within (event->key, bytes);
  assert_within (event->document, bytes);
  assert_within (event->old, bytes);
  assert_within (event->change, bytes);
  assert_within (weir_mongodb_get_id (event->key), event->key);
  if (event->kind != WEIR_MONGODB_OTHER)
    g_assert_cmpuint (strlen (event->name.database) + strlen (event->name.collection), <,
                      bytes.length);
  if (event->kind == WEIR_MONGODB_RENAME)
    g_assert_cmpuint (strlen (event->new_name.collection), >, 0);
  if (event->bookmark != NULL)
    weir_mongodb_decode_token (event->bookmark);
}

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  WeirSpan bytes = { (const char *) data, size };
  g_autoptr (GArray) events = g_array_new (FALSE, FALSE, sizeof (WeirMongodbEvent));
  g_autoptr (WeirArena) arena = weir_arena_new ();
  WeirMongodbEvent event;
  WeirMongodbEntry entry;

  if (weir_mongodb_decode_change (bytes, &event, NULL))
    check_event (&event, bytes);
  if (!weir_mongodb_decode_entry (bytes, &entry, NULL)
      || !weir_mongodb_decode_operations (bytes, &entry, arena, events, NULL))
    return 0;

  /* Or the walk back through a transaction might not end. */
  g_assert_cmpuint (entry.previous, <, entry.time);
  g_assert_cmpuint (events->len, >, 0);
  for (guint i = 0; i < events->len; i++)
    check_event (&g_array_index (events, WeirMongodbEvent, i), bytes);
  return 0;
}
