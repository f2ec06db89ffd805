/* POST /preview. Each request is tried in a process of its own, which the kernel holds to its
 * limits. Nothing that it does can then cost the run its memory, a lock or its life. */
#pragma once

#include "cli.h"

#define WEIR_PREVIEW_CPU_SECONDS 2
#define WEIR_PREVIEW_SECONDS 10
#define WEIR_PREVIEW_MEMORY_MIB 256
#define WEIR_PREVIEW_ANSWER_MIB 8

/* The child has the request as its standard input, and the pipeline's text here. */
#define WEIR_PREVIEW_PIPELINE_FD 3

/* It exits with this if the trial failed. A sanitizer that runs out of memory exits with 1. */
#define WEIR_PREVIEW_EXIT_FAILED WEIR_EXIT_WITH_ERRORS

/* Returns the HTTP status. */
guint weir_preview_request_answer (const WeirFlags *flags, const WeirPipeline *pipeline,
                                   const GString *request, GString *body);

/* A file in memory with these bytes, to be read from its start; or -1. */
int weir_memory_file_new (WeirSpan bytes, GError **error);
gboolean weir_memory_file_read (int fd, GString *out, GError **error);

/* preview-child.c */
extern const WeirVerb weir_preview_child_verb;
