#include "lag-sampler.h"

#include <pthread.h>

#define INTERVAL_SECONDS 10
/* Longer than any scrape interval that Prometheus copes with. */
#define ATTENTION_SPAN (10 * G_TIME_SPAN_MINUTE)

static const WeirLag unmeasured = { -1, -1, .messages_behind = -1 };

struct WeirLagSampler
{
  WeirEngine *running, *measuring;
  pthread_t thread;

  pthread_mutex_t lock;
  pthread_cond_t wake;
  gboolean has_thread;
  gint64 asked_at;
  WeirLag lag;
};

static WeirLag
measure (WeirLagSampler *sampler)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  WeirReport *report = weir_engine_report_live (sampler->running, arena);

  weir_engine_measure_lag (sampler->measuring, report, arena);
  report->lag.labels = NULL;
  return report->lag;
}

static void *
sample (void *data)
{
  WeirLagSampler *sampler = data;

  /* A source that is down, or has lost its log, is in the run's own log. */
  weir_log_mute_thread ();
  pthread_mutex_lock (&sampler->lock);
  while (!weir_engine_is_stopping (sampler->measuring))
    {
      gboolean is_wanted = g_get_monotonic_time () - sampler->asked_at < ATTENTION_SPAN;
      struct timespec due;
      WeirLag lag;

      pthread_mutex_unlock (&sampler->lock);
      lag = is_wanted ? measure (sampler) : unmeasured;
      pthread_mutex_lock (&sampler->lock);
      sampler->lag = lag;

      clock_gettime (CLOCK_MONOTONIC, &due);
      due.tv_sec += INTERVAL_SECONDS;
      for (int result = 0; result == 0 && !weir_engine_is_stopping (sampler->measuring);)
        result = pthread_cond_timedwait (&sampler->wake, &sampler->lock, &due);
    }
  pthread_mutex_unlock (&sampler->lock);
  return NULL;
}

WeirLagSampler *
weir_lag_sampler_new (const WeirLoaded *loaded)
{
  WeirLagSampler *sampler = g_new (WeirLagSampler, 1);
  pthread_condattr_t attributes;

  *sampler = (WeirLagSampler){
    .running = loaded->engine,
    .measuring = weir_engine_new (loaded->pipeline, &(WeirEngineSettings){ .only_measures = TRUE }),
    .lag = unmeasured,
  };
  pthread_mutex_init (&sampler->lock, NULL);
  pthread_condattr_init (&attributes);
  pthread_condattr_setclock (&attributes, CLOCK_MONOTONIC);
  pthread_cond_init (&sampler->wake, &attributes);
  pthread_condattr_destroy (&attributes);
  return sampler;
}

void
weir_lag_sampler_free (WeirLagSampler *sampler)
{
  pthread_mutex_lock (&sampler->lock);
  weir_engine_stop (sampler->measuring);
  pthread_cond_signal (&sampler->wake);
  pthread_mutex_unlock (&sampler->lock);
  if (sampler->has_thread)
    pthread_join (sampler->thread, NULL);

  weir_engine_free (sampler->measuring);
  pthread_cond_destroy (&sampler->wake);
  pthread_mutex_destroy (&sampler->lock);
  g_free (sampler);
}

WeirLag
weir_lag_sampler_get (WeirLagSampler *sampler)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  /* Before that, the source may have nothing to measure against. */
  gboolean has_started = weir_engine_judge (sampler->running, arena).has_started;
  WeirLag lag;

  pthread_mutex_lock (&sampler->lock);
  sampler->asked_at = g_get_monotonic_time ();
  if (!sampler->has_thread && has_started)
    sampler->has_thread = pthread_create (&sampler->thread, NULL, sample, sampler) == 0;
  lag = sampler->lag;
  pthread_mutex_unlock (&sampler->lock);
  return lag;
}
