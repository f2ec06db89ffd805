/* Runs one test on one pipeline. */
#pragma once

#include "engine.h"
#include "test-file.h"

/* Returns: (transfer full): lines that say how it failed; none if it passed. */
char *weir_test_run (const WeirTest *test, const WeirPipeline *pipeline, WeirEngine *engine);
