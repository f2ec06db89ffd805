#include "monitor.h"

#include "error-store.h"
#include "metrics.h"
#include "page.h"
#include "preview-request.h"
#include "recent-errors.h"
#include "value-private.h"
#include "view.h"

#define MIN_TOKEN_LENGTH 16
#define N_RECENT_ERRORS 20

/* The probe may not say why it fails, and the restart that follows takes /status away. */
static void
log_change (WeirMonitor *monitor, const char *problem)
{
  gboolean was_unhealthy = atomic_exchange (&monitor->was_unhealthy, problem != NULL);

  if (problem != NULL && !was_unhealthy)
    weir_log_warning ("unhealthy: %s", problem);
  else if (problem == NULL && was_unhealthy)
    weir_log_info ("healthy again");
}

static guint
answer_health (gpointer data, GString *body)
{
  WeirMonitor *monitor = data;
  g_autoptr (WeirArena) arena = weir_arena_new ();
  const char *problem = weir_engine_judge (monitor->loaded->engine, arena).problem;

  log_change (monitor, problem);
  g_string_append (body, problem == NULL ? "ok\n" : "unhealthy\n");
  return problem == NULL ? WEIR_HTTP_OK : WEIR_HTTP_UNAVAILABLE;
}

static guint
answer_readiness (gpointer data, GString *body)
{
  const WeirMonitor *monitor = data;
  g_autoptr (WeirArena) arena = weir_arena_new ();
  gboolean is_ready = weir_engine_judge (monitor->loaded->engine, arena).is_ready;

  g_string_append (body, is_ready ? "ok\n" : "not ready\n");
  return is_ready ? WEIR_HTTP_OK : WEIR_HTTP_UNAVAILABLE;
}

static guint
answer_json (GString *body, WeirValue value)
{
  weir_json_append (body, &value);
  g_string_append_c (body, '\n');
  return WEIR_HTTP_OK;
}

static WeirReport *
take_report (WeirMonitor *monitor, WeirArena *arena)
{
  WeirReport *report = weir_engine_report_live (monitor->loaded->engine, arena);

  report->is_running = TRUE;
  report->lag = weir_lag_sampler_get (monitor->sampler);
  return report;
}

static guint
answer_status (gpointer data, GString *body)
{
  WeirMonitor *monitor = data;
  g_autoptr (WeirArena) arena = weir_arena_new ();
  WeirVerdict verdict = weir_engine_judge (monitor->loaded->engine, arena);
  WeirReport *report = take_report (monitor, arena);

  report->outcome = verdict.outcome;
  report->updated = weir_time_format (g_get_real_time () / G_USEC_PER_SEC * G_USEC_PER_SEC, arena);
  return answer_json (
      body, weir_status_to_value (monitor->loaded->pipeline->name, report, verdict.problem, arena));
}

/* On a connection of its own, so that neither the run nor the reader waits for the other. @recent
 * may be NULL. Returns the store's size, or -1. */
static gint64
read_error_store (const WeirMonitor *monitor, WeirValue *recent, WeirArena *arena, GError **error)
{
  g_autoptr (WeirState) state =
      weir_state_open_to_read (weir_engine_get_state_folder (monitor->loaded->engine), error);

  if (state == NULL
      || (recent != NULL
          && !weir_recent_errors_list (state, N_RECENT_ERRORS, arena, recent, error)))
    return -1;
  return weir_error_store_count (state, NULL, FALSE, error);
}

static guint
answer_metrics (gpointer data, GString *body)
{
  WeirMonitor *monitor = data;
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autoptr (GError) error = NULL;
  WeirVerdict verdict = weir_engine_judge (monitor->loaded->engine, arena);

  weir_metrics_append (body, monitor->loaded->pipeline, take_report (monitor, arena), &verdict,
                       read_error_store (monitor, NULL, arena, &error));
  return WEIR_HTTP_OK;
}

static guint
answer_errors (gpointer data, GString *body)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autoptr (GError) error = NULL;
  WeirValue recent = { 0 };
  gint64 stored = read_error_store (data, &recent, arena, &error);

  if (stored < 0)
    {
      answer_json (body, weir_view_failure (error, arena));
      return WEIR_HTTP_UNAVAILABLE;
    }
  return answer_json (body, WEIR_OBJECT (arena, { "stored", weir_value_integer (stored) },
                                         { "recent", weir_view_redact (&recent, arena) }));
}

static guint
answer_graph (gpointer data, GString *body)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();

  return answer_json (body, weir_graph_to_value (((const WeirMonitor *) data)->loaded, arena));
}

static guint
answer_page (gpointer data, GString *body)
{
  weir_page_append (body);
  return WEIR_HTTP_OK;
}

static guint
answer_preview (gpointer data, const GString *request, GString *body)
{
  const WeirMonitor *monitor = data;

  return weir_preview_request_answer (monitor->common_flags, monitor->loaded->pipeline, request,
                                      body);
}

static const WeirRoute routes[] = {
  { .path = "/healthz", .content_type = "text/plain", .is_public = TRUE, .answer = answer_health },
  { .path = "/readyz",
    .content_type = "text/plain",
    .is_public = TRUE,
    .answer = answer_readiness },
  /* It is the same for every pipeline, and is where a browser is given the token. */
  { .path = "/",
    .content_type = "text/html; charset=utf-8",
    .is_public = TRUE,
    .answer = answer_page },
  { .path = "/status", .content_type = "application/json", .answer = answer_status },
  { .path = "/graph", .content_type = "application/json", .answer = answer_graph },
  { .path = "/errors", .content_type = "application/json", .answer = answer_errors },
  { .path = "/metrics",
    .content_type = "text/plain; version=0.0.4; charset=utf-8",
    .answer = answer_metrics },
  { .path = "/preview", .content_type = "application/x-ndjson", .answer_post = answer_preview },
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
weir_monitor_start (WeirMonitor *monitor, const WeirFlags *common_flags,
                    const WeirMonitorFlags *flags, const WeirLoaded *loaded, GError **error)
{
  WeirListenerSettings settings = { .address = flags->address,
                                    .names = (const char *const *) flags->names,
                                    .routes = routes,
                                    .data = monitor };

  if (flags->address == NULL)
    return (flags->token_file == NULL && flags->names == NULL)
           || weir_fail (error, WEIR_ERROR_INVALID,
                         "--listen-token-file and --listen-name need --listen");

  monitor->common_flags = common_flags;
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
  settings.content_policy = monitor->content_policy = weir_page_make_policy ();
  monitor->sampler = weir_lag_sampler_new (loaded);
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
  g_clear_pointer (&monitor->sampler, weir_lag_sampler_free);
  g_clear_pointer (&monitor->content_policy, g_free);
  g_clear_pointer (&monitor->token, g_free);
}
