/* Serves a table of routes with libmicrohttpd, on a thread for each connection, so that no
 * answer holds up a probe's. */
#include "listen.h"

#include <microhttpd.h>
#include <signal.h>

/* One client that leaves connections open must not crowd out the probes. */
#define MAX_CONNECTIONS 256U
#define MAX_CONNECTIONS_OF_A_CLIENT 32U
#define IDLE_SECONDS 10U

#define JSON_TYPE "application/json"
/* Its name differs between the library's releases. */
#define HTTP_TOO_LARGE 413

struct WeirListener
{
  WeirListenerSettings settings;
  WeirAddress address;
  char *url;
  struct MHD_Daemon *daemon;
};

static const WeirRoute *
find_route (const WeirListener *listener, const char *path)
{
  for (const WeirRoute *route = listener->settings.routes; route->path != NULL; route++)
    if (strcmp (route->path, path) == 0)
      return route;
  return NULL;
}

static enum MHD_Result
reply (const WeirListener *listener, struct MHD_Connection *connection, const WeirRoute *route,
       guint status, const char *content_type, const char *body)
{
  struct MHD_Response *response =
      MHD_create_response_from_buffer (strlen (body), (void *) body, MHD_RESPMEM_MUST_COPY);
  enum MHD_Result result;

  if (response == NULL)
    return MHD_NO;
  MHD_add_response_header (response, "Content-Type", content_type);
  MHD_add_response_header (response, "Cache-Control", "no-store");
  MHD_add_response_header (response, "X-Content-Type-Options", "nosniff");
  MHD_add_response_header (response, "Content-Security-Policy", listener->settings.content_policy);
  if (status == MHD_HTTP_UNAUTHORIZED)
    MHD_add_response_header (response, "WWW-Authenticate", "Bearer");
  if (status == MHD_HTTP_METHOD_NOT_ALLOWED && route != NULL)
    MHD_add_response_header (response, "Allow", route->answer_post != NULL ? "POST" : "GET, HEAD");
  result = MHD_queue_response (connection, status, response);
  MHD_destroy_response (response);
  return result;
}

typedef struct
{
  guint status;
  const char *reason; /* NULL if the request may go on. */
} Refusal;

static const char *
get_header (struct MHD_Connection *connection, const char *name)
{
  return MHD_lookup_connection_value (connection, MHD_HEADER_KIND, name);
}

static Refusal
check_access (const WeirListener *listener, struct MHD_Connection *connection)
{
  const WeirListenerSettings *settings = &listener->settings;
  const char *host = get_header (connection, "Host");
  const char *origin = get_header (connection, "Origin");
  const char *credentials = get_header (connection, "Authorization");

  if (!weir_access_knows_host (host, listener->address.host, settings->names))
    return (Refusal){
      MHD_HTTP_FORBIDDEN,
      "This host name is not served. Use an address, or give the name to --listen-name.\n"
    };
  if (!weir_access_is_own_origin (origin, host))
    return (Refusal){ MHD_HTTP_FORBIDDEN, "Pages of other origins are not served.\n" };
  if (settings->token != NULL && !weir_access_has_token (credentials, settings->token))
    return (Refusal){ MHD_HTTP_UNAUTHORIZED,
                      "Send the token as \"Authorization: Bearer TOKEN\".\n" };
  return (Refusal){ 0 };
}

/* A form on another site cannot send this type, and a script there must ask first. */
static Refusal
check_post (struct MHD_Connection *connection)
{
  const char *type = get_header (connection, "Content-Type");
  const char *length = get_header (connection, "Content-Length");

  if (type == NULL || g_ascii_strncasecmp (type, JSON_TYPE, strlen (JSON_TYPE)) != 0
      || strcspn (type, "; ") != strlen (JSON_TYPE))
    return (Refusal){ MHD_HTTP_UNSUPPORTED_MEDIA_TYPE, "Send \"Content-Type: " JSON_TYPE "\".\n" };
  if (length == NULL || get_header (connection, "Transfer-Encoding") != NULL)
    return (Refusal){ MHD_HTTP_LENGTH_REQUIRED, "Send a Content-Length, and no chunks.\n" };
  if (g_ascii_strtoull (length, NULL, 10) > WEIR_MAX_REQUEST_SIZE)
    return (Refusal){ HTTP_TOO_LARGE, "The request is larger than 1MiB. Send less at a time.\n" };
  return (Refusal){ 0 };
}

static Refusal
check_request (const WeirListener *listener, struct MHD_Connection *connection,
               const WeirRoute *route, const char *method)
{
  Refusal refusal =
      route != NULL && route->is_public ? (Refusal){ 0 } : check_access (listener, connection);

  if (refusal.reason != NULL)
    return refusal;
  if (route == NULL)
    return (Refusal){ MHD_HTTP_NOT_FOUND, "There is no such path.\n" };
  if (route->answer_post != NULL)
    return strcmp (method, "POST") == 0 ? check_post (connection)
                                        : (Refusal){ MHD_HTTP_METHOD_NOT_ALLOWED, "Use POST.\n" };
  if (strcmp (method, "GET") != 0 && strcmp (method, "HEAD") != 0)
    return (Refusal){ MHD_HTTP_METHOD_NOT_ALLOWED, "Use GET.\n" };
  return (Refusal){ 0 };
}

/* It is called for the headers, and if those pass as a POST's, for each piece of the body and once
 * more. So no other request's body is ever read. */
static enum MHD_Result
handle_request (void *data, struct MHD_Connection *connection, const char *path, const char *method,
                const char *version, const char *upload, size_t *upload_size, void **request)
{
  const WeirListener *listener = data;
  const WeirRoute *route = find_route (listener, path);
  Refusal refusal = check_request (listener, connection, route, method);
  g_autoptr (GString) body = g_string_new (NULL);
  guint status;

  if (refusal.reason != NULL)
    return reply (listener, connection, route, refusal.status, "text/plain", refusal.reason);
  if (route->answer_post != NULL && (*request == NULL || *upload_size > 0))
    {
      *request = g_string_append_len (*request != NULL ? *request : g_string_new (NULL), upload,
                                      (gssize) *upload_size);
      *upload_size = 0;
      return MHD_YES;
    }

  status = route->answer_post != NULL ? route->answer_post (listener->settings.data, *request, body)
                                      : route->answer (listener->settings.data, body);
  return reply (listener, connection, route, status, route->content_type, body->str);
}

static void
end_request (void *data, struct MHD_Connection *connection, void **request,
             enum MHD_RequestTerminationCode reason)
{
  if (*request != NULL)
    g_string_free (g_steal_pointer (request), TRUE);
}

/* The daemon closes @fd. Its threads take no signal, so that none can meet a run that is over. */
static gboolean
start_daemon (WeirListener *listener, int fd, GError **error)
{
  sigset_t all, before;

  sigfillset (&all);
  pthread_sigmask (SIG_SETMASK, &all, &before);
  listener->daemon = MHD_start_daemon (
      MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, NULL, NULL,
      handle_request, listener, MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT,
      MAX_CONNECTIONS, MHD_OPTION_PER_IP_CONNECTION_LIMIT, MAX_CONNECTIONS_OF_A_CLIENT,
      MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_NOTIFY_COMPLETED, end_request, NULL,
      MHD_OPTION_END);
  pthread_sigmask (SIG_SETMASK, &before, NULL);
  if (listener->daemon != NULL)
    return TRUE;
  weir_fail (error, WEIR_ERROR_FATAL, "could not start the HTTP server on %s", listener->url);
  return weir_hint (error, "Check the limits on threads and open files.");
}

static void
listener_stop (WeirListener *listener)
{
  if (listener->daemon != NULL)
    MHD_stop_daemon (listener->daemon);
  g_free (listener->address.host);
  g_free (listener->url);
  g_free (listener);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirListener, listener_stop)

static WeirListener *
listener_start (const WeirListenerSettings *settings, GError **error)
{
  g_autoptr (WeirListener) listener = g_new0 (WeirListener, 1);
  int fd;

  listener->settings = *settings;
  if (!weir_address_parse (settings->address, &listener->address, error))
    return NULL;
  if (settings->token == NULL && !weir_address_is_loopback (&listener->address))
    {
      weir_fail (error, WEIR_ERROR_INVALID,
                 "cannot listen on \"%s\" without a token, as it is not loopback",
                 settings->address);
      weir_hint (error, "Set WEIR_LISTEN_TOKEN, give --listen-token-file, or give only the port.");
      return NULL;
    }

  fd = weir_address_listen (&listener->address, error);
  if (fd < 0)
    return NULL;
  listener->url = weir_address_to_url (&listener->address);
  return start_daemon (listener, fd, error) ? g_steal_pointer (&listener) : NULL;
}

static const char *
listener_get_url (const WeirListener *listener)
{
  return listener->url;
}

static const WeirListenerDescriptor http = {
  WEIR_DESCRIPTOR (WeirListenerDescriptor, WEIR_KIND_LISTENER, "http"),
  .start = listener_start,
  .get_url = listener_get_url,
  .stop = listener_stop,
};

WEIR_PLUGIN_DEFINE (&http)
