/* Writes Maxwell's messages, with its default settings. */
#include "encoder.h"
#include "envelopes.h"
#include "portable.h"

gpointer
weir_maxwell_encoder_new (const WeirFormatConfig *config, const char *state, GError **error)
{
  return (gpointer) config;
}

void
weir_maxwell_encoder_free (gpointer encoder)
{
}

static WeirValue
split_set (WeirValue labels, WeirArena *arena)
{
  WeirValue *items = weir_arena_alloc (arena, (labels.length + 1) * sizeof *items);
  gsize count = 0, start = 0;

  for (gsize i = 0; labels.length > 0 && i <= labels.length; i++)
    if (i == labels.length || labels.as.text[i] == ',')
      {
        items[count++] = weir_value_text (WEIR_TYPE_STRING, labels.as.text + start, i - start);
        start = i + 1;
      }
  return weir_value_list (items, count);
}

/* A TIMESTAMP is in UTC, and does not say so. Its digits stay as they are where it already is. */
static WeirValue
drop_zone (WeirValue value, WeirArena *arena)
{
  const char *text = weir_span_dup (weir_value_get_text (&value, arena), arena);
  WeirDateTime time;

  if (g_str_has_suffix (text, "+00") || g_str_has_suffix (text, "+00:00"))
    return weir_value_text (WEIR_TYPE_TIMESTAMP, text, (gsize) (strrchr (text, '+') - text));
  return weir_datetime_from_value (&value, &time, NULL)
                 && weir_datetime_move_to_zone (&time, NULL, NULL)
             ? weir_datetime_to_value (&time, WEIR_TYPE_TIMESTAMP, arena)
             : value;
}

static void
write_value (const WeirTable *table, const char *name, WeirValue value, WeirArena *arena,
             GString *out)
{
  const WeirColumn *column = weir_table_find_column (table, name);
  const char *native = column != NULL && column->native_type != NULL ? column->native_type : "";
  gint64 bit;

  if (value.type == WEIR_TYPE_ZONED_TIMESTAMP)
    value = drop_zone (value, arena);
  else if (value.type == WEIR_TYPE_STRING && g_str_has_prefix (native, "set("))
    value = split_set (value, arena);
  else if (strcmp (native, "bit(1)") == 0 && weir_value_get_integer (&value, &bit))
    value = weir_value_boolean (bit != 0);
  else if (weir_portable_is_array (table, column))
    value = weir_portable_read_array (column, value, TRUE, arena);
  weir_json_append (out, &value);
}

/* Leaves out the fields that @except has alike. */
static void
write_row (const WeirTable *table, const WeirMap *row, const WeirMap *except, WeirArena *arena,
           GString *out)
{
  g_string_append_c (out, '{');
  for (gsize i = 0; i < row->count; i++)
    {
      WeirSpan name = weir_shape_get_names (row->shape)[i];
      const WeirValue *other = weir_member (except, name.data);

      if (row->values[i].type == WEIR_TYPE_ABSENT
          || (except != NULL && (other == NULL || weir_value_equal (other, &row->values[i]))))
        continue;
      weir_put_name (out, name);
      write_value (table, name.data, row->values[i], arena, out);
    }
  g_string_append_c (out, '}');
}

static void
open_message (const WeirFormatConfig *config, const WeirTable *table, GString *out)
{
  g_string_append_c (out, '{');
  weir_put_text (out, "database", config->database != NULL ? config->database : table->schema);
  weir_put_text (out, "table", table->name);
}

gboolean
weir_maxwell_encode_key (gpointer encoder, const WeirRecord *record, const char *topic,
                         WeirArena *arena, GString *out, GError **error)
{
  const WeirTable *table = weir_record_get_table (record);
  guint count = weir_record_get_event (record) == WEIR_EVENT_NONE ? table->n_key : 0;
  g_autofree char *uuid = count == 0 ? g_uuid_string_random () : NULL;
  gsize start = out->len;

  open_message (encoder, table, out);
  if (uuid != NULL)
    weir_put_text (out, "_uuid", uuid);
  for (guint i = 0; i < count; i++)
    {
      const WeirValue *value = weir_envelope_get_key_value (record, table->key[i], error);
      g_autofree char *lower = g_utf8_strdown (table->key[i], -1);

      if (value == NULL)
        {
          g_string_truncate (out, start);
          return FALSE;
        }
      weir_put_name (out, weir_span_of (weir_arena_printf (arena, "pk.%s", lower)));
      write_value (table, table->key[i], *value, arena, out);
    }
  g_string_append_c (out, '}');
  return TRUE;
}

gboolean
weir_maxwell_encode_value (gpointer encoder, const WeirRecord *record, const char *topic,
                           WeirArena *arena, GString *out, GError **error)
{
  static const char *const types[] = { [WEIR_OPERATION_INSERT] = "insert",
                                       [WEIR_OPERATION_DELETE] = "delete",
                                       [WEIR_OPERATION_UPDATE] = "update",
                                       [WEIR_OPERATION_UPSERT] = "bootstrap-insert",
                                       [WEIR_OPERATION_UNSUPPORTED] = "bootstrap-start" };
  const WeirTable *table = weir_record_get_table (record);
  const WeirMap *row = weir_record_get_row (record), *old = weir_record_get_old (record);
  guint64 transaction = weir_record_get_first_transaction (record)->id;
  WeirOperation operation;

  if (!weir_envelope_get_operation (record, arena, &operation, error))
    return FALSE;

  /* A copy that starts by emptying its table is what Maxwell calls a bootstrap. */
  if (operation == WEIR_OPERATION_UNSUPPORTED && !weir_record_is_in_copy (record))
    {
      weir_fail_record (error, "unsupported_operation", "Maxwell's format cannot hold a truncate");
      return weir_hint (error, "Empty the consumers' table yourself, or write debezium.");
    }

  open_message (encoder, table, out);
  weir_put_text (out, "type", types[operation]);
  weir_put_integer (out, "ts", weir_envelope_get_time (record) / G_USEC_PER_SEC);
  if (transaction != 0)
    weir_put_integer (out, "xid", (gint64) transaction);
  write_row (table, row, NULL, arena, g_string_append (out, ",\"data\":"));
  if (operation == WEIR_OPERATION_UPDATE && old != NULL)
    write_row (table, old, row, arena, g_string_append (out, ",\"old\":"));
  g_string_append_c (out, '}');
  return TRUE;
}

gboolean
weir_maxwell_encode (gpointer encoder, const WeirRecord *record, WeirArena *arena, GString *out,
                     GError **error)
{
  if (!weir_maxwell_encode_value (encoder, record, NULL, arena, out, error))
    return FALSE;
  g_string_append_c (out, '\n');
  return TRUE;
}
