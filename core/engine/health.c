#include "engine-private.h"
#include "log.h"

/* An idle pipeline commits nothing, so this long without a failure has to do as its recovery. */
#define QUIET_RECOVERY (30 * G_TIME_SPAN_SECOND)

/* An idle thread comes back each tick. */
#define IDLE_ABSENCE (3 * WEIR_TICK_INTERVAL)

static gboolean
has_ended (const WeirContext *context)
{
  return context->config->role == WEIR_ROLE_PROCESSOR
             ? context->engine->health.have_processors_ended
             : context->is_done;
}

/* The first stage whose thread has not come back since @time. */
static const WeirContext *
find_stuck (const WeirEngine *engine, gint64 time)
{
  for (guint i = 0; i < engine->stages->len; i++)
    {
      const WeirContext *context = engine->stages->pdata[i];

      if (!has_ended (context) && context->health.seen < time)
        return context;
    }
  return NULL;
}

/* The first destination that has had no more of its open transaction since @time. */
static const WeirContext *
find_waiting (const WeirEngine *engine, gint64 time)
{
  for (guint i = 0; i < engine->stages->len; i++)
    {
      const WeirContext *context = engine->stages->pdata[i];
      gint64 held_since = context->health.held_since;

      if (!has_ended (context) && held_since != 0 && held_since < time)
        return context;
    }
  return NULL;
}

void
weir_health_begin_attempt (WeirEngine *engine)
{
  gint64 now = g_get_monotonic_time ();

  pthread_mutex_lock (&engine->lock);
  for (guint i = 0; i < engine->stages->len; i++)
    {
      WeirContext *context = engine->stages->pdata[i];

      context->health.seen = now;
      context->health.held_since = 0;
    }
  engine->health.have_processors_ended = FALSE;
  engine->health.seen = engine->health.running_since = now;
  pthread_mutex_unlock (&engine->lock);
}

/* A write that hangs until it times out also runs for long without a failure, so the stages must
 * be idle as well. */
static gboolean
has_recovered (const WeirEngine *engine, gint64 now)
{
  return engine->has_progressed
         || (now - engine->health.running_since
                 > MIN (engine->pipeline->health_timeout, QUIET_RECOVERY)
             && !engine->is_aborted && find_stuck (engine, now - IDLE_ABSENCE) == NULL
             && find_waiting (engine, now) == NULL);
}

void
weir_health_watch_attempt (WeirEngine *engine)
{
  gint64 now = g_get_monotonic_time ();

  pthread_mutex_lock (&engine->lock);
  engine->health.seen = now;
  if (engine->health.failing_since != 0 && has_recovered (engine, now))
    engine->health.failing_since = 0;
  pthread_mutex_unlock (&engine->lock);
}

void
weir_health_end_attempt (WeirEngine *engine, const GError *failure)
{
  WeirHealth *health = &engine->health;
  char *message = failure != NULL ? weir_redact (failure->message) : NULL;

  pthread_mutex_lock (&engine->lock);
  health->seen = g_get_monotonic_time ();
  if (failure == NULL || (health->running_since != 0 && engine->has_progressed))
    health->failing_since = 0;
  if (failure != NULL && health->failing_since == 0)
    health->failing_since = health->seen;
  health->running_since = 0;
  g_free (health->last_failure);
  health->last_failure = message;
  pthread_mutex_unlock (&engine->lock);
}

static const char *
find_stage_problem (const WeirEngine *engine, gint64 deadline, WeirArena *arena)
{
  const WeirContext *stuck = find_stuck (engine, deadline);
  const WeirContext *waiting = find_waiting (engine, deadline);

  /* They share a thread, so there is no telling which. */
  if (stuck != NULL && stuck->config->role == WEIR_ROLE_PROCESSOR)
    return "a processor has been stuck for longer than health_timeout";
  if (stuck != NULL)
    return weir_arena_printf (arena, "stage \"%s\" has been stuck for longer than health_timeout",
                              stuck->config->id);
  if (waiting != NULL)
    return weir_arena_printf (
        arena,
        "stage \"%s\" has waited for the rest of a transaction for longer than health_timeout",
        waiting->config->id);
  return NULL;
}

static const char *
find_problem (const WeirEngine *engine, WeirArena *arena)
{
  const WeirHealth *health = &engine->health;
  gint64 limit = engine->pipeline->health_timeout, now = g_get_monotonic_time ();
  gboolean is_running = health->running_since != 0;
  const char *problem;

  /* The time of an attempt that may yet turn out well is not held against it. */
  if (health->failing_since != 0
      && (is_running ? health->running_since : now) - health->failing_since > limit)
    return weir_arena_printf (arena, "attempts have failed for longer than health_timeout: %s",
                              health->last_failure);

  problem = is_running ? find_stage_problem (engine, now - limit, arena) : NULL;
  if (problem != NULL || now - health->seen <= limit)
    return problem;
  return is_running ? "closing a stage or writing the state has taken longer than health_timeout"
                    : "opening the stages has taken longer than health_timeout";
}

WeirVerdict
weir_engine_judge (WeirEngine *engine, WeirArena *arena)
{
  const WeirHealth *health = &engine->health;
  WeirVerdict verdict = { 0 };

  pthread_mutex_lock (&engine->lock);
  verdict.problem = find_problem (engine, arena);
  verdict.has_started = health->running_since != 0 || health->last_failure != NULL;
  verdict.is_ready = health->running_since != 0 && !engine->is_aborted && !engine->is_stopping;
  if (engine->is_stopping)
    verdict.outcome = "stopping";
  else if (health->running_since != 0)
    verdict.outcome = "running";
  else if (health->last_failure != NULL)
    verdict.outcome = weir_arena_printf (arena, "retrying: %s", health->last_failure);
  else
    verdict.outcome = "starting";
  pthread_mutex_unlock (&engine->lock);
  return verdict;
}
