/* `weir snapshot` and `weir errors replay`. An attempt takes the requests that are open when it
 * starts, and the origin plans its copies in `seek`. A later request ends the attempt at a
 * checkpoint, and the next one takes it. */
#include "engine-private.h"

gboolean
weir_engine_check_copies (const WeirEngine *engine, GError **error)
{
  if ((engine->origin->flags & WEIR_STAGE_COPIES_TABLES) != 0)
    return TRUE;
  weir_fail (error, WEIR_ERROR_INVALID, "origin \"%s\" does not copy tables",
             engine->origin->config->id);
  return weir_hint (error, "To read its source again from the start, run `weir reset`.");
}

static gboolean
check_request (WeirEngine *engine, const WeirRequest *request, GError **error)
{
  for (guint i = 0; request->tables[i] != NULL; i++)
    if (!weir_graph_find_table (engine, request->tables[i], error))
      return FALSE;
  return TRUE;
}

gboolean
weir_engine_take_requests (WeirEngine *engine, GError **error)
{
  g_clear_pointer (&engine->requests, g_array_unref);
  engine->requests = weir_requests_list (engine->state, error);
  engine->wants_reopening = FALSE;
  engine->was_cut_to_reopen = FALSE;
  engine->has_ended_copies = FALSE;

  for (guint i = engine->requests != NULL ? engine->requests->len : 0; i-- > 0;)
    {
      const WeirRequest *request = &g_array_index (engine->requests, WeirRequest, i);
      g_autoptr (GError) refusal = NULL;

      engine->last_request = MAX (engine->last_request, request->id);
      if (request->kind == WEIR_REQUEST_REPLAY
          || (!engine->settings.only_replays && weir_engine_check_copies (engine, &refusal)
              && check_request (engine, request, &refusal)))
        continue;
      if (refusal != NULL && !weir_requests_close (engine->state, request->id, refusal, error))
        return FALSE;
      g_array_remove_index (engine->requests, i);
    }
  return engine->requests != NULL;
}

gboolean
weir_engine_look_for_requests (WeirEngine *engine, GError **error)
{
  g_autoptr (GArray) open = weir_requests_list (engine->state, error);

  if (open != NULL && open->len > 0
      && g_array_index (open, WeirRequest, open->len - 1).id > engine->last_request)
    engine->wants_reopening = TRUE;
  return open != NULL;
}

gboolean
weir_engine_has_request (const WeirEngine *engine, WeirRequestKind kind)
{
  for (guint i = 0; i < engine->requests->len; i++)
    if (g_array_index (engine->requests, WeirRequest, i).kind == kind)
      return TRUE;
  return FALSE;
}

gboolean
weir_engine_close_requests (WeirEngine *engine, WeirRequestKind kind, GError **error)
{
  for (guint i = engine->requests->len; i-- > 0;)
    {
      const WeirRequest *request = &g_array_index (engine->requests, WeirRequest, i);

      if (request->kind != kind)
        continue;
      if (!weir_requests_close (engine->state, request->id, NULL, error))
        return FALSE;
      g_array_remove_index (engine->requests, i);
    }
  return TRUE;
}

gboolean
weir_context_wants_copy (const WeirContext *context, const char *schema, const char *name)
{
  const GArray *requests = context->engine->requests;

  for (guint i = 0; requests != NULL && i < requests->len; i++)
    for (char **glob = g_array_index (requests, WeirRequest, i).tables; *glob != NULL; glob++)
      if (weir_table_matches (&(WeirTable){ .schema = schema, .name = name }, *glob))
        return TRUE;
  return FALSE;
}

void
weir_context_end_copies (WeirContext *context)
{
  context->engine->has_ended_copies = TRUE;
}
