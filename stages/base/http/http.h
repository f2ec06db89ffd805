/* Requests to one HTTP server, on a connection that is kept alive. No redirect is followed, so
 * credentials and data go only where the pipeline says. */
#pragma once

#include <weir/weir.h>

/* All but the URL may be NULL or 0. */
typedef struct
{
  const char *url;
  gint64 timeout; /* How long the server may stay silent. */
  const char *ca_file, *certificate_file, *key_file;
  const char *username, *password, *token, *api_key;
} WeirHttpEndpoint;

/* The members of a WEIR_OPTION_GROUP that fills one, but for the timeout. */
extern const WeirOption weir_http_options[];

typedef struct WeirHttpClient WeirHttpClient;

/* Judges @endpoint, but does not connect yet. */
WeirHttpClient *weir_http_client_new (WeirContext *context, const WeirHttpEndpoint *endpoint,
                                      GError **error);
void weir_http_client_free (WeirHttpClient *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirHttpClient, weir_http_client_free)

/* The endpoint's URL, with no credentials and no slash at the end. */
const char *weir_http_client_get_url (const WeirHttpClient *client);

#define WEIR_HTTP_LIST(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Both lists end with NULL, may be NULL, and hold text that is not escaped. */
typedef struct
{
  const char *method;
  const char *const *path;  /* The segments that follow the endpoint's URL. */
  const char *const *query; /* Name, value, and so on. A pair with a NULL value is left out. */
  const char *content_type; /* By default JSON's. */
  WeirSpan body;
  gsize max_reply;        /* In bytes; by default 64 MiB. */
  gboolean may_cut_short; /* A longer reply is then no error. */
} WeirHttpRequest;

/* It lasts until the client's next request. */
typedef struct
{
  int status;
  const char *content_type; /* May be NULL. */
  WeirSpan body;
  gboolean is_cut_short;
  gint64 retry_after; /* In microseconds, or 0. */
} WeirHttpReply;

/* Succeeds with a reply of any status. If a kept connection turns out to be closed, the request is
 * sent again on a new one, so the server may get it twice. */
gboolean weir_http_send (WeirHttpClient *client, const WeirHttpRequest *request,
                         WeirHttpReply *reply, GError **error);

/* Whether a later try may get another status. */
gboolean weir_http_status_passes (int status);

/* Sets the error for a reply that the caller has no use for, and returns FALSE. @reason is what the
 * body says, or NULL. Before a passing error, it waits for as long as the server asks. */
gboolean weir_http_fail (WeirHttpClient *client, const WeirHttpReply *reply, const char *reason,
                         GError **error);

/* The body, which the value points into; absent if it is not JSON. */
WeirValue weir_http_read_json (const WeirHttpReply *reply, WeirArena *arena);
/* Each returns NULL unless @object, which may be NULL, is a map with such a member. */
const WeirValue *weir_http_find (const WeirValue *object, const char *name, WeirType type);
const char *weir_http_find_text (const WeirValue *object, const char *name, WeirArena *arena);
