#include "cli.h"
#include "requests.h"

#define POLL_INTERVAL (100 * G_TIME_SPAN_MILLISECOND)

/* Returns when the request is closed, or when no run is there to carry it out. */
static gboolean
wait_for_run (WeirState *state, const char *folder, gint64 request, gboolean *is_open,
              GError **error)
{
  for (guint polls = 0; weir_requests_poll (state, request, is_open, error); polls++)
    {
      if (!*is_open || !weir_state_is_locked (folder))
        return TRUE;
      if (polls == 0)
        weir_log_info (
            "waiting for the running pipeline, which makes the copies even if this is interrupted");
      g_usleep (POLL_INTERVAL);
    }
  return FALSE;
}

static WeirExit
snapshot (const WeirFlags *flags, char **arguments)
{
  g_auto (WeirLoaded) loaded = { 0 };
  g_autoptr (WeirState) state = NULL;
  g_autoptr (GError) error = NULL;
  WeirExit status = WEIR_EXIT_DONE;
  const char *folder;
  gboolean is_open;
  gint64 request;

  if (!weir_cli_load (flags, arguments[0], (WeirEngineSettings){ .once = TRUE }, &loaded))
    return WEIR_EXIT_INVALID;

  folder = weir_engine_get_state_folder (loaded.engine);
  state = weir_engine_check_copies (loaded.engine, &error)
              ? weir_state_open_to_request (folder, &error)
              : NULL;
  request =
      state != NULL ? weir_requests_add (state, (const char *const *) arguments + 1, &error) : 0;
  if (request == 0 || !wait_for_run (state, folder, request, &is_open, &error))
    return weir_cli_fail (error);

  if (is_open)
    status = weir_cli_run (flags, &loaded, FALSE);
  if (!weir_requests_poll (state, request, &is_open, &error))
    return weir_cli_fail (error);

  /* Left open, a copy that cannot be made would stop every later run. */
  if (is_open && status != WEIR_EXIT_DONE && status != WEIR_EXIT_WITH_ERRORS)
    {
      if (!weir_requests_close (state, request, NULL, &error))
        return weir_cli_fail (error);
      weir_log_warning ("the copies are not done; ask for them again once the cause is mended");
    }
  else if (is_open)
    weir_log_warning ("the copies are not done; the next run makes them");
  else
    weir_log_info ("%s: the tables are copied", loaded.pipeline->name);
  return status;
}

const WeirVerb weir_snapshot_verb = {
  .name = "snapshot",
  .arguments = "P.yaml TABLE...",
  .summary = "Copy tables again and remove their stale rows",
  .min_arguments = 2,
  .max_arguments = G_MAXUINT,
  .run = snapshot,
};
