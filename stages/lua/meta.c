/* A handler's second argument, and weir.emit. */
#include "processor.h"

#include <weir/datetime.h>

#define STEPS_PER_RECORD 20
#define BYTES_PER_RECORD 128
#define MAX_NAME 1000

typedef enum
{
  MEMBER_TABLE,
  MEMBER_SCHEMA,
  MEMBER_OP,
  MEMBER_KEY,
  MEMBER_ATTRIBUTES,
  MEMBER_OLD,
  MEMBER_SNAPSHOT,
  MEMBER_TIME,
  MEMBER_POSITION,
  MEMBER_TRANSACTION,
  MEMBER_LANE = MEMBER_ATTRIBUTES, /* Among the options of weir.emit. */
} Member;

static const char *const members[] = { "table",      "schema",      "op",       "key",
                                       "attributes", "old",         "snapshot", "time",
                                       "position",   "transaction", NULL };
static const char *const emit_options[] = { "table", "schema", "op", "key", "lane", NULL };

typedef struct
{
  WeirLuaMeta *meta;
  guint64 task_number;
} Proxy;

static guint
find_name (lua_State *L, int index, const char *const *names, const char *what)
{
  const char *name = lua_type (L, index) == LUA_TSTRING ? lua_tostring (L, index) : "";
  GError *error = NULL;
  char *all;

  for (guint i = 0; names[i] != NULL; i++)
    if (strcmp (names[i], name) == 0)
      return i;
  all = g_strjoinv (", ", (char **) names);
  weir_fail (&error, WEIR_ERROR_INVALID, "%s \"%.60s\"; it has %s", what, name, all);
  g_free (all);
  weir_lua_raise (L, error);
}

static WeirLuaTask *
get_task (lua_State *L)
{
  const Proxy *proxy = lua_touserdata (L, 1);

  if (proxy->task_number != proxy->meta->task_number)
    luaL_error (L, "a meta is used after its call has ended");
  return &proxy->meta->task;
}

static const char *
check_name (lua_State *L, int index, const char *what)
{
  WeirSpan name;

  if (lua_type (L, index) != LUA_TSTRING)
    luaL_error (L, "%s must be a string, not %s", what, luaL_typename (L, index));
  name = weir_lua_copy_string (L, index);
  if (name.length == 0 || name.length > MAX_NAME
      || !g_utf8_validate (name.data, (gssize) name.length, NULL))
    luaL_error (L, "%s must be 1 to %d bytes of UTF-8", what, MAX_NAME);
  return name.data;
}

static WeirOperation
check_operation (lua_State *L, int index)
{
  for (WeirOperation code = WEIR_OPERATION_INSERT; code <= WEIR_OPERATION_MERGE; code++)
    if (lua_type (L, index) == LUA_TSTRING
            ? strcmp (lua_tostring (L, index), weir_operation_get_name (code)) == 0
            : lua_tointeger (L, index) == code)
      return code;
  if (!lua_isnil (L, index))
    luaL_error (L, "op must be a code from 1 to 8, such as weir.UPSERT");
  return WEIR_OPERATION_NONE;
}

static const char *const *
check_key (lua_State *L, int index)
{
  gsize count = lua_istable (L, index) ? lua_rawlen (L, index) : 0;
  const char **key;

  if (!lua_istable (L, index) || count > MAX_NAME)
    luaL_error (L, "a key must be a list of names, such as {\"id\"}");
  key = weir_lua_alloc (L, (count + 1) * sizeof *key);
  weir_lua_charge (L, (gint64) (count * count / 16));
  for (gsize i = 0; i < count; i++)
    {
      const char *name;

      lua_rawgeti (L, index, (lua_Integer) i + 1);
      name = check_name (L, -1, "a key's column");
      lua_pop (L, 1);
      key[i] = NULL;
      if (g_strv_contains (key, name))
        luaL_error (L, "a key has \"%s\" twice", name);
      key[i] = name;
    }
  key[count] = NULL;
  return key;
}

static void
set_address (lua_State *L, WeirLuaAddress *address, Member member, int index)
{
  if (member == MEMBER_TABLE)
    address->table = check_name (L, index, "a table's name");
  else if (member == MEMBER_SCHEMA)
    address->schema = lua_isnil (L, index) ? NULL : check_name (L, index, "a schema's name");
  else if (member == MEMBER_OP)
    address->operation = check_operation (L, index);
  else
    address->key = check_key (L, index);
}

static void
load_attributes (lua_State *L, WeirLuaTask *task)
{
  WeirArena *arena = weir_lua_reserve (L, 1024);
  const char *code = weir_record_get_attribute (task->record, WEIR_OPERATION_ATTRIBUTE, arena);

  weir_lua_push_row (L, weir_record_collect_attributes (task->record, TRUE, arena), NULL, 0);
  lua_pushstring (L, code);
  lua_setfield (L, -2, WEIR_OPERATION_ATTRIBUTE);
  task->old_attributes = weir_lua_to_map (L, -1);
  task->attributes = weir_lua_anchor (L);
}

static void
load_key (lua_State *L, WeirLuaTask *task)
{
  const WeirTable *table = weir_record_get_table (task->record);
  WeirValue *names = weir_lua_alloc (L, table->n_key * sizeof *names);

  for (guint i = 0; i < table->n_key; i++)
    names[i] = weir_value_string (table->key[i]);
  weir_lua_push_value (L, (WeirValue[]){ weir_value_list (names, table->n_key) });
  task->key = weir_lua_anchor (L);
}

static void
push_old (lua_State *L, const WeirRecord *record)
{
  const WeirMap *old = weir_record_get_old (record);

  if (weir_record_get_operation (record) == WEIR_OPERATION_DELETE)
    weir_lua_push_row (L, old != NULL ? old : weir_record_get_row (record), NULL,
                       WEIR_LUA_ROW_READ_ONLY);
  else
    weir_lua_push_row (L, old, weir_record_get_table (record), WEIR_LUA_ROW_READ_ONLY);
}

static void
push_transaction (lua_State *L, const WeirTransaction *transaction, Member member)
{
  WeirArena *arena = weir_lua_reserve (L, 64 + 2 * transaction->position.length);
  WeirValue value = { 0 };
  WeirDateTime time;

  if (member == MEMBER_TRANSACTION && transaction->id != 0)
    value = weir_value_integer ((gint64) transaction->id);
  else if (member == MEMBER_TIME && transaction->time != 0
           && weir_datetime_from_epoch (transaction->time / G_USEC_PER_SEC,
                                        transaction->time % G_USEC_PER_SEC * 1000, NULL, &time,
                                        NULL))
    value = weir_datetime_to_value (&time, WEIR_TYPE_ZONED_TIMESTAMP, arena);
  else if (member == MEMBER_POSITION && transaction->partition != NULL)
    value = weir_value_string (weir_position_format (transaction->position, arena));
  weir_lua_push_value (L, &value);
}

static int
meta_index (lua_State *L)
{
  WeirLuaTask *task = get_task (L);
  Member member = find_name (L, 2, members, "meta has no member");

  switch (member)
    {
    case MEMBER_TABLE:
    case MEMBER_SCHEMA:
      lua_pushstring (L, member == MEMBER_TABLE ? task->address.table : task->address.schema);
      return 1;
    case MEMBER_OP:
      lua_pushinteger (L, task->address.operation);
      return task->address.operation != WEIR_OPERATION_NONE;
    case MEMBER_KEY:
      if (task->key == 0)
        load_key (L, task);
      weir_lua_push_anchored (L, task->key);
      return 1;
    case MEMBER_ATTRIBUTES:
      if (task->attributes == 0)
        load_attributes (L, task);
      weir_lua_push_anchored (L, task->attributes);
      return 1;
    case MEMBER_OLD:
      push_old (L, task->record);
      return 1;
    case MEMBER_SNAPSHOT:
      lua_pushboolean (L, (weir_record_get_flags (task->record) & WEIR_RECORD_SNAPSHOT) != 0);
      return 1;
    default:
      push_transaction (L, weir_record_get_first_transaction (task->record), member);
      return 1;
    }
}

static int
meta_newindex (lua_State *L)
{
  WeirLuaTask *task = get_task (L);
  Member member = find_name (L, 2, members, "meta has no member");

  if (member > MEMBER_ATTRIBUTES)
    return luaL_error (L, "meta.%s is read-only", members[member]);
  if (member == MEMBER_ATTRIBUTES)
    {
      if (task->attributes == 0)
        load_attributes (L, task);
      weir_lua_to_map (L, 3);
      task->attributes = weir_lua_anchor (L);
      return 0;
    }

  set_address (L, &task->address, member, 3);
  if (member == MEMBER_KEY)
    task->key = weir_lua_anchor (L);
  return 0;
}

/* A key that was only looked at still follows its columns. */
static const char *const *
read_key (lua_State *L, const WeirLuaTask *task)
{
  const WeirTable *table = weir_record_get_table (task->record);
  const char *const *key;
  guint same = 0;

  weir_lua_push_anchored (L, task->key);
  key = check_key (L, lua_gettop (L));
  lua_pop (L, 1);
  while (same < table->n_key && g_strcmp0 (key[same], table->key[same]) == 0)
    same++;
  return task->address.key == NULL && same == table->n_key && key[same] == NULL ? NULL : key;
}

WeirLuaResult *
weir_lua_meta_add_result (lua_State *L, WeirLuaMeta *meta, int index)
{
  WeirLuaTask *task = &meta->task;
  WeirLuaResult *result = weir_lua_alloc (L, sizeof *result);

  *result = (WeirLuaResult){ .row.base = weir_map_empty (), .address = task->address };
  if (index != 0)
    {
      weir_lua_to_row (L, index, &result->row);
      weir_lua_check_unsent (L, &result->row);
    }
  if (task->key != 0)
    result->address.key = read_key (L, task);
  if (task->attributes != 0)
    {
      weir_lua_push_anchored (L, task->attributes);
      result->attributes = weir_lua_to_map (L, -1);
      result->old_attributes = task->old_attributes;
      weir_lua_reserve (L,
                        weir_lua_measure (L, (WeirValue[]){ weir_value_map (result->attributes) }));
      lua_pop (L, 1);
    }

  *(task->last != NULL ? &task->last->next : &task->first) = result;
  return task->last = result;
}

static guint
check_lane (lua_State *L, const WeirLuaMeta *meta, int index)
{
  const char *name = check_name (L, index, "a lane");
  guint lane;

  if (g_ptr_array_find_with_equal_func ((GPtrArray *) meta->lanes, name, g_str_equal, &lane))
    return lane + 1;
  if (strcmp (name, "default") != 0)
    luaL_error (L, "the stage has no lane \"%s\"; list it under \"lanes\"", name);
  return WEIR_DEFAULT_LANE;
}

/* Adds the result with its options checked first, since pcall may let the script carry on. */
static int
emit (lua_State *L)
{
  WeirLuaMeta *meta = lua_touserdata (L, lua_upvalueindex (1));
  WeirLuaAddress address = meta->task.address;
  WeirLuaResult *result;
  gboolean is_truncate;
  gsize size;

  if (meta->task.record == NULL)
    return luaL_error (L, "weir.emit is only for handlers");
  address.key = NULL;
  lua_settop (L, 2);
  if (!lua_isnil (L, 2))
    luaL_checktype (L, 2, LUA_TTABLE);
  for (lua_pushnil (L); lua_istable (L, 2) && lua_next (L, 2) != 0; lua_pop (L, 1))
    {
      Member option = find_name (L, 3, emit_options, "weir.emit has no option");

      if (option == MEMBER_LANE)
        address.lane = check_lane (L, meta, 4);
      else
        set_address (L, &address, option, 4);
    }

  is_truncate = weir_record_get_event (meta->task.record) != WEIR_EVENT_NONE;
  if (is_truncate && address.operation != WEIR_OPERATION_UNSUPPORTED)
    return luaL_error (L, "on_truncate can emit only truncates");
  result = weir_lua_meta_add_result (L, meta, is_truncate ? 0 : 1);
  address.key = address.key != NULL ? address.key : result->address.key;
  result->address = address;

  size = BYTES_PER_RECORD + 2 * result->row.base->count * sizeof (WeirValue);
  for (guint i = 0; i < result->row.n_edits; i++)
    size += weir_lua_measure (L, &result->row.edits[i].value);
  weir_lua_reserve (L, size);
  weir_lua_charge (L, STEPS_PER_RECORD);
  return 0;
}

void
weir_lua_meta_prepare (lua_State *L, gpointer data)
{
  static const luaL_Reg methods[] = { { "__index", meta_index },
                                      { "__newindex", meta_newindex },
                                      { 0 } };
  WeirLuaMeta *meta = data;

  meta->metatable = weir_lua_new_metatable (L, "weir.meta", methods);
  lua_pushlightuserdata (L, meta);
  lua_pushcclosure (L, emit, 1);
  lua_setfield (L, -2, "emit");
}

void
weir_lua_meta_start (WeirLuaMeta *meta, const WeirRecord *record, gboolean is_partial)
{
  const WeirTable *table = weir_record_get_table (record);

  meta->task_number++;
  meta->task = (WeirLuaTask){
    .record = record,
    .is_partial = is_partial,
    .address = { .schema = table->schema,
                 .table = table->name,
                 .operation = weir_record_get_operation (record),
                 .lane = weir_record_get_event (record) != WEIR_EVENT_NONE ? WEIR_LUA_EVERY_LANE
                                                                           : WEIR_DEFAULT_LANE },
  };
}

void
weir_lua_meta_push (lua_State *L, WeirLuaMeta *meta)
{
  *(Proxy *) lua_newuserdatauv (L, sizeof (Proxy), 0) = (Proxy){ meta, meta->task_number };
  lua_rawgeti (L, LUA_REGISTRYINDEX, meta->metatable);
  lua_setmetatable (L, -2);
}
