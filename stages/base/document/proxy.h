/* Nodes and rows as a patch sees them. These may raise. */
#pragma once

#include "patch.h"

struct WeirPatch
{
  WeirLua *script;
  int proxy_metatable, globals_metatable;
  guint64 n_runs;
  const WeirPatchScene *scene;
  GPtrArray *anchored; /* WeirNode: where the patch has put tables that it may yet change. */
};

void weir_proxies_open (lua_State *L);

/* NULL is nil. With a @read_only name, the patch cannot write to it. */
void weir_proxy_push (lua_State *L, WeirNode *node, const char *read_only);
void weir_proxy_push_row (lua_State *L);

/* The value at @index, in the memory of the documents. */
WeirValue weir_proxy_keep_value (lua_State *L, int index);
/* At the patch's end: puts the anchored tables in. */
void weir_proxies_settle (lua_State *L);
