/* The matcher that counts its steps, against the one that comes with Lua. */
#include "script-private.h"

#include <lualib.h>

static const char comparison[] =
    "math.randomseed(7)\n"
    "local pieces = {'a', 'b', '.', '%a', '%d', '%s', '%W', '%p', '%u', '%.', '[ab]', '[^a]',\n"
    "  '[a-c1]', '[]]', '[%d-]', '[^%s]', '*', '+', '-', '?', '(', ')', '()', '(a*)', '(.-)', "
    "'^',\n"
    "  '$', '%1', '%b()', '%baa', '%f[%w]', '%f[^a]', '%', '[', ']', '\\0', '\\xe9'}\n"
    "local letters = {'a', 'a', 'b', 'c', 'B', '1', ' ', '\\v', '(', ')', '.', '-', ']', '\\0',\n"
    "  '\\xe9'}\n"
    "local replacements = {'', '<%0>', '%1%%', '%2', '%', 7, {a = 'A', b = false}, string.upper}\n"
    "local function draw(from, most)\n"
    "  local text = ''\n"
    "  for _ = 1, math.random(0, most) do text = text .. from[math.random(#from)] end\n"
    "  return text\n"
    "end\n"
    "local function show(ok, ...)\n"
    "  return ok and string.format(('%q,'):rep(select('#', ...)), ...) or 'error'\n"
    "end\n"
    "local function gather(library, ...)\n"
    "  local all = {}\n"
    "  for a, b in library.gmatch(...) do all[#all + 1] = show(true, a, b) end\n"
    "  return table.concat(all)\n"
    "end\n"
    "local function try(library, text, pattern, start, replacement)\n"
    "  return table.concat({show(pcall(library.find, text, pattern, start)),\n"
    "    show(pcall(library.find, text, pattern, start, true)),\n"
    "    show(pcall(library.match, text, pattern, start)),\n"
    "    show(pcall(gather, library, text, pattern, start)),\n"
    "    show(pcall(library.gsub, text, pattern, replacement, start))}, '|')\n"
    "end\n"
    "local matches = 0\n"
    "for _ = 1, 20000 do\n"
    "  local text, pattern = draw(letters, 8), draw(pieces, 4)\n"
    "  local start = math.random(3) == 1 and math.random(-10, 10) or nil\n"
    "  local replacement = replacements[math.random(#replacements)]\n"
    "  local expected = try(string, text, pattern, start, replacement)\n"
    "  local found = try(own, text, pattern, start, replacement)\n"
    "  assert(found == expected, ('%q in %q: %s, not %s'):format(pattern, text, found, expected))\n"
    "  matches = matches + (expected:find('^%d') and 1 or 0)\n"
    "end\n"
    "assert(matches > 2000)\n";

static void
test_agrees_with_lua (void)
{
  WeirLuaConfig config = { .max_steps = G_MAXINT64 };
  WeirLua script = { .L = luaL_newstate (), .config = &config };
  lua_State *L = script.L;

  *(WeirLua **) lua_getextraspace (L) = &script;
  weir_lua_start_limits (&script, 1);
  luaL_openlibs (L);
  lua_newtable (L);
  luaL_setfuncs (L, weir_lua_pattern_functions, 0);
  lua_setglobal (L, "own");

  g_assert_cmpstr (luaL_dostring (L, comparison) ? lua_tostring (L, -1) : NULL, ==, NULL);
  lua_close (L);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/lua/pattern/agrees-with-lua", test_agrees_with_lua);
  return g_test_run ();
}
