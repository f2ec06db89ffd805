/* Drives curl's multi interface, so that every wait is one that a stop can end. */
#include "http-private.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <unistd.h>

#define DEFAULT_MAX_REPLY ((gsize) 64 << 20)
#define CONNECT_SECONDS 30L
#define MAX_RETRY_SECONDS 300
#define BUFFER_SIZE (256L << 10)

typedef struct curl_slist Headers;
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Headers, curl_slist_free_all)

static size_t
receive (const char *bytes, size_t size, size_t count, gpointer data)
{
  WeirHttpClient *client = data;

  client->is_cut_short = count > client->max_reply - client->body->len;
  if (client->is_cut_short)
    return 0;
  g_string_append_len (client->body, bytes, (gssize) count);
  return count;
}

static int
watch_socket (CURL *easy, curl_socket_t fd, int what, gpointer data, gpointer socket_data)
{
  const WeirHttpClient *client = data;
  struct epoll_event event = {
    .events =
        ((what & CURL_POLL_IN) != 0 ? EPOLLIN : 0) | ((what & CURL_POLL_OUT) != 0 ? EPOLLOUT : 0),
    .data.fd = fd,
  };

  epoll_ctl (client->sockets, EPOLL_CTL_DEL, fd, NULL);
  return what == CURL_POLL_REMOVE ? 0 : epoll_ctl (client->sockets, EPOLL_CTL_ADD, fd, &event);
}

static void
configure (WeirHttpClient *client)
{
  curl_multi_setopt (client->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
  curl_multi_setopt (client->multi, CURLMOPT_SOCKETDATA, client);
  curl_easy_setopt (client->easy, CURLOPT_WRITEFUNCTION, receive);
  curl_easy_setopt (client->easy, CURLOPT_WRITEDATA, client);
  curl_easy_setopt (client->easy, CURLOPT_ERRORBUFFER, client->problem);
  curl_easy_setopt (client->easy, CURLOPT_PATH_AS_IS, 1L);
  curl_easy_setopt (client->easy, CURLOPT_HTTP_VERSION, (long) CURL_HTTP_VERSION_1_1);
  curl_easy_setopt (client->easy, CURLOPT_USERAGENT, "weir");
  curl_easy_setopt (client->easy, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt (client->easy, CURLOPT_TCP_KEEPALIVE, 1L);
  curl_easy_setopt (client->easy, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
  curl_easy_setopt (client->easy, CURLOPT_BUFFERSIZE, BUFFER_SIZE);
  curl_easy_setopt (client->easy, CURLOPT_UPLOAD_BUFFERSIZE, BUFFER_SIZE);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
  /* Or giving up would wait for a name's look-up to end. */
  curl_easy_setopt (client->easy, CURLOPT_QUICK_EXIT, 1L);
#endif
}

WeirHttpClient *
weir_http_client_new (WeirContext *context, const WeirHttpEndpoint *endpoint, GError **error)
{
  g_autoptr (WeirHttpClient) client = g_new0 (WeirHttpClient, 1);

  client->context = context;
  client->timeout = endpoint->timeout;
  client->body = g_string_new (NULL);
  client->easy = curl_easy_init ();
  client->multi = curl_multi_init ();
  client->sockets = epoll_create1 (EPOLL_CLOEXEC);
  if (client->easy == NULL || client->multi == NULL || client->sockets < 0)
    {
      weir_fail (error, WEIR_ERROR_FATAL, "could not set up libcurl: %s", g_strerror (errno));
      return NULL;
    }
  configure (client);
  return weir_http_client_aim (client, endpoint, error) ? g_steal_pointer (&client) : NULL;
}

void
weir_http_client_free (WeirHttpClient *client)
{
  curl_easy_cleanup (client->easy);
  curl_multi_cleanup (client->multi);
  if (client->sockets >= 0)
    close (client->sockets);
  g_string_free (client->body, TRUE);
  g_free (client->url);
  g_free (client->authorization);
  g_free (client->login);
  g_free (client);
}

const char *
weir_http_client_get_url (const WeirHttpClient *client)
{
  return client->url;
}

static void
set_url (WeirHttpClient *client, const WeirHttpRequest *request)
{
  g_autoptr (GString) url = g_string_new (client->url);
  char separator = '?';

  for (const char *const *segment = request->path; segment != NULL && *segment != NULL; segment++)
    {
      g_string_append_c (url, '/');
      if (strcmp (*segment, ".") == 0 || strcmp (*segment, "..") == 0)
        g_string_append (url, (*segment)[1] == '.' ? "%2E%2E" : "%2E");
      else
        g_string_append_uri_escaped (url, *segment, NULL, FALSE);
    }
  for (const char *const *pair = request->query; pair != NULL && *pair != NULL; pair += 2)
    if (pair[1] != NULL)
      {
        g_string_append_c (url, separator);
        g_string_append_uri_escaped (url, pair[0], NULL, FALSE);
        g_string_append_c (url, '=');
        g_string_append_uri_escaped (url, pair[1], NULL, FALSE);
        separator = '&';
      }
  curl_easy_setopt (client->easy, CURLOPT_URL, url->str);
}

/* Returns: (transfer full) */
static Headers *
make_headers (const WeirHttpClient *client, const WeirHttpRequest *request, GError **error)
{
  const char *type = request->content_type != NULL ? request->content_type : "application/json";
  g_autofree char *content_type = NULL;
  Headers *headers;

  if (!weir_http_spell_header ("Content-Type: ", type, "the content type", &content_type, error))
    return NULL;
  /* This keeps curl from spending a round trip on asking whether to send a large body. */
  headers = curl_slist_append (NULL, "Expect:");
  if (request->body.data != NULL)
    headers = curl_slist_append (headers, content_type);
  if (client->authorization != NULL)
    headers = curl_slist_append (headers, client->authorization);
  return headers;
}

static void
set_body (WeirHttpClient *client, const WeirHttpRequest *request)
{
  if (strcmp (request->method, "GET") == 0)
    curl_easy_setopt (client->easy, CURLOPT_HTTPGET, 1L);
  else
    {
      curl_easy_setopt (client->easy, CURLOPT_POSTFIELDSIZE_LARGE,
                        (curl_off_t) request->body.length);
      curl_easy_setopt (client->easy, CURLOPT_POSTFIELDS,
                        request->body.data != NULL ? request->body.data : "");
    }
  curl_easy_setopt (client->easy, CURLOPT_CUSTOMREQUEST, request->method);
}

/* Waits for curl's sockets or its next timer. @heard is when a socket was last ready. */
static gboolean
wait_for_socket (WeirHttpClient *client, gint64 *heard, curl_socket_t *fd, GError **error)
{
  gint64 left = *heard + client->timeout - g_get_monotonic_time (), limit = -1;
  struct epoll_event event;
  long timer = -1;

  curl_multi_timeout (client->multi, &timer);
  if (timer >= 0)
    limit = timer * G_TIME_SPAN_MILLISECOND;
  if (client->timeout > 0 && (limit < 0 || left < limit))
    limit = MAX (left, 0);
  if (!weir_context_wait (client->context, client->sockets, POLLIN, limit, NULL, error))
    return FALSE;

  *fd = epoll_wait (client->sockets, &event, 1, 0) == 1 ? event.data.fd : CURL_SOCKET_TIMEOUT;
  if (*fd != CURL_SOCKET_TIMEOUT)
    *heard = g_get_monotonic_time ();
  else if (client->timeout > 0 && left <= 0)
    {
      weir_fail (error, WEIR_ERROR_PASSING, "%s was silent for %gs", client->url,
                 (double) client->timeout / G_TIME_SPAN_SECOND);
      return weir_hint (error, "If the server is only slow, raise \"timeout\".");
    }
  return TRUE;
}

static gboolean
transfer (WeirHttpClient *client, CURLcode *result, GError **error)
{
  curl_socket_t fd = CURL_SOCKET_TIMEOUT;
  gint64 heard = g_get_monotonic_time ();
  CURLMcode code = curl_multi_add_handle (client->multi, client->easy);

  while (code == CURLM_OK)
    {
      const CURLMsg *message;
      int count;

      code = curl_multi_socket_action (client->multi, fd, 0, &count);
      message = curl_multi_info_read (client->multi, &count);
      if (message != NULL)
        {
          *result = message->data.result;
          return TRUE;
        }
      if (code == CURLM_OK && !wait_for_socket (client, &heard, &fd, error))
        return FALSE;
    }
  return weir_fail (error, WEIR_ERROR_FATAL, "libcurl failed: %s", curl_multi_strerror (code));
}

static WeirHttpReply
get_reply (const WeirHttpClient *client)
{
  const char *content_type = NULL;
  curl_off_t seconds = 0;
  long status = 0;

  curl_easy_getinfo (client->easy, CURLINFO_RESPONSE_CODE, &status);
  curl_easy_getinfo (client->easy, CURLINFO_CONTENT_TYPE, &content_type);
  curl_easy_getinfo (client->easy, CURLINFO_RETRY_AFTER, &seconds);
  return (WeirHttpReply){
    .status = (int) status,
    .content_type = content_type,
    .body = { client->body->str, client->body->len },
    .is_cut_short = client->is_cut_short,
    .retry_after = CLAMP (seconds, 0, MAX_RETRY_SECONDS) * G_TIME_SPAN_SECOND,
  };
}

gboolean
weir_http_send (WeirHttpClient *client, const WeirHttpRequest *request, WeirHttpReply *reply,
                GError **error)
{
  g_autoptr (Headers) headers = make_headers (client, request, error);
  CURLcode result = CURLE_OK;
  gboolean has_ended;

  if (headers == NULL)
    return FALSE;
  curl_easy_setopt (client->easy, CURLOPT_HTTPHEADER, headers);
  set_url (client, request);
  set_body (client, request);
  g_string_truncate (client->body, 0);
  client->max_reply = request->max_reply > 0 ? request->max_reply : DEFAULT_MAX_REPLY;
  client->is_cut_short = FALSE;
  client->problem[0] = '\0';

  has_ended = transfer (client, &result, error);
  curl_multi_remove_handle (client->multi, client->easy);
  if (!has_ended)
    return FALSE;

  *reply = get_reply (client);
  if (client->is_cut_short)
    return request->may_cut_short
           || weir_fail (error, WEIR_ERROR_FATAL,
                         "%s sent a reply of more than %" G_GSIZE_FORMAT " bytes", client->url,
                         client->max_reply);
  return result == CURLE_OK || weir_http_fail_transfer (client, result, error);
}
