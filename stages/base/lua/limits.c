/* max_steps and max_memory. */
#include "script-private.h"

#include <stdlib.h>
#include <time.h>

#define STEPS_PER_LOOK 100

/* Some single instructions are slow, such as comparing two huge strings, so steps also stand for
 * processor time: some hundred times what they usually take. */
#define MICROSECONDS_PER_STEP 2
#define CLOCK_INTERVAL (10 * G_TIME_SPAN_MILLISECOND)

int
weir_lua_note_line (WeirLua *script)
{
  lua_Debug frame;

  for (int level = 0; lua_getstack (script->L, level, &frame); level++)
    if (lua_getinfo (script->L, "l", &frame) && frame.currentline > 0)
      return script->call.line = frame.currentline;
  return script->call.line;
}

const char *
weir_lua_describe_line (WeirLua *script, int line)
{
  script->scratch_used += LUA_IDSIZE;
  return line > 0 ? weir_arena_printf (script->scratch, "%s:%d: ", script->name, line)
                  : weir_arena_printf (script->scratch, "%s: ", script->name);
}

void
weir_lua_abort_at_line (lua_State *L, GError *cause)
{
  WeirLua *script = weir_lua_get (L);

  g_prefix_error (&cause, "%s", weir_lua_describe_line (script, weir_lua_note_line (script)));
  weir_lua_abort (L, cause);
}

static void
count_instructions (lua_State *L, lua_Debug *frame)
{
  weir_lua_charge (L, STEPS_PER_LOOK);
}

/* Also the handlers of to-be-closed variables then fail at their first instruction. */
static void
interrupt (WeirLua *script)
{
  script->call.next_look = G_MAXINT64;
  lua_sethook (script->L, count_instructions, LUA_MASKCOUNT, 1);
}

void
weir_lua_abort (lua_State *L, GError *cause)
{
  WeirLua *script = weir_lua_get (L);

  if (script->call.failure == NULL)
    script->call.failure = cause;
  else if (cause != NULL)
    g_error_free (cause);
  interrupt (script);
  lua_pushboolean (L, FALSE);
  lua_error (L);
  g_assert_not_reached ();
}

void
weir_lua_fail_for_memory (WeirLua *script)
{
  if (script->call.failure != NULL)
    return;
  script->call.is_over_limit = TRUE;
  weir_fail_record (&script->call.failure, "script_limit",
                    "%sthe script needs more than its max_memory of %" G_GINT64_FORMAT " bytes",
                    weir_lua_describe_line (script, weir_lua_note_line (script)),
                    script->config->max_memory);
  weir_hint (&script->call.failure, "Look for something that grows without end, or raise it.");
}

static G_NORETURN void
abort_for_steps (lua_State *L, const char *verb)
{
  WeirLua *script = weir_lua_get (L);
  GError *error = NULL;

  script->call.is_over_limit = TRUE;
  weir_fail_record (&error, "script_limit", "%sthe script %s its max_steps of %" G_GINT64_FORMAT,
                    weir_lua_describe_line (script, weir_lua_note_line (script)), verb,
                    script->config->max_steps);
  weir_hint (&error, "Look for an endless loop or a slow pattern, or raise it.");
  weir_lua_abort (L, error);
}

void
weir_lua_check_limits (lua_State *L)
{
  WeirLua *script = weir_lua_get (L);

  if (script->call.refused_size > 0 && script->call.failure == NULL)
    weir_lua_fail_for_memory (script);
  if (script->call.failure != NULL)
    weir_lua_abort (L, NULL);
  if (script->call.steps_left < 0)
    abort_for_steps (L, "needs more than");
}

/* The thread's own clock takes a system call, so only a long call reads it. */
static gboolean
is_out_of_time (WeirLuaCall *call)
{
  gint64 now = g_get_monotonic_time (), spent;
  struct timespec clock;

  if (call->looked_at == 0)
    call->looked_at = now;
  if (now - call->looked_at < CLOCK_INTERVAL)
    return FALSE;

  call->looked_at = now;
  clock_gettime (CLOCK_THREAD_CPUTIME_ID, &clock);
  spent = clock.tv_sec * G_USEC_PER_SEC + clock.tv_nsec / 1000;
  if (call->clock_start == 0)
    call->clock_start = spent;
  spent -= call->clock_start;
  return spent > G_USEC_PER_SEC && spent / MICROSECONDS_PER_STEP > call->steps;
}

void
weir_lua_restart_clock (lua_State *L)
{
  weir_lua_get (L)->call.clock_start = 0;
}

void
weir_lua_charge (lua_State *L, gint64 steps)
{
  WeirLua *script = weir_lua_get (L);
  WeirLuaCall *call = &script->call;

  call->steps_left = steps > call->steps_left ? -1 : call->steps_left - steps;
  if (G_LIKELY (call->steps_left > call->next_look))
    return;

  weir_lua_check_limits (L);
  weir_lua_note_line (script);
  if (is_out_of_time (call))
    abort_for_steps (L, "takes too long for");
  call->next_look = MAX (call->steps_left - STEPS_PER_LOOK, -1);
}

void
weir_lua_start_limits (WeirLua *script, guint scale)
{
  gint64 steps;

  if (__builtin_mul_overflow (script->config->max_steps, MAX (scale, 1), &steps))
    steps = G_MAXINT64;
  script->call = (WeirLuaCall){ .steps = steps,
                                .steps_left = steps,
                                .next_look = MAX (steps - STEPS_PER_LOOK, -1) };
  lua_sethook (script->L, count_instructions, LUA_MASKCOUNT, STEPS_PER_LOOK);
}

static gboolean
fits (const WeirLua *script, gsize more)
{
  gsize limit = (gsize) script->config->max_memory;

  return more <= limit && script->used + script->call.held <= limit - more;
}

/* After a refusal Lua may collect its garbage and ask again. Only if that succeeds is the refusal
 * forgotten. */
gpointer
weir_lua_allocate (gpointer data, gpointer block, size_t old_size, size_t size)
{
  WeirLua *script = data;
  WeirLuaCall *call = &script->call;
  gsize had = block != NULL ? old_size : 0;
  gboolean is_retry;
  gpointer moved;

  if (size == 0)
    {
      script->used -= had;
      free (block);
      return NULL;
    }

  is_retry = call->refused_size == size && call->refused_block == block;
  if (G_UNLIKELY (size > had && !fits (script, size - had)))
    {
      /* Otherwise the block may be the stack, which cannot be read while it moves. */
      if (script->L != NULL && (is_retry || block == NULL))
        weir_lua_note_line (script);
      call->refused_size = size;
      call->refused_block = block;
      return NULL;
    }
  moved = block != NULL ? realloc (block, size) : malloc (size);
  if (moved == NULL)
    return NULL;

  if (is_retry)
    call->refused_size = 0;
  script->used += size - had;
  call->steps_left -= (gint64) (size / WEIR_LUA_BYTES_PER_STEP);
  if (G_UNLIKELY (call->steps_left < 0) && script->L != NULL)
    interrupt (script);
  return moved;
}

void
weir_lua_check_size (lua_State *L, double size)
{
  WeirLua *script = weir_lua_get (L);
  gsize bytes = (gsize) MIN (size, 0x1p62);

  if (fits (script, bytes))
    return;
  lua_gc (L, LUA_GCCOLLECT);
  weir_lua_charge (L, (gint64) (script->used / WEIR_LUA_BYTES_PER_STEP));
  if (fits (script, bytes))
    return;
  weir_lua_fail_for_memory (script);
  weir_lua_abort (L, NULL);
}

WeirArena *
weir_lua_reserve (lua_State *L, gsize size)
{
  WeirLua *script = weir_lua_get (L);

  if (G_UNLIKELY (!fits (script, size)))
    weir_lua_check_size (L, (double) size);
  script->call.held += size;
  return script->scratch;
}

gpointer
weir_lua_alloc (lua_State *L, gsize size)
{
  return weir_arena_alloc (weir_lua_reserve (L, size), size);
}

WeirSpan
weir_lua_copy_string (lua_State *L, int index)
{
  gsize length;
  const char *text = lua_tolstring (L, index, &length);

  return (WeirSpan){ weir_arena_copy (weir_lua_reserve (L, length + 8), text, length), length };
}
