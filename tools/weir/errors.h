/* What the commands of `weir errors` share. */
#pragma once

#include "cli.h"
#include "error-store.h"

/* A record is chosen if it meets each flag that was given, by any of that flag's values. */
typedef struct
{
  GStrv ids, stages, codes, tables, statuses;
  char *since, *until;
} WeirErrorFlags;

/* @record is NULL if the line is damaged. Returns FALSE to stop. */
typedef gboolean (*WeirChosenErrorFunc) (const WeirStoredError *stored, const WeirRecord *record,
                                         WeirArena *arena, gpointer data);

/* error-filter.c. It also judges the flags. */
gboolean weir_choose_errors (WeirState *state, const WeirErrorFlags *flags,
                             WeirChosenErrorFunc func, gpointer data, GError **error);

/* error-list.c. Each sets @count to the number of records. */
gboolean weir_list_errors (WeirState *state, const WeirErrorFlags *flags, gboolean as_json,
                           gint64 limit, gint64 *count, GError **error);
gboolean weir_count_errors (WeirState *state, const WeirErrorFlags *flags, gboolean as_json,
                            gint64 *count, GError **error);
