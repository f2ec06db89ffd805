/* What a destination calls while it is scanned. */
#include "arena-private.h"
#include "log.h"
#include "text.h"
#include "verify-private.h"

#define PROGRESS_INTERVAL (200 * G_TIME_SPAN_MILLISECOND)
#define ROWS_BETWEEN_LOOKS 1024
#define MAX_SCRATCH ((gsize) 256 * 1024)

gboolean
weir_context_verifies (const WeirContext *context)
{
  return context->engine->pipeline->reach == WEIR_REACH_READ;
}

void
weir_verifier_remark (WeirVerifier *verifier, GArray *remarks, const WeirContext *stage,
                      const char *format, ...)
{
  g_autofree char *text = NULL;
  WeirRemark remark = { stage->config->id };
  va_list arguments;

  va_start (arguments, format);
  text = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  if (!g_hash_table_add (verifier->remarks, g_strconcat (remark.stage, "\n", text, NULL)))
    return;
  remark.text = weir_arena_strdup (verifier->findings->arena, text);
  g_array_append_val (remarks, remark);
}

static void
show_progress (WeirVerifier *verifier)
{
  g_autofree char *text = verifier->n_read > 0
                              ? g_strdup_printf ("%s%s: %" G_GINT64_FORMAT " rows",
                                                 verifier->round > 1 ? "checking again, " : "",
                                                 verifier->activity, verifier->n_read)
                              : g_strdup (verifier->activity);

  verifier->next_progress = g_get_monotonic_time () + PROGRESS_INTERVAL;
  if (verifier->settings->shows_progress)
    weir_log_progress (text);
}

void
weir_verifier_announce (WeirVerifier *verifier, const char *activity)
{
  verifier->activity = activity;
  verifier->n_read = 0;
  show_progress (verifier);
}

gboolean
weir_verifier_advance (WeirVerifier *verifier, guint count, GError **error)
{
  verifier->n_read += count;
  if ((count != 1 || verifier->n_read % ROWS_BETWEEN_LOOKS == 0)
      && g_get_monotonic_time () >= verifier->next_progress)
    show_progress (verifier);
  return !weir_engine_is_stopping (verifier->engine)
         || weir_fail (error, WEIR_ERROR_CANCELLED, "the comparison is stopping");
}

void
weir_scan_omit (WeirScan *scan, const char *format, ...)
{
  g_autofree char *text = NULL;
  va_list arguments;

  va_start (arguments, format);
  text = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  weir_verifier_remark (scan->verifier, scan->verifier->findings->omissions, scan->context, "%s",
                        text);
}

void
weir_scan_decline (WeirScan *scan, const char *reason)
{
  scan->is_declined = TRUE;
  weir_scan_omit (scan, "the whole destination, because %s", reason);
}

void
weir_scan_route_by_row (WeirScan *scan)
{
  scan->verifier->routes_by_row = TRUE;
}

GPtrArray *
weir_scan_list_changing (WeirScan *scan, const WeirRecord *record)
{
  GPtrArray *names = g_ptr_array_new ();

  for (guint i = 0; i < scan->upstream->len; i++)
    {
      WeirContext *processor = scan->upstream->pdata[i];
      const GPtrArray *fields = g_hash_table_lookup (scan->verifier->changing, processor);

      if (fields == NULL
          || !(weir_context_takes_table (processor, record->table)
               || weir_context_takes_table (processor, record->source->table)))
        continue;
      for (guint j = 0; j < fields->len; j++)
        if (!g_ptr_array_find (names, fields->pdata[j], NULL))
          g_ptr_array_add (names, fields->pdata[j]);
    }
  return names;
}

WeirScanTable *
weir_scan_get_table (WeirScan *scan, const char *name)
{
  WeirVerifier *verifier = scan->verifier;
  WeirScanTable *table = g_hash_table_lookup (scan->tables, name);

  if (table != NULL)
    return table;

  /* One that turns up later than the first round has not been read whole. */
  table = g_new (WeirScanTable, 1);
  *table = (WeirScanTable){
    .scan = scan,
    .name = g_strdup (name),
    .number = verifier->tables->len,
    .is_compared = verifier->round <= 1,
    .is_active = verifier->round <= 1,
    .sources = g_ptr_array_new (),
    .kinds = g_hash_table_new (NULL, NULL),
    .left_out = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, g_free),
  };
  g_ptr_array_add (verifier->tables, table);
  g_hash_table_insert (scan->tables, table->name, table);
  return table;
}

void
weir_scan_table_free (WeirScanTable *table)
{
  g_free (table->name);
  g_ptr_array_unref (table->sources);
  g_hash_table_unref (table->kinds);
  g_hash_table_unref (table->left_out);
  g_free (table->key_order.places);
  g_free (table->row_order.places);
  g_free (table);
}

const char *
weir_scan_table_get_name (const WeirScanTable *table)
{
  return table->name;
}

gboolean
weir_scan_note_feed (WeirScanTable *table, const WeirRecord *record)
{
  const WeirTable *source = record->source->table, *named;
  gboolean is_new;

  if (record->table == table->last_kind && source == table->last_source)
    return FALSE;
  table->last_kind = record->table;
  table->last_source = source;
  is_new = g_hash_table_add (table->kinds, (gpointer) source);
  if (is_new)
    {
      named = weir_table_intern (&(WeirTable){ .schema = source->schema, .name = source->name });
      if (!g_ptr_array_find (table->sources, named, NULL))
        g_ptr_array_add (table->sources, (gpointer) named);
    }
  return g_hash_table_add (table->kinds, (gpointer) record->table) || is_new;
}

void
weir_scan_leave_out (WeirScanTable *table, const char *column, const char *reason)
{
  g_hash_table_insert (table->left_out, g_strdup (column), g_strdup (reason));
}

void
weir_scan_add_flags (WeirScanTable *table, WeirScanFlags flags)
{
  table->flags |= flags;
}

/* Leaves out the values whose type is @ignored or less. Returns the name of one that is left out
 * for another reason, or NULL. */
static const char *
append_row (WeirScanTable *table, WeirFieldOrder *order, const WeirMap *map, WeirType ignored,
            GString *out)
{
  WeirVerifier *verifier = table->scan->verifier;
  const WeirSpan *names = weir_shape_get_names (map->shape);
  gboolean has_left_out = g_hash_table_size (table->left_out) > 0;
  const char *left_out = NULL;

  if (order->shape != weir_shape_get_id (map->shape))
    {
      g_free (order->places);
      *order =
          (WeirFieldOrder){ weir_shape_get_id (map->shape), weir_canonical_order_fields (map) };
    }
  for (gsize i = 0; i < map->count; i++)
    {
      guint place = order->places[i];
      GString *value = verifier->value;

      if (map->values[place].type <= ignored)
        continue;
      if (has_left_out && g_hash_table_contains (table->left_out, names[place].data))
        {
          left_out = names[place].data;
          continue;
        }
      weir_canonical_append (g_string_truncate (value, 0), &map->values[place], verifier->scratch);
      weir_canonical_append_field (
          out, (WeirCanonicalField){ names[place], { value->str, value->len } });
    }
  return left_out;
}

static gboolean
spill_row (WeirScanTable *table, int kind, const WeirMap *key, const WeirMap *row, GError **error)
{
  WeirVerifier *verifier = table->scan->verifier;
  GString *key_bytes = g_string_truncate (verifier->key, 0);
  GString *row_bytes = g_string_truncate (verifier->row, 0);
  const char *changing = NULL;

  if (!table->is_active || verifier->round == 0)
    return TRUE;
  if (weir_arena_get_used (verifier->scratch) > MAX_SCRATCH)
    {
      weir_arena_unref (verifier->scratch);
      verifier->scratch = weir_arena_new ();
    }

  g_string_append_c (key_bytes, key != NULL ? WEIR_KEYED : WEIR_KEYLESS);
  if (key != NULL)
    changing = append_row (table, &table->key_order, key, WEIR_TYPE_ABSENT, key_bytes);
  else
    append_row (table, &table->row_order, row, WEIR_TYPE_NULL, key_bytes);
  if (changing != NULL)
    {
      weir_scan_omit (table->scan, "table \"%s\", because its key has \"%s\", and %s", table->name,
                      changing, (const char *) g_hash_table_lookup (table->left_out, changing));
      table->is_active = table->is_compared = FALSE;
      return TRUE;
    }

  if (!weir_spill_wants (verifier->spill, table, (WeirSpan){ key_bytes->str, key_bytes->len }))
    return TRUE;
  if (key != NULL && kind != WEIR_SCAN_DELETE)
    append_row (table, &table->row_order, row, WEIR_TYPE_ABSENT, row_bytes);
  return weir_spill_add (verifier->spill, table, kind, (WeirSpan){ key_bytes->str, key_bytes->len },
                         (WeirSpan){ row_bytes->str, row_bytes->len }, error);
}

gboolean
weir_scan_expect_row (WeirScanTable *table, WeirScanAction action, const WeirMap *key,
                      const WeirMap *row, GError **error)
{
  return weir_verifier_advance (table->scan->verifier, 1, error)
         && spill_row (table, (int) action, key, row, error);
}

void
weir_scan_expect_truncate (WeirScanTable *table)
{
  table->truncated_at = weir_spill_get_count (table->scan->verifier->spill) + 1;
}

gboolean
weir_scan_find_row (WeirScanTable *table, const WeirMap *key, const WeirMap *row, GError **error)
{
  return weir_verifier_advance (table->scan->verifier, 1, error)
         && spill_row (table, WEIR_SPILT_FOUND, key, row, error);
}
