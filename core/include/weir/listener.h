/* The HTTP server behind `weir run --listen`. It is a plugin so that no other run pays for its
 * libraries. */
#pragma once

#include <weir/plugin.h>

G_BEGIN_DECLS

#define WEIR_KIND_LISTENER "listener"

typedef struct
{
  const char *path;
  const char *content_type;
  gboolean is_public; /* Served to any client, so it must tell nothing of the pipeline. */
  /* Answers a GET on the listener's one thread. Returns the HTTP status. */
  guint (*answer) (gpointer data, GString *body);
} WeirRoute;

/* All of it outlives the listener. */
typedef struct
{
  const char *address;      /* PORT, :PORT or HOST:PORT. */
  const char *token;        /* May be NULL on loopback. */
  const char *const *names; /* Further host names to answer to. Ends with NULL, or is NULL. */
  const WeirRoute *routes;  /* Ends with one that has no path. */
  gpointer data;
} WeirListenerSettings;

typedef struct WeirListener WeirListener;

typedef struct
{
  WeirDescriptor head;
  WeirListener *(*start) (const WeirListenerSettings *settings, GError **error);
  /* With the port that was picked, if 0 was asked for. */
  const char *(*get_url) (const WeirListener *listener);
  /* Waits for the answer under way, and frees the listener. */
  void (*stop) (WeirListener *listener);
} WeirListenerDescriptor;

G_END_DECLS
