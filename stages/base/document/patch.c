#include "proxy.h"

/* On the patch's first line, so that its line numbers stay. */
#define PROLOGUE "local this <const>, row <const>, old <const> = ...; "
/* So that a loop cannot keep the store busy. */
#define STEPS_PER_DOCUMENT 100

static const WeirPatchScene *
get_scene (lua_State *L)
{
  return ((const WeirPatch *) weir_lua_get_data (L))->scene;
}

/* Of the id that is the first argument. With @may_be_none, what cannot be an id gives NULL. */
static WeirDocument *
get_document (lua_State *L, gboolean may_be_none)
{
  const WeirPatchScene *scene = get_scene (L);
  guint n_known = g_hash_table_size (scene->cache->by_id);
  WeirDocument *document;
  GError *error = NULL;
  WeirSpan id;

  luaL_checktype (L, 1, LUA_TSTRING);
  id = weir_lua_copy_string (L, 1);
  luaL_argcheck (L, weir_utf8_validate (id), 1, "an id must be UTF-8");
  if (!weir_cache_check_id (scene->cache, id, may_be_none ? NULL : &error))
    {
      if (may_be_none)
        return NULL;
      weir_lua_abort_at_line (L, error);
    }

  weir_lua_charge (L, STEPS_PER_DOCUMENT);
  document = weir_cache_get (scene->cache, id.data, &error);
  if (document == NULL)
    weir_lua_abort (L, error);
  if (g_hash_table_size (scene->cache->by_id) > n_known)
    {
      scene->note_miss (scene, id.data);
      weir_lua_restart_clock (L);
    }
  return document;
}

static int
patch_load (lua_State *L)
{
  WeirCache *cache = get_scene (L)->cache;
  WeirDocument *document = lua_isnoneornil (L, 1) ? NULL : get_document (L, TRUE);
  WeirNode *body = document != NULL ? weir_document_get_body (cache, document) : NULL;

  weir_proxy_push (L, body != NULL ? weir_node_copy (&cache->journal, body) : NULL, NULL);
  return 1;
}

static int
patch_put (lua_State *L)
{
  const WeirPatchScene *scene = get_scene (L);
  WeirDocument *document = get_document (L, FALSE);
  WeirValue body = weir_proxy_keep_value (L, 2);

  luaL_argcheck (L, body.type == WEIR_TYPE_MAP, 2, "a document is a table of named properties");
  if (document == scene->document)
    return luaL_error (L, "\"%s\" is the document that is being patched; change \"this\" instead",
                       document->stored.id);
  weir_document_set_body (scene->cache, document, body);
  lua_settop (L, 1);
  return 1;
}

static int
patch_del (lua_State *L)
{
  WeirCache *cache = get_scene (L)->cache;
  WeirDocument *document = get_document (L, FALSE);

  lua_pushboolean (L, weir_document_get_body (cache, document) != NULL);
  weir_document_delete (cache, document);
  return 1;
}

static int
patch_id (lua_State *L)
{
  lua_pushstring (L, get_scene (L)->document->stored.id);
  return 1;
}

static void
prepare (lua_State *L, gpointer data)
{
  static const luaL_Reg functions[] = {
    { "load", patch_load }, { "put", patch_put }, { "del", patch_del }, { "id", patch_id }, { 0 }
  };
  WeirPatch *patch = data;

  weir_proxies_open (L);
  patch->globals_metatable = weir_lua_new_metatable (L, "globals", (const luaL_Reg[]){ { 0 } });
  lua_rawgeti (L, LUA_REGISTRYINDEX, patch->globals_metatable);
  lua_pushglobaltable (L);
  luaL_setfuncs (L, functions, 0);
  lua_setfield (L, -2, "__index");
}

WeirPatch *
weir_patch_new (WeirContext *context, const WeirLuaConfig *limits, const char *name,
                const char *text, GError **error)
{
  g_autofree char *whole = g_strconcat (PROLOGUE, text, NULL);
  WeirPatch *patch = g_new0 (WeirPatch, 1);

  patch->anchored = g_ptr_array_new ();
  patch->script = weir_lua_new_chunk (context, limits, name, whole, prepare, patch, error);
  if (patch->script != NULL)
    return patch;
  if (g_regex_match_simple ("\\$(row|old)|\\|\\||&&|\\?|\\b(const|var|let) ", text, G_REGEX_RAW, 0))
    weir_hint (error, "A patch is Lua: write row for $row, local for const, \"or\" for ||, and "
                      "\"a and b or c\" for a ? b : c.");
  weir_patch_free (patch);
  return NULL;
}

void
weir_patch_free (WeirPatch *patch)
{
  g_clear_pointer (&patch->script, weir_lua_free);
  g_ptr_array_unref (patch->anchored);
  g_free (patch);
}

static void
run (lua_State *L, gpointer data)
{
  const WeirPatch *patch = data;
  const WeirPatchScene *scene = patch->scene;

  /* Each run has globals of its own, as a restart must not change what a patch does. */
  weir_lua_push_handler (L, 0);
  lua_newtable (L);
  lua_rawgeti (L, LUA_REGISTRYINDEX, patch->globals_metatable);
  lua_setmetatable (L, -2);
  lua_setupvalue (L, -2, 1);

  weir_proxy_push (L, weir_document_get_body (scene->cache, scene->document), NULL);
  weir_proxy_push_row (L);
  weir_proxy_push (L, scene->old, "old");
  lua_call (L, 3, 0);
  weir_proxies_settle (L);
}

gboolean
weir_patch_run (WeirPatch *patch, const WeirPatchScene *scene, GError **error)
{
  patch->scene = scene;
  patch->n_runs++;
  g_ptr_array_set_size (patch->anchored, 0);
  return weir_lua_call (patch->script, 1, run, patch, error);
}
