/* The server's log, as a replica is sent it. */
#pragma once

#include "events.h"
#include "source.h"

/* For changes that can no longer be had. */
#define WEIR_MYSQL_GAP_HINT "Copy every table again with `weir snapshot P.yaml '*'`."

typedef struct WeirMysqlLog WeirMysqlLog;

/* With @waits, it sends heartbeats at the end of the log. Otherwise it ends there. */
WeirMysqlLog *weir_mysql_log_open (const WeirMysqlSource *source, const WeirMysqlPoint *from,
                                   gboolean waits, GError **error);
void weir_mysql_log_close (WeirMysqlLog *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirMysqlLog, weir_mysql_log_close)

/* Whether another event has begun to arrive. */
gboolean weir_mysql_log_is_ready (const WeirMysqlLog *log);

/* The event lasts until the next call. Those of a compressed transaction come in its place. */
gboolean weir_mysql_log_next (WeirMysqlLog *log, WeirMysqlEvent *event, GError **error);

/* The place after that event. */
const WeirMysqlPlace *weir_mysql_log_get_place (const WeirMysqlLog *log);
