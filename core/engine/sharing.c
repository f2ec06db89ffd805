/* An origin that shares its source's partitions with other processes. Its share is fixed for an
 * attempt, so a hand-over is a stop at a checkpoint and a start like any other. */
#include "engine-private.h"

void
weir_context_share_partitions (WeirContext *context, const char *const *own)
{
  g_strfreev (context->engine->own_partitions);
  context->engine->own_partitions = g_strdupv ((char **) own);
}

const char *const *
weir_context_get_own_partitions (const WeirContext *context)
{
  return (const char *const *) context->engine->own_partitions;
}

void
weir_context_add_shared_mark (WeirContext *context, const WeirMark *mark)
{
  WeirMark sourced = *mark;

  sourced.source = context->engine->source;
  weir_checkpoint_set (context->engine->shared_marks, &sourced);
}

void
weir_context_reopen (WeirContext *context)
{
  context->engine->wants_reopening = TRUE;
}

void
weir_context_keep (WeirContext *context, gpointer data, GDestroyNotify destroy)
{
  if (context->kept != NULL)
    context->destroy_kept (context->kept);
  context->kept = data;
  context->destroy_kept = destroy;
}

gpointer
weir_context_get_kept (const WeirContext *context)
{
  return context->kept;
}
