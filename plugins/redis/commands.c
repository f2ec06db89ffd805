/* The commands that write an item, for each data type. */
#include "portable.h"
#include "redis.h"

typedef struct
{
  WeirRedisStage *stage;
  GString *out;
  const WeirKeyedItem *item;
  const WeirRedisMapping *mapping;
  WeirSpan key;
  WeirArena *arena;
  guint count;
} Commands;

WeirSpan
weir_redis_make_key (const WeirKeyedItem *item, WeirArena *arena)
{
  gsize length = strlen (item->name);
  char *key;

  if (item->outlet->has_no_targets || item->id.data == NULL)
    return item->id.data != NULL ? item->id : (WeirSpan){ item->name, length };
  key = weir_arena_alloc (arena, length + 1 + item->id.length);
  memcpy (mempcpy (mempcpy (key, item->name, length), ":", 1), item->id.data, item->id.length);
  return (WeirSpan){ key, length + 1 + item->id.length };
}

gboolean
weir_redis_overwrites (const WeirKeyedItem *item)
{
  const WeirRedisMapping *mapping = item->outlet->data;

  if (item->action == WEIR_KEYED_UPDATE || item->action == WEIR_KEYED_MERGE)
    return item->is_whole && (mapping->type == WEIR_REDIS_STRING || mapping->value != NULL);
  return item->outlet->kind == WEIR_KEYED_DOCUMENTS || item->action == WEIR_KEYED_DELETE;
}

/* For a hash: the number of its fields and values, a space, and those as a command's arguments. */
WeirSpan
weir_redis_make_base (const redisReply *reply, GString *scratch, WeirArena *arena)
{
  if (reply->type != REDIS_REPLY_ARRAY)
    return (WeirSpan){ weir_arena_copy (arena, reply->str, reply->len), reply->len };
  g_string_printf (scratch, "%zu ", reply->elements);
  for (gsize i = 0; i < reply->elements; i++)
    weir_redis_add (scratch, (WeirSpan){ reply->element[i]->str, reply->element[i]->len });
  return (WeirSpan){ weir_arena_copy (arena, scratch->str, scratch->len), scratch->len };
}

static void
begin (Commands *commands, const char *name, gsize n_after_key)
{
  weir_redis_begin (commands->out, name, n_after_key + 1);
  weir_redis_add (commands->out, commands->key);
  commands->count++;
}

static void
add_value (Commands *commands, const WeirValue *value)
{
  WeirValue spelt = weir_portable_spell_time (*value, commands->arena);

  weir_redis_add (commands->out, weir_value_get_bytes (&spelt, commands->arena));
}

static void
add_row (Commands *commands, const WeirMap *row)
{
  GString *json = g_string_truncate (commands->stage->scratch, 0);
  WeirValue value = weir_value_map (weir_portable_spell_times (row, commands->arena));

  weir_json_append (json, &value);
  weir_redis_add (commands->out, (WeirSpan){ json->str, json->len });
}

static void
add_ttl (Commands *commands)
{
  WeirValue milliseconds = weir_value_integer (commands->mapping->ttl / G_TIME_SPAN_MILLISECOND);

  add_value (commands, &milliseconds);
}

/* What `value` names, with JSON text taken apart. */
static WeirValue
get_structure (const Commands *commands)
{
  WeirValue value = commands->item->row->values[0], parsed;

  return value.type == WEIR_TYPE_JSON
                 && weir_json_parse (weir_value_get_text (&value, commands->arena), commands->arena,
                                     &parsed, NULL)
             ? parsed
             : value;
}

static void
restore_hash (Commands *commands)
{
  WeirSpan base = commands->item->base;
  const char *space = base.length > 0 ? memchr (base.data, ' ', base.length) : NULL;

  if (space == NULL)
    return;
  begin (commands, "HSET", g_ascii_strtoull (base.data, NULL, 10));
  g_string_append_len (commands->out, space + 1, base.data + base.length - space - 1);
}

/* A hash has no NULL: such a field is removed, where an absent one is left as it is. */
static void
set_fields (Commands *commands, const WeirMap *row, gboolean may_have_fields)
{
  const WeirSpan *names = weir_shape_get_names (row->shape);
  gsize n_values = 0, n_nulls = 0;

  for (gsize i = 0; i < row->count; i++)
    {
      n_values += row->values[i].type > WEIR_TYPE_NULL;
      n_nulls += may_have_fields && row->values[i].type == WEIR_TYPE_NULL;
    }
  if (n_values > 0)
    begin (commands, "HSET", 2 * n_values);
  for (gsize i = 0; i < row->count; i++)
    if (row->values[i].type > WEIR_TYPE_NULL)
      {
        weir_redis_add (commands->out, names[i]);
        add_value (commands, &row->values[i]);
      }
  if (n_nulls > 0)
    begin (commands, "HDEL", n_nulls);
  for (gsize i = 0; n_nulls > 0 && i < row->count; i++)
    if (row->values[i].type == WEIR_TYPE_NULL)
      weir_redis_add (commands->out, names[i]);
}

static gboolean
write_hash (Commands *commands, GError **error)
{
  const WeirKeyedItem *item = commands->item;
  WeirValue value =
      commands->mapping->value != NULL ? get_structure (commands) : weir_value_map (item->row);
  gboolean overwrites = weir_redis_overwrites (item);

  if (value.type > WEIR_TYPE_NULL && value.type != WEIR_TYPE_MAP)
    {
      weir_fail_record (error, "wrong_type", "field \"%s\" is a %s, but a hash is made of a map",
                        weir_field_path_get_text (commands->mapping->value),
                        weir_type_get_name (value.type));
      return weir_hint (error,
                        "Use \"data_type: string\", or leave \"value\" out for the whole row.");
    }
  if (overwrites)
    begin (commands, "DEL", 0);
  if (commands->mapping->value == NULL || value.type == WEIR_TYPE_ABSENT)
    restore_hash (commands);
  if (value.type == WEIR_TYPE_MAP)
    set_fields (commands, value.as.map, !overwrites || item->base.length > 0);
  return TRUE;
}

static gboolean
write_string (Commands *commands, GError **error)
{
  const WeirKeyedItem *item = commands->item;
  const WeirValue *value = commands->mapping->value != NULL ? &item->row->values[0] : NULL;
  WeirValue stored = weir_value_map (weir_map_empty ());

  if (value != NULL && value->type == WEIR_TYPE_NULL)
    begin (commands, "DEL", 0);
  if (value != NULL && value->type <= WEIR_TYPE_NULL
      && (value->type == WEIR_TYPE_NULL || item->base.data == NULL))
    return TRUE;
  if (value == NULL && item->base.length > 0
      && (!weir_json_parse (item->base, commands->arena, &stored, NULL)
          || stored.type != WEIR_TYPE_MAP))
    {
      weir_fail_record (error, "wrong_type", "the string to be updated is not a JSON object");
      return weir_hint (error, "Delete that key, or choose another \"prefix\".");
    }

  begin (commands, "SET", commands->mapping->ttl > 0 ? 3 : 1);
  if (value == NULL)
    add_row (commands, weir_keyed_overlay (stored.as.map, item->row, commands->arena));
  else if (value->type == WEIR_TYPE_ABSENT)
    weir_redis_add (commands->out, item->base);
  else
    add_value (commands, value);
  if (commands->mapping->ttl > 0)
    {
      weir_redis_add_text (commands->out, "PX");
      add_ttl (commands);
    }
  return TRUE;
}

/* A list gives each of its items. */
static void
add_items (Commands *commands, const char *command)
{
  WeirValue value = get_structure (commands);
  const WeirValue *entries = value.type == WEIR_TYPE_LIST ? value.as.items : &value;
  guint count = value.type == WEIR_TYPE_LIST ? value.length : 1, n_present = 0;

  for (guint i = 0; i < count; i++)
    n_present += entries[i].type > WEIR_TYPE_NULL;
  if (n_present > 0)
    begin (commands, command, n_present);
  for (guint i = 0; i < count; i++)
    if (entries[i].type > WEIR_TYPE_NULL)
      add_value (commands, &entries[i]);
}

static void
add_entries (Commands *commands, const char *command)
{
  if (commands->mapping->value != NULL)
    {
      add_items (commands, command);
      return;
    }
  begin (commands, command, 1);
  add_row (commands, commands->item->row);
}

static gboolean
publish (Commands *commands, GError **error)
{
  const WeirKeyedItem *item = commands->item;
  WeirRedisStage *stage = commands->stage;
  GString *line = g_string_truncate (stage->scratch, 0);

  if (commands->mapping->value == NULL
      && !stage->changes->encode (stage->encoder, item->record, commands->arena, line, error))
    return FALSE;
  begin (commands, "PUBLISH", 1);
  if (commands->mapping->value == NULL)
    weir_redis_add (commands->out, (WeirSpan){ line->str, line->len - strlen ("\n") });
  else
    add_value (commands, &item->row->values[0]);
  return TRUE;
}

static gboolean
write_item (Commands *commands, GError **error)
{
  WeirRedisType type = commands->mapping->type;

  if (type == WEIR_REDIS_PUBLISH)
    return publish (commands, error);
  if (type == WEIR_REDIS_LIST || type == WEIR_REDIS_SET)
    {
      add_entries (commands, type == WEIR_REDIS_LIST ? "LPUSH" : "SADD");
      return TRUE;
    }
  if (commands->item->id.data == NULL)
    {
      weir_fail_record (error, "missing_key", "the record has no key to name its %s by",
                        weir_redis_types[type]);
      return weir_hint (error, "Set \"key\" or \"redis_key\", or use \"data_type: list\".");
    }
  return (type == WEIR_REDIS_HASH ? write_hash : write_string) (commands, error);
}

gboolean
weir_redis_append_item (WeirRedisStage *stage, const WeirKeyedItem *item, WeirSpan key,
                        WeirArena *arena, guint *count, GError **error)
{
  const WeirRedisMapping *mapping = item->outlet->data;
  Commands commands = { stage, stage->connection->out, item, mapping, key, arena };

  if (item->action == WEIR_KEYED_DELETE)
    begin (&commands, "DEL", 0);
  else if (!write_item (&commands, error))
    return FALSE;
  else if (mapping->ttl > 0 && mapping->type != WEIR_REDIS_STRING && commands.count > 0)
    {
      begin (&commands, "PEXPIRE", 1);
      add_ttl (&commands);
    }
  *count += commands.count;
  return TRUE;
}
