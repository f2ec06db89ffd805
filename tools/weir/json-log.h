/* `--log-format json`: an object on each line of standard error. */
#pragma once

#include "pipeline.h"

/* Does nothing for "text" or NULL. Call it while there is one thread. */
gboolean weir_json_log_start (const char *format, GError **error);
/* Writes what libraries have left, and gives standard error back. */
void weir_json_log_finish (void);
gboolean weir_json_log_is_on (void);

/* Later lines carry its name, and that of the stage which they are about. */
void weir_json_log_set_pipeline (const WeirPipeline *pipeline);

/* @more is a map of further members, which may be a "message". All is redacted. */
void weir_json_log_write (const char *level, const char *message, WeirValue more);
void weir_json_log_write_mistakes (WeirDiagnostics *diagnostics);
