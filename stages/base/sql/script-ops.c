#include "script-ops.h"

/* About what a record takes. */
#define RECORD_SIZE 64

static void
set_text (lua_State *L, const char *name, const char *text)
{
  lua_pushstring (L, text);
  lua_setfield (L, -2, name);
}

static void
push_op (lua_State *L, const WeirRecord *record)
{
  const WeirTable *table = weir_record_get_table (record);
  WeirOperation operation = weir_record_get_operation (record);

  lua_createtable (L, 0, 6);
  lua_pushinteger (L, operation);
  lua_setfield (L, -2, "op");
  set_text (L, "schema", table->schema);
  set_text (L, "table", table->name);

  lua_createtable (L, (int) table->n_key, 0);
  for (guint i = 0; i < table->n_key; i++)
    {
      lua_pushstring (L, table->key[i]);
      lua_rawseti (L, -2, i + 1);
    }
  lua_setfield (L, -2, "key");

  /* Nobody expects more of a delete than its key. */
  weir_lua_push_row (L, weir_record_get_row (record),
                     operation != WEIR_OPERATION_DELETE ? table : NULL, 0);
  lua_setfield (L, -2, "row");
  weir_lua_push_row (L, weir_record_get_old (record), NULL, 0);
  lua_setfield (L, -2, "old");
}

void
weir_sql_push_ops (lua_State *L, WeirSqlOps *ops)
{
  lua_createtable (L, (int) ops->count, 0);
  lua_createtable (L, 0, (int) ops->count);
  for (guint i = 0; i < ops->count; i++)
    {
      push_op (L, ops->records[i]);
      lua_pushvalue (L, -1);
      lua_rawseti (L, -4, i + 1);
      lua_pushinteger (L, i);
      lua_rawset (L, -3);
    }
  ops->numbers = weir_lua_anchor (L);
}

/* Pops a name, which may be nil. */
static const char *
take_name (lua_State *L, const char *member)
{
  WeirSpan name = { 0 };

  if (lua_type (L, -1) == LUA_TSTRING)
    name = weir_lua_copy_string (L, -1);
  if (name.data == NULL ? !lua_isnil (L, -1) : !g_utf8_validate_len (name.data, name.length, NULL))
    luaL_error (L, "a name in an op's \"%s\" must be text", member);
  lua_pop (L, 1);
  return name.data;
}

static const char *
get_name (lua_State *L, const char *member)
{
  lua_getfield (L, -1, member);
  return take_name (L, member);
}

static void
read_key (lua_State *L, WeirTable *draft)
{
  int type = lua_getfield (L, -1, "key");
  const char **key;

  if (type != LUA_TTABLE && type != LUA_TNIL)
    luaL_error (L, "an op's \"key\" must be a list of names");
  draft->n_key = (guint) MIN (lua_rawlen (L, -1), G_MAXUINT16);
  draft->key = key = weir_lua_alloc (L, draft->n_key * sizeof *key);
  for (guint i = 0; i < draft->n_key; i++)
    {
      lua_rawgeti (L, -1, i + 1);
      key[i] = take_name (L, "key");
      if (key[i] == NULL)
        luaL_error (L, "an op's \"key\" must be a list of names");
    }
  lua_pop (L, 1);
}

static const WeirTable *
read_table (lua_State *L, const WeirTable *before)
{
  WeirTable draft = *before;
  gboolean is_same;

  draft.schema = get_name (L, "schema");
  draft.name = get_name (L, "table");
  read_key (L, &draft);
  if (g_strcmp0 (draft.schema, before->schema) != 0)
    draft.flags &= ~WEIR_TABLE_IN_DEFAULT_SCHEMA;

  is_same = g_strcmp0 (draft.schema, before->schema) == 0
            && g_strcmp0 (draft.name, before->name) == 0 && draft.n_key == before->n_key;
  for (guint i = 0; is_same && i < draft.n_key; i++)
    is_same = strcmp (draft.key[i], before->key[i]) == 0;
  return is_same && before->shape != NULL ? before : weir_table_intern (&draft);
}

static WeirOperation
read_operation (lua_State *L)
{
  lua_Integer code = lua_getfield (L, -1, "op") == LUA_TNUMBER ? lua_tointeger (L, -1) : 0;

  if (code < WEIR_OPERATION_INSERT || code > WEIR_OPERATION_MERGE
      || code == WEIR_OPERATION_UNSUPPORTED || code == WEIR_OPERATION_UNDELETE)
    luaL_error (L, "an op's \"op\" must be weir.INSERT, UPDATE, UPSERT, DELETE, REPLACE or MERGE");
  lua_pop (L, 1);
  return (WeirOperation) code;
}

static const WeirMap *
read_row (lua_State *L, const char *member, const WeirMap *before)
{
  const WeirMap *row = lua_getfield (L, -1, member) != LUA_TNIL ? weir_lua_to_map (L, -1) : NULL;
  WeirLuaRow edits;

  if (row != NULL && row != before)
    {
      weir_lua_to_row (L, -1, &edits);
      weir_lua_check_unsent (L, &edits);
    }
  lua_pop (L, 1);
  return row;
}

/* Otherwise a table that weir makes would get them, and perhaps require them. */
static const WeirTable *
drop_removed_columns (const WeirTable *table, const WeirMap *before, const WeirMap *row)
{
  for (gsize i = 0; row != before && i < before->count; i++)
    {
      const char *name = weir_shape_get_names (before->shape)[i].data;

      if (before->values[i].type != WEIR_TYPE_ABSENT && weir_map_lookup (row, name) == NULL)
        table = weir_table_without_column (table, name);
    }
  return table;
}

static const WeirRecord *
find_original (lua_State *L, const WeirSqlOps *ops)
{
  const WeirRecord *original;

  weir_lua_push_anchored (L, ops->numbers);
  lua_pushvalue (L, -2);
  original = lua_rawget (L, -2) == LUA_TNUMBER ? ops->records[lua_tointeger (L, -1)] : NULL;
  lua_pop (L, 2);
  return original;
}

WeirRecord *
weir_sql_read_op (lua_State *L, const WeirSqlOps *ops)
{
  const WeirRecord *original = find_original (L, ops);
  WeirRecord *record = weir_record_copy (weir_lua_reserve (L, RECORD_SIZE),
                                         original != NULL ? original : ops->records[0]);
  const WeirMap *before = original != NULL ? weir_record_get_row (original) : weir_map_empty (),
                *row;

  if (!lua_istable (L, -1))
    luaL_error (L, "tx:write takes a list of ops");
  row = read_row (L, "row", before);
  if (row == NULL)
    luaL_error (L, "an op needs a \"row\"");

  weir_record_set_row (record, row);
  weir_record_set_old (record, read_row (L, "old", weir_record_get_old (record)));
  weir_record_set_operation (record, read_operation (L));
  weir_record_set_table (
      record,
      drop_removed_columns (
          read_table (L, original != NULL ? weir_record_get_table (original) : &(WeirTable){ 0 }),
          before, row));
  if (original == NULL)
    weir_record_set_flags (record, weir_record_get_flags (record) & WEIR_RECORD_FROM_LOG);
  return record;
}
