/* The part of Lua's standard library that scripts get. Lua counts no steps inside a C function, so
 * each that can run long is wrapped here or replaced. */
#include "script-private.h"

#include <lualib.h>

/* What reaching an item may cost, where metamethods are in the way. */
#define STEPS_PER_INDIRECT_ITEM 64

int
weir_lua_call_original (lua_State *L)
{
  return lua_tocfunction (L, lua_upvalueindex (1)) (L);
}

/* Leaves TRUE and the results, or FALSE and the error, in place of a function and its arguments. */
static gboolean
attempt (lua_State *L, int function)
{
  int status = lua_pcall (L, lua_gettop (L) - function, LUA_MULTRET, 0);

  luaL_checkstack (L, 2, NULL);
  weir_lua_check_limits (L);
  lua_pushboolean (L, status == LUA_OK);
  lua_insert (L, function);
  return status == LUA_OK;
}

static int
guarded_pcall (lua_State *L)
{
  luaL_checkany (L, 1);
  attempt (L, 1);
  return lua_gettop (L);
}

/* Lua would run the handler where the error was raised, which may be in the hook that counts. */
static int
guarded_xpcall (lua_State *L)
{
  luaL_checktype (L, 2, LUA_TFUNCTION);
  lua_pushvalue (L, 2);
  lua_remove (L, 2);
  lua_insert (L, 1);
  if (attempt (L, 2))
    return lua_gettop (L) - 1;

  lua_pushvalue (L, 1);
  lua_insert (L, 3);
  attempt (L, 3);
  lua_remove (L, 3);
  lua_settop (L, 3);
  return 2;
}

/* The collector runs finalizers and sweeps weak tables with no steps counted. */
static int
guarded_setmetatable (lua_State *L)
{
  static const char *const refused[] = { "__gc", "__mode" };

  for (guint i = 0; lua_istable (L, 2) && i < G_N_ELEMENTS (refused); i++)
    {
      lua_pushstring (L, refused[i]);
      if (lua_rawget (L, 2) != LUA_TNIL)
        return luaL_error (L, "scripts cannot use %s", refused[i]);
      lua_pop (L, 1);
    }
  return weir_lua_call_original (L);
}

static int
guarded_rep (lua_State *L)
{
  gsize length, separator;
  lua_Integer count = luaL_checkinteger (L, 2);

  luaL_checklstring (L, 1, &length);
  luaL_optlstring (L, 3, "", &separator);
  if (count <= 0 || length + separator == 0)
    {
      lua_pushliteral (L, "");
      return 1;
    }
  weir_lua_check_size (L, 2 * (double) count * (double) (length + separator));
  return weir_lua_call_original (L);
}

static gboolean
has_metamethod (lua_State *L, int index, const char *name)
{
  if (luaL_getmetafield (L, index, name) == LUA_TNIL)
    return FALSE;
  lua_pop (L, 1);
  return TRUE;
}

/* A __len could give the wrapper one length and the function another. */
static lua_Integer
get_length (lua_State *L)
{
  if (weir_lua_test_container (L, 1) != NULL)
    return luaL_len (L, 1);
  luaL_checktype (L, 1, LUA_TTABLE);
  luaL_argcheck (L, !has_metamethod (L, 1, "__len"), 1, "the table has a __len");
  return (lua_Integer) lua_rawlen (L, 1);
}

static int
call_for_range (lua_State *L, lua_Integer first, lua_Integer last, int target)
{
  double steps = 0;

  if (last >= first)
    steps = (double) ((lua_Unsigned) last - (lua_Unsigned) first) + 1;
  if (has_metamethod (L, 1, "__index") || has_metamethod (L, target, "__newindex"))
    steps *= STEPS_PER_INDIRECT_ITEM;
  weir_lua_charge (L, (gint64) CLAMP (steps, 0, 0x1p62));
  return weir_lua_call_original (L);
}

static int
guarded_insert (lua_State *L)
{
  lua_Integer length = get_length (L);

  return lua_gettop (L) == 3 ? call_for_range (L, luaL_checkinteger (L, 2), length, 1)
                             : weir_lua_call_original (L);
}

static int
guarded_remove (lua_State *L)
{
  lua_Integer length = get_length (L);

  return call_for_range (L, luaL_optinteger (L, 2, length), length, 1);
}

static int
guarded_concat (lua_State *L)
{
  lua_Integer length = get_length (L);

  weir_lua_note_line (weir_lua_get (L));
  return call_for_range (L, luaL_optinteger (L, 3, 1), luaL_optinteger (L, 4, length), 1);
}

static int
guarded_unpack (lua_State *L)
{
  lua_Integer length = get_length (L);

  return call_for_range (L, luaL_optinteger (L, 2, 1), luaL_optinteger (L, 3, length), 1);
}

static int
guarded_move (lua_State *L)
{
  return call_for_range (L, luaL_checkinteger (L, 2), luaL_checkinteger (L, 3),
                         lua_isnoneornil (L, 5) ? 1 : 5);
}

static int
compare_items (lua_State *L)
{
  gsize length = lua_type (L, 1) == LUA_TSTRING ? lua_rawlen (L, 1) : 0;

  weir_lua_charge (L, 1 + (gint64) (length / WEIR_LUA_BYTES_PER_STEP));
  if (lua_isnil (L, lua_upvalueindex (1)))
    lua_pushboolean (L, lua_compare (L, 1, 2, LUA_OPLT));
  else
    {
      lua_pushvalue (L, lua_upvalueindex (1));
      lua_insert (L, 1);
      lua_call (L, 2, 1);
    }
  return 1;
}

static int
guarded_sort (lua_State *L)
{
  lua_settop (L, 2);
  if (!lua_isnil (L, 2))
    luaL_checktype (L, 2, LUA_TFUNCTION);
  lua_pushcclosure (L, compare_items, 1);
  return weir_lua_call_original (L);
}

static const luaL_Reg base_changes[] = {
  { "pcall", guarded_pcall },
  { "xpcall", guarded_xpcall },
  { "setmetatable", guarded_setmetatable },
  { "tonumber", weir_lua_call_with_numbers },
  { "collectgarbage", NULL },
  { "dofile", NULL },
  { "load", NULL },
  { "loadfile", NULL },
  { "print", NULL },
  { "warn", NULL },
  { 0 },
};
static const luaL_Reg string_changes[] = {
  { "format", weir_lua_format },
  { "rep", guarded_rep },
  { "dump", NULL },
  { 0 },
};
static const luaL_Reg table_changes[] = {
  { "concat", guarded_concat },
  { "insert", guarded_insert },
  { "move", guarded_move },
  { "remove", guarded_remove },
  { "sort", guarded_sort },
  { "unpack", guarded_unpack },
  { 0 },
};

/* A change with no function removes the original, and any other gets it as an upvalue. */
static void
open_library (lua_State *L, const char *name, lua_CFunction open, const luaL_Reg *changes)
{
  luaL_requiref (L, name, open, TRUE);
  for (; changes != NULL && changes->name != NULL; changes++)
    {
      if (changes->func != NULL)
        {
          lua_getfield (L, -1, changes->name);
          lua_pushcclosure (L, changes->func, 1);
        }
      else
        lua_pushnil (L);
      lua_setfield (L, -2, changes->name);
    }
}

static int
find_missing_global (lua_State *L)
{
  static const char *const remedies[][2] = {
    { "os", "for dates and times, use weir.time" },
    { "io", "scripts have no files; use params for settings and weir.log for messages" },
    { "require", "a script is one file, with string, table, math, utf8 and weir" },
  };

  for (guint i = 0; lua_type (L, 2) == LUA_TSTRING && i < G_N_ELEMENTS (remedies); i++)
    if (strcmp (lua_tostring (L, 2), remedies[i][0]) == 0)
      return luaL_error (L, "global '%s' is not available; %s", remedies[i][0], remedies[i][1]);
  return 0;
}

/* Its upvalue is `string`, to which the script may have added. */
static int
find_missing_method (lua_State *L)
{
  lua_settop (L, 2);
  lua_pushvalue (L, 2);
  if (lua_rawget (L, lua_upvalueindex (1)) != LUA_TNIL)
    return 1;
  return luaL_error (L,
                     "a string has no field or method \"%s\"; if it is JSON, read it with "
                     "weir.json.decode first",
                     luaL_tolstring (L, 2, NULL));
}

/* Pops a function, which the table below it then calls for what it lacks. */
static void
set_fallback (lua_State *L)
{
  lua_newtable (L);
  lua_insert (L, -2);
  lua_setfield (L, -2, "__index");
  lua_setmetatable (L, -2);
}

/* In plain Lua, a member of a JSON column's text would be nil without a word. Strings get a copy of
 * `string`, which is on the stack, so that calling a method costs no more than it did. */
static void
guard_string_members (lua_State *L)
{
  int library = lua_gettop (L);

  lua_pushliteral (L, "");
  lua_getmetatable (L, -1);
  lua_newtable (L);
  for (lua_pushnil (L); lua_next (L, library) != 0; lua_rawset (L, -4))
    {
      lua_pushvalue (L, -2);
      lua_insert (L, -2);
    }
  lua_pushvalue (L, library);
  lua_pushcclosure (L, find_missing_method, 1);
  set_fallback (L);
  lua_setfield (L, -2, "__index");
}

void
weir_lua_open_sandbox (lua_State *L)
{
  open_library (L, LUA_GNAME, luaopen_base, base_changes);
  lua_pushcfunction (L, find_missing_global);
  set_fallback (L);
  open_library (L, LUA_MATHLIBNAME, luaopen_math, weir_lua_math_changes);
  open_library (L, LUA_UTF8LIBNAME, luaopen_utf8, NULL);
  open_library (L, LUA_TABLIBNAME, luaopen_table, table_changes);
  open_library (L, LUA_STRLIBNAME, luaopen_string, string_changes);
  luaL_setfuncs (L, weir_lua_pattern_functions, 0);
  guard_string_members (L);
  lua_settop (L, 0);
}

int
weir_lua_new_metatable (lua_State *L, const char *name, const luaL_Reg *methods)
{
  lua_newtable (L);
  luaL_setfuncs (L, methods, 0);
  lua_pushstring (L, name);
  lua_setfield (L, -2, "__name");
  lua_pushstring (L, name);
  lua_setfield (L, -2, "__metatable");
  return luaL_ref (L, LUA_REGISTRYINDEX);
}
