/* Whether a run is getting anywhere. The engine's threads leave notes, and any thread may judge. */
#pragma once

#include "engine.h"

#include <stdatomic.h>

/* All times are monotonic. */
typedef struct
{
  _Atomic gint64 seen;       /* When its thread last came back from a call. */
  _Atomic gint64 held_since; /* A destination's last write, while a transaction is open; or 0. */
} WeirStageHealth;

typedef struct
{
  atomic_bool have_processors_ended;

  /* Under the engine's lock. */
  gint64 seen;          /* The same, for the thread that opens, watches and closes the stages. */
  gint64 running_since; /* 0 between attempts. */
  gint64 failing_since; /* 0 once the pipeline has recovered. */
  char *last_failure;
} WeirHealth;

/* Every stage has opened, and the threads are about to start. */
void weir_health_begin_attempt (WeirEngine *engine);
/* A few times a second during an attempt. */
void weir_health_watch_attempt (WeirEngine *engine);
/* Also for one that did not open. @failure may be NULL. */
void weir_health_end_attempt (WeirEngine *engine, const GError *failure);
