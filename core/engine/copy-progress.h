/* How far the origin has got with this run's copies. It tells, and any thread may ask. */
#pragma once

#include "state.h"

typedef enum
{
  WEIR_COPY_WAITING,
  WEIR_COPY_COPYING,
  WEIR_COPY_DONE, /* Read to its end; the destinations may still be writing it. */
  WEIR_N_COPY_STATES,
} WeirCopyState;

extern const char *const weir_copy_state_names[WEIR_N_COPY_STATES];

typedef struct
{
  const char *table; /* [schema.]table */
  WeirCopyState state;
  gint64 rows;
  gint64 estimate; /* Of all its rows; or -1. */
} WeirCopyReport;

/* In the order in which they were planned. */
typedef struct
{
  guint count;
  WeirCopyReport *items;
} WeirCopyList;

typedef struct WeirCopyProgress WeirCopyProgress;

WeirCopyProgress *weir_copy_progress_new (void);
void weir_copy_progress_free (WeirCopyProgress *progress);

/* Before an attempt, whose origin plans again those that are still due. */
void weir_copy_progress_forget_unfinished (WeirCopyProgress *progress);
WeirCopyList weir_copy_progress_list (WeirCopyProgress *progress, WeirArena *arena);

/* The list for the state file. It has no text if nothing has changed since the last call. */
WeirFigure weir_copy_progress_to_figure (WeirCopyProgress *progress, WeirArena *arena);
/* Leaves @list alone if the figure is another. */
void weir_copy_list_read_figure (WeirCopyList *list, const WeirFigure *figure, WeirArena *arena);
