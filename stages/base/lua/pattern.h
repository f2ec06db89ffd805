/* Lua's patterns, matched with every step counted. */
#pragma once

#include "script-private.h"

#define WEIR_LUA_MAX_CAPTURES 32

typedef struct
{
  const char *start;
  const char *end; /* NULL while it is open. */
  gboolean is_position;
} WeirLuaCapture;

typedef struct
{
  lua_State *L;
  const char *text, *text_end, *pattern, *pattern_end;
  gsize work; /* Not yet charged. */
  guint n_captures;
  WeirLuaCapture captures[WEIR_LUA_MAX_CAPTURES];
} WeirLuaMatcher;

/* Returns the end of a match that starts at @at, or NULL. A leading ^ is the caller's business. */
const char *weir_lua_match (WeirLuaMatcher *matcher, const char *at);
