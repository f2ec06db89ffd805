/* `weir run --listen`: what a run tells over HTTP. */
#pragma once

#include "cli.h"

#include <weir/listener.h>

#define WEIR_TOKEN_VARIABLE "WEIR_LISTEN_TOKEN"

typedef struct
{
  char *address, *token_file;
  GStrv names;
} WeirMonitorFlags;

typedef struct
{
  const WeirLoaded *loaded;
  const WeirListenerDescriptor *server;
  WeirListener *listener;
  char *token;
  gboolean was_unhealthy;
} WeirMonitor;

/* Does nothing if there is no address. @flags and @loaded must outlive the monitor. */
gboolean weir_monitor_start (WeirMonitor *monitor, const WeirMonitorFlags *flags,
                             const WeirLoaded *loaded, GError **error);
void weir_monitor_clear (WeirMonitor *monitor);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (WeirMonitor, weir_monitor_clear)
