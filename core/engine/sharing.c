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
  const WeirEngine *engine = context->engine;

  return engine->own_partitions != NULL && context->config->role == WEIR_ROLE_ERRORS
             ? engine->errors_partition
             : (const char *const *) engine->own_partitions;
}

/* Each worker has an error store of its own, whose name is saved under an id that no stage has. */
gboolean
weir_engine_name_errors_partition (WeirEngine *engine, GError **error)
{
  g_autoptr (WeirCheckpoint) nothing = weir_checkpoint_new ();
  g_autofree char *name = NULL;

  engine->errors_partition[0] = WEIR_ERRORS_PARTITION;
  if (engine->own_partitions == NULL || engine->error_destinations->len == 0)
    return TRUE;
  if (!weir_state_load_marks (engine->state, "", nothing, &name, error))
    return FALSE;
  if (name == NULL)
    {
      name = g_strdup_printf (WEIR_ERRORS_PARTITION " %08x%08x", g_random_int (), g_random_int ());
      if (!weir_state_save_marks (engine->state, "", nothing, name, error))
        return FALSE;
    }
  engine->errors_partition[0] = g_intern_string (name);
  return TRUE;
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
