/* Takes the spill a key at a time: works out the net effect of the source's records, and holds it
 * against the target's rows and against what the last round saw. */
#include "text.h"
#include "verify-private.h"

typedef struct
{
  gint64 count;
  GString *row;
} Side;

typedef struct
{
  WeirVerifier *verifier;
  WeirScanTable *table; /* NULL before the first key. */
  GString *key, *merged;
  Side expected, found, was_expected, was_found;
  gboolean is_suspect;
  guint stillness;
} Join;

static WeirSpan
view (const GString *bytes)
{
  return (WeirSpan){ bytes->str, bytes->len };
}

static void
assign (GString *bytes, WeirSpan from)
{
  g_string_append_len (g_string_truncate (bytes, 0), from.data, (gssize) from.length);
}

static void
set_side (Side *side, gint64 count, WeirSpan row)
{
  side->count = count;
  assign (side->row, row);
}

static gboolean
is_same (const Side *a, const Side *b)
{
  return a->count == b->count && g_string_equal (a->row, b->row);
}

/* A document that is older than a column lacks its field, which is as good as null. */
static gboolean
values_agree (const WeirScanTable *table, WeirSpan expected, WeirSpan found)
{
  if (expected.data != NULL && found.data != NULL)
    return weir_span_equal (expected, found);
  return (table->flags & WEIR_SCAN_WHOLE_ROWS) == 0
         && (expected.data == NULL
             || weir_span_equal (expected, (WeirSpan){ "null", sizeof "null" }));
}

gboolean
weir_find_next_difference (const WeirScanTable *table, WeirCanonicalPair *pair)
{
  while (weir_canonical_pair_next (pair))
    {
      g_autofree char *name = NULL;

      if (values_agree (table, pair->left_value, pair->right_value))
        continue;
      name = g_strndup (pair->name.data, pair->name.length);
      if (!g_hash_table_contains (table->left_out, name))
        return TRUE;
    }
  return FALSE;
}

static gboolean
agree (const WeirScanTable *table, const Side *expected, const Side *found)
{
  if (expected->count != found->count)
    return (expected->count == 0 && (table->flags & WEIR_SCAN_MAY_HAVE_MORE) != 0)
           || (found->count == 0 && (table->flags & WEIR_SCAN_MAY_HAVE_FEWER) != 0);
  return g_string_equal (expected->row, found->row)
         || !weir_find_next_difference (
             table, &(WeirCanonicalPair){ view (expected->row), view (found->row) });
}

static void
merge (Join *join, WeirSpan row)
{
  WeirCanonicalPair pair = { view (join->expected.row), row };

  g_string_truncate (join->merged, 0);
  while (weir_canonical_pair_next (&pair))
    weir_canonical_append_field (join->merged,
                                 (WeirCanonicalField){ pair.name, pair.right_value.data != NULL
                                                                      ? pair.right_value
                                                                      : pair.left_value });
  assign (join->expected.row, view (join->merged));
}

static void
apply (Join *join, WeirScanAction action, WeirSpan row)
{
  Side *expected = &join->expected;

  if (action == WEIR_SCAN_DELETE)
    set_side (expected, MAX (expected->count - 1, 0), weir_span (""));
  else if (*join->key->str == WEIR_KEYLESS)
    expected->count++;
  else if (expected->count == 0 ? action != WEIR_SCAN_UPDATE : action == WEIR_SCAN_REPLACE)
    set_side (expected, 1, row);
  else if (expected->count > 0 && action != WEIR_SCAN_ADD)
    merge (join, row);
}

/* Of several rows under one key, the least stands for all, in whatever order they come. */
static void
add_found (Join *join, WeirSpan row)
{
  if (join->found.count++ == 0 || weir_span_compare (row, view (join->found.row)) < 0)
    assign (join->found.row, row);
}

/* The target was read between the last two readings of the source, so either clears it. */
static gboolean
end_key (Join *join, GError **error)
{
  WeirScanTable *table = join->table;
  gboolean is_first_round = join->verifier->round == 1;
  WeirSuspect suspect = { table,
                          view (join->key),
                          { join->expected.count, view (join->expected.row) },
                          { join->found.count, view (join->found.row) } };

  if (table == NULL || !table->is_active || !(is_first_round || join->is_suspect))
    return TRUE;
  if (is_first_round)
    {
      table->n_expected += join->expected.count;
      table->n_found += join->found.count;
    }
  if (agree (table, &join->expected, &join->found)
      || (join->is_suspect && agree (table, &join->was_expected, &join->found)))
    return TRUE;

  if (join->is_suspect && is_same (&join->expected, &join->was_expected)
      && is_same (&join->found, &join->was_found))
    suspect.stillness = join->stillness + 1;
  table->n_suspects++;
  table->least_stillness = MIN (table->least_stillness, suspect.stillness);
  return weir_spill_add_suspect (join->verifier->spill, &suspect, error);
}

static gboolean
take (int kind, gint64 number, const WeirSuspect *entry, gpointer data, GError **error)
{
  Join *join = data;

  if (entry == NULL)
    return end_key (join, error);
  if (entry->table != join->table || !weir_span_equal (entry->key, view (join->key)))
    {
      if (!end_key (join, error) || !weir_verifier_advance (join->verifier, 1, error))
        return FALSE;
      join->table = entry->table;
      join->is_suspect = FALSE;
      assign (join->key, entry->key);
      set_side (&join->expected, 0, weir_span (""));
      set_side (&join->found, 0, weir_span (""));
    }

  if (kind == WEIR_SPILT_SUSPECT)
    {
      join->is_suspect = TRUE;
      join->stillness = entry->stillness;
      set_side (&join->was_expected, entry->expected.count, entry->expected.row);
      set_side (&join->was_found, entry->found.count, entry->found.row);
    }
  else if (kind == WEIR_SPILT_FOUND)
    add_found (join, entry->expected.row);
  else if (number >= entry->table->truncated_at)
    apply (join, (WeirScanAction) kind, entry->expected.row);
  return TRUE;
}

gboolean
weir_verifier_join (WeirVerifier *verifier, GError **error)
{
  Join join = { verifier };
  GString **buffers[] = { &join.key,       &join.merged,           &join.expected.row,
                          &join.found.row, &join.was_expected.row, &join.was_found.row };
  gboolean succeeded;

  for (gsize i = 0; i < G_N_ELEMENTS (buffers); i++)
    *buffers[i] = g_string_new (NULL);
  for (guint i = 0; i < verifier->tables->len; i++)
    {
      WeirScanTable *table = verifier->tables->pdata[i];

      table->n_suspects = 0;
      table->least_stillness = G_MAXUINT;
    }

  weir_verifier_announce (verifier, "comparing");
  succeeded = weir_spill_drain (verifier->spill, verifier->tables, take, &join, error);

  for (guint i = 0; i < verifier->tables->len; i++)
    {
      WeirScanTable *table = verifier->tables->pdata[i];

      table->is_active = table->n_suspects > 0;
      table->truncated_at = 0;
    }
  for (gsize i = 0; i < G_N_ELEMENTS (buffers); i++)
    g_string_free (*buffers[i], TRUE);
  return succeeded;
}
