/* Where `weir new` and `weir import` put a pipeline. */
#pragma once

#include "draft.h"

/* Fails if something is at @path, which may be NULL. */
gboolean weir_output_check (const char *path, GError **error);

/* Prints the pipeline. With a @path it makes that file, and the editors' schema beside it unless
 * one is there. */
gboolean weir_output_write (const WeirDraft *pipeline, const char *path, GError **error);
