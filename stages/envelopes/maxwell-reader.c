/* Reads Maxwell's messages. They have no types, so values stay as JSON shows them. */
#include "decoder.h"
#include "envelopes.h"

#define KEY_PREFIX "pk."

/* What a key says, in either of its forms: {"database":…,"table":…,"pk.id":1} and
 * [database,table,[{"id":1}]]. */
typedef struct
{
  WeirSpan database, table;
  WeirSpan *names;
  WeirValue *values;
  guint count;
} Key;

static void
add_columns (Key *key, const WeirMap *map, const char *prefix)
{
  for (gsize i = 0; i < map->count; i++)
    {
      WeirSpan name = weir_shape_get_names (map->shape)[i];

      if (!weir_span_starts_with (name, prefix))
        continue;
      key->names[key->count] =
          (WeirSpan){ name.data + strlen (prefix), name.length - strlen (prefix) };
      key->values[key->count++] = map->values[i];
    }
}

static gboolean
parse_key (WeirEnvelopeDecoder *decoder, Key *key, GError **error)
{
  const WeirValue *list = NULL;
  const WeirMap *hash;
  WeirValue value;
  gsize room;

  *key = (Key){ 0 };
  if (!weir_envelope_parse (decoder, decoder->message.key, &value, error))
    return FALSE;
  hash = weir_map_of (&value);
  if (value.type == WEIR_TYPE_LIST && value.length == 3 && value.as.items[2].type == WEIR_TYPE_LIST)
    list = &value.as.items[2];
  if (hash == NULL && list == NULL)
    return TRUE;

  room = hash != NULL ? hash->count : list->length;
  key->names = weir_arena_alloc (decoder->arena, room * sizeof *key->names);
  key->values = weir_arena_alloc (decoder->arena, room * sizeof *key->values);
  key->database =
      weir_span_of_string (hash != NULL ? weir_member (hash, "database") : value.as.items);
  key->table =
      weir_span_of_string (hash != NULL ? weir_member (hash, "table") : value.as.items + 1);
  if (hash != NULL)
    add_columns (key, hash, KEY_PREFIX);
  for (guint i = 0; list != NULL && i < list->length; i++)
    if (list->as.items[i].type == WEIR_TYPE_MAP && list->as.items[i].as.map->count == 1)
      add_columns (key, list->as.items[i].as.map, "");
  return TRUE;
}

static gboolean
read_tombstone (WeirEnvelopeDecoder *decoder, GError **error)
{
  const WeirShape *shape;
  const WeirTable *table;
  WeirMap *row;
  Key key;

  if (!parse_key (decoder, &key, error))
    return FALSE;
  if (key.count == 0)
    return TRUE;
  shape = weir_shape_get (decoder->arena, key.names, key.count);
  if (weir_shape_has_repeats (shape))
    return weir_envelope_fail (decoder, error, "its key names a column twice");
  row = weir_map_new (decoder->arena, shape);
  memcpy (row->values, key.values, key.count * sizeof *key.values);

  table = weir_envelope_find_table (
      decoder, &(WeirEnvelopeTable){ key.database, key.table, TRUE, key.names, key.count }, error);
  if (table != NULL)
    weir_envelope_add (decoder, table,
                       &(WeirEnvelopeChange){ WEIR_OPERATION_DELETE, WEIR_RECORD_CASCADES, row });
  return table != NULL;
}

static gboolean
read_change (WeirEnvelopeDecoder *decoder, const WeirMap *message, WeirOperation operation,
             GError **error)
{
  static const char *const attributes[] = { "maxwell.position", "maxwell.gtid", "maxwell.server_id",
                                            "maxwell.commit", NULL };
  WeirEnvelopeChange change = {
    .operation = operation,
    .flags = operation == WEIR_OPERATION_UPSERT ? WEIR_RECORD_SNAPSHOT : WEIR_RECORD_CASCADES,
    .row = weir_member_map (message, "data"),
    .time = weir_member_integer (message, "ts", 0),
    .time_unit = G_USEC_PER_SEC,
    .transaction = weir_member_integer (message, "xid", 0),
  };
  WeirEnvelopeTable wanted = { weir_member_text (message, "database"),
                               weir_member_text (message, "table"), TRUE, .row = change.row };
  const WeirTable *table;
  Key key;

  if (change.row == NULL)
    return weir_envelope_fail (decoder, error, "it has no row in \"data\"");
  if (operation == WEIR_OPERATION_UPDATE)
    change.old = weir_envelope_restore_old (decoder, change.row, weir_member_map (message, "old"));

  weir_envelope_list_key (decoder, weir_member_list (message, "primary_key_columns"), &wanted);
  if (wanted.n_key == 0 && parse_key (decoder, &key, NULL))
    {
      wanted.key = key.names;
      wanted.n_key = key.count;
    }
  table = weir_envelope_find_table (decoder, &wanted, error);
  if (table != NULL)
    weir_envelope_copy_attributes (decoder, weir_envelope_add (decoder, table, &change), message,
                                   attributes);
  return table != NULL;
}

static gboolean
read_message (WeirEnvelopeDecoder *decoder, GError **error)
{
  static const char *const changes[] = { [WEIR_OPERATION_INSERT] = "insert",
                                         [WEIR_OPERATION_DELETE] = "delete",
                                         [WEIR_OPERATION_UPDATE] = "update",
                                         [WEIR_OPERATION_UPSERT] = "bootstrap-insert" };
  static const char *const notices[] = { "bootstrap-", "table-", "database-", "heartbeat" };
  const WeirMap *message;
  WeirSpan type;

  if (!weir_envelope_parse_value (decoder, &message, error))
    return FALSE;
  if (message == NULL)
    return read_tombstone (decoder, error);
  if (weir_member (message, "encrypted") != NULL)
    {
      weir_envelope_fail (decoder, error, "it is encrypted");
      return weir_hint (error, "Set Maxwell's \"encrypt\" to none.");
    }

  type = weir_member_text (message, "type");
  for (guint i = WEIR_OPERATION_INSERT; i < G_N_ELEMENTS (changes); i++)
    if (weir_span_is (type, changes[i]))
      return read_change (decoder, message, (WeirOperation) i, error);
  for (gsize i = 0; i < G_N_ELEMENTS (notices); i++)
    if (weir_span_starts_with (type, notices[i]))
      return TRUE;
  return weir_envelope_fail (decoder, error, "its \"type\" is not one of Maxwell's");
}

gpointer
weir_maxwell_decoder_new (const WeirFormatConfig *config, GError **error)
{
  return weir_envelope_decoder_new (config, "Maxwell", read_message);
}
