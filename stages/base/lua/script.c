/* Loading a script, calling it, and what becomes of its errors. */
#include "script-private.h"

#define MAX_MESSAGE 2000
#define MAX_IDLE_SCRATCH ((gsize) 256 * 1024)

const WeirOption weir_lua_limit_options[] = {
  { .name = "max_steps",
    .type = WEIR_OPTION_INTEGER,
    .default_value = "1000000",
    .offset = G_STRUCT_OFFSET (WeirLuaConfig, max_steps),
    .summary = "The most Lua instructions, or like work, that the script may spend on a record." },
  { .name = "max_memory",
    .type = WEIR_OPTION_SIZE,
    .default_value = "64MiB",
    .offset = G_STRUCT_OFFSET (WeirLuaConfig, max_memory),
    .summary = "The most memory that the script may hold, with what it makes in one call." },
  { 0 },
};

const WeirOption weir_lua_options[] = {
  { .name = "script",
    .type = WEIR_OPTION_SCRIPT,
    .offset = G_STRUCT_OFFSET (WeirLuaConfig, script),
    .summary = "The text of a Lua script." },
  { .name = "script_file",
    .type = WEIR_OPTION_STRING,
    .offset = G_STRUCT_OFFSET (WeirLuaConfig, script_file),
    .summary = "A file that holds the script instead." },
  { .type = WEIR_OPTION_GROUP, .members = weir_lua_limit_options },
  { 0 },
};

const char *
weir_lua_config_get_option (const WeirLuaConfig *config)
{
  return config->script_file != NULL ? "script_file" : config->script != NULL ? "script" : NULL;
}

const char *
weir_lua_get_text (const WeirLua *script)
{
  return script->text;
}

gpointer
weir_lua_get_data (lua_State *L)
{
  return weir_lua_get (L)->prepare_data;
}

gboolean
weir_lua_has_handler (const WeirLua *script, guint handler)
{
  return script->handlers[handler].reference != LUA_REFNIL;
}

void
weir_lua_push_handler (lua_State *L, guint handler)
{
  WeirLua *script = weir_lua_get (L);

  /* What is wrong with its result is found when none of its lines is running. */
  script->call.line = script->handlers[handler].line;
  lua_rawgeti (L, LUA_REGISTRYINDEX, script->handlers[handler].reference);
}

void
weir_lua_raise (lua_State *L, GError *cause)
{
  char message[MAX_MESSAGE];

  g_strlcpy (message, cause->message, sizeof message);
  g_error_free (cause);
  luaL_error (L, "%s", message);
  g_assert_not_reached ();
}

int
weir_lua_anchor (lua_State *L)
{
  WeirLua *script = weir_lua_get (L);

  if (script->call.n_anchors == 0)
    {
      lua_createtable (L, 4, 0);
      lua_rawseti (L, LUA_REGISTRYINDEX, script->anchors);
    }
  lua_rawgeti (L, LUA_REGISTRYINDEX, script->anchors);
  lua_insert (L, -2);
  lua_rawseti (L, -2, ++script->call.n_anchors);
  lua_pop (L, 1);
  return script->call.n_anchors;
}

void
weir_lua_push_anchored (lua_State *L, int anchor)
{
  lua_rawgeti (L, LUA_REGISTRYINDEX, weir_lua_get (L)->anchors);
  lua_rawgeti (L, -1, anchor);
  lua_remove (L, -2);
}

static const char *
get_text_member (lua_State *L, const char *name)
{
  lua_pushstring (L, name);
  return lua_rawget (L, 1) == LUA_TSTRING ? lua_tostring (L, -1) : NULL;
}

/* Runs where the error was raised, so that the line is still known. It runs none of the script. */
static int
note_error (lua_State *L)
{
  WeirLua *script = weir_lua_get (L);
  const char *message = NULL, *sqlstate = NULL, *place = "";
  char *valid;

  if (script->call.failure != NULL)
    return 1;
  if (lua_istable (L, 1))
    {
      message = get_text_member (L, "message");
      sqlstate = get_text_member (L, "sqlstate");
    }
  else
    message = lua_tostring (L, 1);
  if (message == NULL)
    message = "the script raised an error with no message";
  if (!g_str_has_prefix (message, script->name) || message[strlen (script->name)] != ':')
    place = weir_lua_describe_line (script, weir_lua_note_line (script));

  valid = g_utf8_make_valid (message, (gssize) strnlen (message, MAX_MESSAGE));
  g_clear_error (&script->call.raised);
  weir_fail_record (&script->call.raised, "script_error", "%s%s", place,
                    g_strdelimit (valid, "\r\n", ' '));
  g_free (valid);
  if (sqlstate != NULL && strlen (sqlstate) == 5 && g_str_is_ascii (sqlstate))
    weir_error_set_sqlstate (&script->call.raised, sqlstate);
  return 1;
}

typedef struct
{
  WeirLuaFunc func;
  gpointer data;
} Body;

static int
run_body (lua_State *L)
{
  const Body *body = lua_touserdata (L, 1);

  lua_pop (L, 1);
  body->func (L, body->data);
  return 0;
}

static gboolean
run (WeirLua *script, guint scale, WeirLuaFunc func, gpointer data, GError **error)
{
  WeirLuaCall *call = &script->call;
  lua_State *L = script->L;
  Body body = { func, data };
  int status;

  script->scratch_used += call->held;
  if (script->scratch_used > MAX_IDLE_SCRATCH)
    {
      weir_arena_unref (script->scratch);
      script->scratch = weir_arena_new ();
      script->scratch_used = 0;
    }
  weir_lua_start_limits (script, scale);

  lua_pushcfunction (L, note_error);
  lua_pushcfunction (L, run_body);
  lua_pushlightuserdata (L, &body);
  status = lua_pcall (L, 1, 0, 1);
  lua_settop (L, 0);
  script->call_number++;
  if (call->n_anchors > 0)
    {
      lua_pushboolean (L, FALSE);
      lua_rawseti (L, LUA_REGISTRYINDEX, script->anchors);
    }

  if (status == LUA_ERRMEM || call->refused_size > 0)
    weir_lua_fail_for_memory (script);
  if (status == LUA_OK && call->failure == NULL)
    return TRUE;

  if (call->failure == NULL && call->raised == NULL)
    weir_fail_record (&call->raised, "script_error", "%sstack overflow",
                      weir_lua_describe_line (script, call->line));
  g_propagate_error (error, call->failure != NULL ? g_steal_pointer (&call->failure)
                                                  : g_steal_pointer (&call->raised));
  g_clear_error (&call->raised);
  return FALSE;
}

static void
refuse_handler (lua_State *L, const char *found)
{
  const WeirLua *script = weir_lua_get (L);
  GPtrArray *names = g_ptr_array_new ();
  GError *error = NULL;
  char *hint;

  for (guint i = 0; script->handler_names[i] != NULL; i++)
    g_ptr_array_add (names, (gpointer) script->handler_names[i]);
  if (found == NULL)
    weir_fail (&error, WEIR_ERROR_INVALID, "the script defines no handler");
  else if (g_str_has_prefix (found, "on_") || weir_suggest (found, names) != NULL
           || (g_str_has_prefix (found, "on") && g_ascii_isupper (found[2])))
    weir_fail (&error, WEIR_ERROR_INVALID, "function \"%s\" is not a handler of this stage", found);

  hint = weir_suggest_hint (found != NULL ? found : "", names, "The handlers are");
  weir_hint (&error, "%s %s", hint,
             found != NULL ? "Any other function with such a name must be local."
                           : "Define one as a global function, without \"local\".");
  g_free (hint);
  g_ptr_array_unref (names);
  if (error != NULL)
    weir_lua_abort (L, error);
}

static void
find_handlers (lua_State *L, WeirLua *script)
{
  gboolean has_any = FALSE;
  lua_Debug function;

  lua_pushglobaltable (L);
  for (lua_pushnil (L); lua_next (L, -2) != 0; lua_pop (L, 1))
    if (lua_type (L, -2) == LUA_TSTRING && lua_isfunction (L, -1) && !lua_iscfunction (L, -1)
        && !g_strv_contains (script->handler_names, lua_tostring (L, -2)))
      refuse_handler (L, lua_tostring (L, -2));

  for (guint i = 0; script->handler_names[i] != NULL; i++)
    {
      lua_pushstring (L, script->handler_names[i]);
      if (lua_rawget (L, -2) != LUA_TNIL && !lua_isfunction (L, -1))
        luaL_error (L, "\"%s\" is not a function", script->handler_names[i]);
      script->handlers[i].reference = luaL_ref (L, LUA_REGISTRYINDEX);
      if (!weir_lua_has_handler (script, i))
        continue;
      has_any = TRUE;
      weir_lua_push_handler (L, i);
      lua_getinfo (L, ">S", &function);
      script->handlers[i].line = function.linedefined;
    }
  if (!has_any)
    refuse_handler (L, NULL);
}

static void
load (lua_State *L, gpointer data)
{
  WeirLua *script = data;

  lua_pushboolean (L, FALSE);
  script->anchors = luaL_ref (L, LUA_REGISTRYINDEX);
  weir_lua_open_sandbox (L);
  weir_lua_open_values (L);
  weir_lua_open_rows (L);
  weir_lua_open_module (L);
  if (script->prepare != NULL)
    script->prepare (L, script->prepare_data);
  lua_settop (L, 0);

  if (luaL_loadbufferx (L, script->text, strlen (script->text),
                        lua_pushfstring (L, "=%s", script->name), "t")
      != LUA_OK)
    lua_error (L);
  if (script->handler_names == NULL)
    {
      script->handlers[0].reference = luaL_ref (L, LUA_REGISTRYINDEX);
      return;
    }
  script->is_loading = TRUE;
  lua_call (L, 0, 0);
  script->is_loading = FALSE;
  find_handlers (L, script);
}

static gboolean
start (WeirLua *script, GError **error)
{
  GError *cause = NULL;

  g_clear_pointer (&script->L, lua_close);
  script->call.held = 0;
  script->L = lua_newstate (weir_lua_allocate, script);
  if (script->L == NULL)
    return weir_fail (error, WEIR_ERROR_INVALID, "\"max_memory\" is too small for Lua to start");

  *(WeirLua **) lua_getextraspace (script->L) = script;

  /* Each call leaves a few small objects behind, and little else changes. */
  lua_gc (script->L, LUA_GCGEN, 0, 0);
  if (run (script, 1, load, script, &cause))
    return TRUE;
  cause->code = WEIR_ERROR_INVALID;
  g_propagate_error (error, cause);
  return FALSE;
}

gboolean
weir_lua_call (WeirLua *script, guint scale, WeirLuaFunc body, gpointer data, GError **error)
{
  /* What a runaway call left in the script's variables would fail the calls after it. */
  if (G_UNLIKELY (script->call.is_over_limit))
    {
      lua_gc (script->L, LUA_GCCOLLECT);
      if (script->used > (gsize) script->config->max_memory / 4)
        {
          weir_context_log (script->context, WEIR_LOG_WARNING,
                            "the script starts afresh, to free what its variables hold");
          script->scratch_used += script->call.held;
          if (!start (script, error))
            return FALSE;
        }
    }
  return run (script, scale, body, data, error);
}

static gboolean
read_text (WeirLua *script, GError **error)
{
  const WeirLuaConfig *config = script->config;
  g_autoptr (GError) cause = NULL;
  g_autofree char *path = NULL, *text = NULL, *name = NULL;
  gsize length;

  if ((config->script == NULL) == (config->script_file == NULL))
    return weir_fail (error, WEIR_ERROR_INVALID, "give either \"script\" or \"script_file\"");
  if (config->script != NULL)
    {
      script->name = g_strdup ("script");
      script->text = g_strdup (config->script);
      return TRUE;
    }

  path = weir_context_resolve_path (script->context, config->script_file);
  if (!g_file_get_contents (path, &text, &length, &cause))
    return weir_fail (error, WEIR_ERROR_INVALID, "could not read the script: %s", cause->message);
  if (!g_utf8_validate (text, (gssize) length, NULL))
    {
      weir_fail (error, WEIR_ERROR_INVALID, "script \"%s\" is not UTF-8 text", config->script_file);
      return weir_hint (error, "Save it as UTF-8. Compiled scripts are not taken.");
    }

  /* Lua would cut a longer name short. */
  name = g_path_get_basename (path);
  script->name = g_strdup (strlen (name) < LUA_IDSIZE ? name : "script");
  script->text = g_strdup (g_str_has_prefix (text, "\xef\xbb\xbf") ? text + 3 : text);
  return TRUE;
}

static WeirLua *
script_new (WeirContext *context, const WeirLuaConfig *config, guint n_handlers,
            WeirLuaFunc prepare, gpointer data)
{
  WeirLua *script = g_new0 (WeirLua, 1);

  script->context = context;
  script->config = config;
  script->handlers = g_malloc0_n (n_handlers, sizeof *script->handlers);
  script->prepare = prepare;
  script->prepare_data = data;
  script->scratch = weir_arena_new ();
  script->call_number = 1;
  script->zones =
      g_hash_table_new_full (g_str_hash, g_str_equal, g_free, (GDestroyNotify) g_time_zone_unref);
  return script;
}

WeirLua *
weir_lua_new (WeirContext *context, const WeirLuaConfig *config, const char *const *handlers,
              WeirLuaFunc prepare, gpointer data, GError **error)
{
  g_autoptr (WeirLua) script =
      script_new (context, config, g_strv_length ((char **) handlers), prepare, data);

  script->handler_names = handlers;
  if (!read_text (script, error))
    return NULL;
  weir_lua_find_hints (script);
  return start (script, error) ? g_steal_pointer (&script) : NULL;
}

WeirLua *
weir_lua_new_chunk (WeirContext *context, const WeirLuaConfig *limits, const char *name,
                    const char *text, WeirLuaFunc prepare, gpointer data, GError **error)
{
  g_autoptr (WeirLua) script = script_new (context, limits, 1, prepare, data);

  script->name = g_strdup (strlen (name) < LUA_IDSIZE ? name : "script");
  script->text = g_strdup (text);
  weir_lua_find_hints (script);
  return start (script, error) ? g_steal_pointer (&script) : NULL;
}

void
weir_lua_free (WeirLua *script)
{
  g_clear_pointer (&script->L, lua_close);
  g_clear_pointer (&script->hints, g_hash_table_unref);
  g_clear_pointer (&script->moves, g_hash_table_unref);
  g_hash_table_unref (script->zones);
  weir_arena_unref (script->scratch);
  g_free (script->handlers);
  g_free (script->name);
  g_free (script->text);
  g_free (script);
}
