#include "monitor.h"

#include "value-private.h"

#define MIN_TOKEN_LENGTH 16

enum
{
  HTTP_OK = 200,
  HTTP_UNAVAILABLE = 503,
};

/* The probe may not say why it fails, and the restart that follows takes /status away. */
static void
log_change (WeirMonitor *monitor, const char *problem)
{
  if (problem != NULL && !monitor->was_unhealthy)
    weir_log_warning ("unhealthy: %s", problem);
  else if (problem == NULL && monitor->was_unhealthy)
    weir_log_info ("healthy again");
  monitor->was_unhealthy = problem != NULL;
}

static guint
answer_health (gpointer data, GString *body)
{
  WeirMonitor *monitor = data;
  g_autoptr (WeirArena) arena = weir_arena_new ();
  const char *problem = weir_engine_judge (monitor->loaded->engine, arena).problem;

  log_change (monitor, problem);
  g_string_append (body, problem == NULL ? "ok\n" : "unhealthy\n");
  return problem == NULL ? HTTP_OK : HTTP_UNAVAILABLE;
}

static guint
answer_readiness (gpointer data, GString *body)
{
  const WeirMonitor *monitor = data;
  g_autoptr (WeirArena) arena = weir_arena_new ();
  gboolean is_ready = weir_engine_judge (monitor->loaded->engine, arena).is_ready;

  g_string_append (body, is_ready ? "ok\n" : "not ready\n");
  return is_ready ? HTTP_OK : HTTP_UNAVAILABLE;
}

static guint
answer_status (gpointer data, GString *body)
{
  const WeirLoaded *loaded = ((const WeirMonitor *) data)->loaded;
  g_autoptr (WeirArena) arena = weir_arena_new ();
  WeirVerdict verdict = weir_engine_judge (loaded->engine, arena);
  WeirReport *report = weir_engine_report_live (loaded->engine, arena);
  WeirValue status;

  report->is_running = TRUE;
  report->outcome = verdict.outcome;
  report->updated = weir_time_format (g_get_real_time () / G_USEC_PER_SEC * G_USEC_PER_SEC, arena);
  status = weir_status_to_value (loaded->pipeline->name, report, verdict.problem, arena);
  weir_json_append (body, &status);
  g_string_append_c (body, '\n');
  return HTTP_OK;
}

static const WeirRoute routes[] = {
  { .path = "/healthz", .content_type = "text/plain", .is_public = TRUE, .answer = answer_health },
  { .path = "/readyz",
    .content_type = "text/plain",
    .is_public = TRUE,
    .answer = answer_readiness },
  { .path = "/status", .content_type = "application/json", .answer = answer_status },
  { 0 },
};

static gboolean
fits_a_header (const char *token)
{
  while (g_ascii_isgraph (*token))
    token++;
  return *token == '\0';
}

/* Leaves *@token NULL if none is given. */
static gboolean
read_token (const char *file, char **token, GError **error)
{
  const char *variable = g_getenv (WEIR_TOKEN_VARIABLE);
  g_autoptr (GError) cause = NULL;

  if (file == NULL && (variable == NULL || *variable == '\0'))
    return TRUE;
  if (file == NULL)
    *token = g_strdup (variable);
  else if (!g_file_get_contents (file, token, NULL, &cause))
    {
      weir_fail (error, WEIR_ERROR_INVALID, "cannot read the token: %s", cause->message);
      return weir_hint (error, "Give --listen-token-file a file that this user may read.");
    }

  weir_secret_add (g_strstrip (*token));
  if (strlen (*token) >= MIN_TOKEN_LENGTH && fits_a_header (*token))
    return TRUE;
  weir_fail (error, WEIR_ERROR_INVALID,
             "the token in %s must be %d or more ASCII characters, with no spaces",
             file != NULL ? file : WEIR_TOKEN_VARIABLE, MIN_TOKEN_LENGTH);
  return weir_hint (error, "Make one with `openssl rand -hex 32`.");
}

gboolean
weir_monitor_start (WeirMonitor *monitor, const WeirMonitorFlags *flags, const WeirLoaded *loaded,
                    GError **error)
{
  WeirListenerSettings settings = { .address = flags->address,
                                    .names = (const char *const *) flags->names,
                                    .routes = routes,
                                    .data = monitor };

  if (flags->address == NULL)
    return (flags->token_file == NULL && flags->names == NULL)
           || weir_fail (error, WEIR_ERROR_INVALID,
                         "--listen-token-file and --listen-name need --listen");

  monitor->loaded = loaded;
  monitor->server = weir_plugin_find (WEIR_KIND_LISTENER, "http", sizeof *monitor->server, error);
  if (monitor->server == NULL)
    {
      g_prefix_error (error, "cannot use --listen: ");
      return FALSE;
    }
  if (!read_token (flags->token_file, &monitor->token, error))
    return FALSE;

  settings.token = monitor->token;
  monitor->listener = monitor->server->start (&settings, error);
  if (monitor->listener == NULL)
    return FALSE;
  weir_log_info ("listening on %s", monitor->server->get_url (monitor->listener));
  return TRUE;
}

void
weir_monitor_clear (WeirMonitor *monitor)
{
  if (monitor->listener != NULL)
    monitor->server->stop (g_steal_pointer (&monitor->listener));
  g_clear_pointer (&monitor->token, g_free);
}
