/* From the last round's suspects to what the user is told. */
#include "object.h"
#include "text.h"
#include "verify-private.h"

/* Of a longer value, only this much is shown, from a little before where it differs. */
#define MAX_SHOWN 200
#define LEAD 40

typedef struct
{
  WeirVerifier *verifier;
  guint stillness;
  guint *places; /* In the findings, by the number of a table. */
  const WeirScanTable *last;
  GArray *listed; /* Of that table. */
} Tally;

static gsize
find_character (WeirSpan text, gsize at)
{
  while (at > 0 && at < text.length && (text.data[at] & 0xC0) == 0x80)
    at--;
  return MIN (at, text.length);
}

static WeirValue
show (WeirSpan value, gsize differs_at, WeirArena *arena)
{
  WeirSpan json = value.data != NULL ? weir_canonical_get_json (value) : value;
  gsize start, end;

  if (value.data == NULL)
    return (WeirValue){ 0 };
  if (json.length <= MAX_SHOWN)
    return weir_value_text (WEIR_TYPE_JSON, weir_arena_copy (arena, json.data, json.length),
                            json.length);
  start = find_character (json, differs_at - MIN (differs_at, LEAD));
  end = find_character (json, start + MAX_SHOWN);
  return weir_value_string (weir_arena_printf (arena, "%s%.*s%s", start > 0 ? "..." : "",
                                               (int) (end - start), json.data + start,
                                               end < json.length ? "..." : ""));
}

static WeirValue
show_key (WeirSpan key, WeirArena *arena)
{
  g_autoptr (GArray) members = g_array_new (FALSE, FALSE, sizeof (WeirMember));
  WeirCanonicalPair pair = { { key.data + 1, key.length - 1 } };

  while (weir_canonical_pair_next (&pair))
    {
      WeirMember member = { weir_arena_copy (arena, pair.name.data, pair.name.length),
                            show (pair.left_value, 0, arena) };

      g_array_append_val (members, member);
    }
  return weir_object_from_array (arena, members);
}

static WeirColumnDifference
show_column (const WeirCanonicalPair *pair, WeirArena *arena)
{
  WeirSpan expected = pair->left_value, found = pair->right_value;
  WeirColumnDifference column = { weir_arena_copy (arena, pair->name.data, pair->name.length) };
  gsize same = 0;

  while (same < MIN (expected.length, found.length) && expected.data[same] == found.data[same])
    same++;
  column.expected = show (expected, same, arena);
  column.found = show (found, same, arena);
  if (expected.data != NULL && found.data != NULL && strcmp (expected.data, found.data) == 0)
    {
      column.expected_type = weir_canonical_get_type_name (expected);
      column.found_type = weir_canonical_get_type_name (found);
    }
  return column;
}

static void
show_columns (const WeirSuspect *suspect, WeirRowDifference *row, WeirArena *arena)
{
  g_autoptr (GArray) columns = g_array_new (FALSE, FALSE, sizeof (WeirColumnDifference));
  WeirCanonicalPair pair = { suspect->expected.row, suspect->found.row };

  while (weir_find_next_difference (suspect->table, &pair))
    g_array_append_vals (columns, (WeirColumnDifference[]){ show_column (&pair, arena) }, 1);
  row->n_columns = columns->len;
  row->columns = (WeirColumnDifference *) weir_arena_copy (arena, columns->data,
                                                           columns->len * sizeof *row->columns);
}

static WeirTableFindings *
get_findings (const Tally *tally, const WeirScanTable *table)
{
  return &g_array_index (tally->verifier->findings->tables, WeirTableFindings,
                         tally->places[table->number]);
}

static void
end_list (Tally *tally)
{
  WeirTableFindings *table = tally->listed->len > 0 ? get_findings (tally, tally->last) : NULL;

  if (table == NULL)
    return;
  table->n_listed = tally->listed->len;
  table->listed =
      (WeirRowDifference *) weir_arena_copy (tally->verifier->findings->arena, tally->listed->data,
                                             table->n_listed * sizeof *table->listed);
  g_array_set_size (tally->listed, 0);
}

static gboolean
count_suspect (int kind, gint64 number, const WeirSuspect *suspect, gpointer data, GError **error)
{
  Tally *tally = data;
  WeirArena *arena = tally->verifier->findings->arena;
  WeirTableFindings *table = get_findings (tally, suspect->table);
  gint64 surplus = suspect->found.count - suspect->expected.count;
  WeirRowDifference row = { surplus < 0   ? WEIR_ROW_MISSING
                            : surplus > 0 ? WEIR_ROW_EXTRA
                                          : WEIR_ROW_DIFFERENT,
                            MAX (ABS (surplus), 1) };

  if (suspect->table != tally->last)
    end_list (tally);
  tally->last = suspect->table;
  if (suspect->stillness < tally->stillness)
    {
      table->n_unsettled += row.count;
      return TRUE;
    }

  table->counts[row.fault] += row.count;
  if (tally->listed->len >= tally->verifier->settings->max_listed)
    return TRUE;
  row.key = show_key (suspect->key, arena);
  if (row.fault == WEIR_ROW_DIFFERENT)
    show_columns (suspect, &row, arena);
  g_array_append_val (tally->listed, row);
  return TRUE;
}

static WeirTableFindings
describe_table (const WeirScanTable *table, WeirArena *arena)
{
  g_autoptr (GList) left_out =
      g_list_sort (g_hash_table_get_keys (table->left_out), (GCompareFunc) strcmp);
  WeirTableFindings findings = {
    .destination = table->scan->context->config->id,
    .name = weir_arena_strdup (arena, table->name),
    .sources = weir_arena_alloc (arena, (table->sources->len + 1) * sizeof (char *)),
    .n_expected = table->n_expected,
    .n_found = table->n_found,
    .is_partial = left_out != NULL || (table->flags & ~WEIR_SCAN_WHOLE_ROWS) != 0,
  };

  for (guint i = 0; i < table->sources->len; i++)
    {
      g_autofree char *name = weir_table_describe (table->sources->pdata[i]);

      findings.sources[i] = weir_arena_strdup (arena, name);
    }
  findings.sources[table->sources->len] = NULL;
  for (const GList *each = left_out; each != NULL; each = each->next)
    weir_scan_omit (table->scan, "\"%s\" in \"%s\", because %s", (const char *) each->data,
                    table->name, (const char *) g_hash_table_lookup (table->left_out, each->data));
  return findings;
}

static void
tell_of_refusals (WeirVerifier *verifier)
{
  for (guint i = 0; i < verifier->engine->stages->len; i++)
    {
      const WeirContext *stage = verifier->engine->stages->pdata[i];
      const WeirRefusals *refusals = g_hash_table_lookup (verifier->refusals, stage->config);
      gboolean discards = stage->config->on_record_error == WEIR_ON_ERROR_DISCARD;

      if (refusals == NULL)
        continue;
      verifier->findings->n_refused += discards ? 0 : refusals->count;
      weir_verifier_remark (verifier, verifier->findings->notes, stage,
                            "it %s %" G_GINT64_FORMAT
                            " of the source's rows for errors, so the target cannot "
                            "have them; the first is of table \"%s\", with the code %s",
                            discards ? "discards" : "refuses", refusals->count,
                            refusals->table != NULL ? refusals->table : "",
                            refusals->code != NULL ? refusals->code : "none");
    }
}

gboolean
weir_verifier_conclude (WeirVerifier *verifier, guint stillness, GError **error)
{
  WeirFindings *findings = verifier->findings;
  g_autofree guint *places = g_new0 (guint, verifier->tables->len + 1);
  g_autoptr (GArray) listed = g_array_new (FALSE, FALSE, sizeof (WeirRowDifference));
  Tally tally = { verifier, stillness, places, .listed = listed };

  for (guint i = 0; i < verifier->tables->len; i++)
    {
      const WeirScanTable *table = verifier->tables->pdata[i];

      places[i] = findings->tables->len;
      if (table->is_compared)
        g_array_append_vals (findings->tables,
                             (WeirTableFindings[]){ describe_table (table, findings->arena) }, 1);
    }
  tell_of_refusals (verifier);
  if (!weir_spill_list_suspects (verifier->spill, verifier->tables, count_suspect, &tally, error))
    return FALSE;
  end_list (&tally);
  return tally.last == NULL || weir_verifier_note_history (verifier, error);
}
