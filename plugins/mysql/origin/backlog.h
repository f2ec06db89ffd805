#pragma once

#include <weir/weir.h>

/* See WeirBacklogInterface. */
gboolean weir_mysql_has_backlog (WeirContext *context, const WeirLag *lag, gboolean *has,
                                 GError **error);
