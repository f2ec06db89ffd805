/* Which destinations lack each error record, and whether it may still be sent to them. */
#pragma once

#include "error-store.h"

/* Stored, so the numbers stay. */
typedef enum
{
  WEIR_MISS_PENDING = 0,
  WEIR_MISS_UNSURE = 1, /* A later change may have overwritten its row. */
  WEIR_MISS_SUPERSEDED = 2,
} WeirMissState;

typedef struct
{
  gint64 id;
  gint64 serial; /* Its source record's place among all that the pipeline has read. */
  const char *destination;
  const char *table; /* From weir_error_name_table(). */
  const char *home;  /* The partition that it was first read from. May be NULL. */
  WeirMissState state;
  gboolean is_forced;    /* A replay is to send it though it is unsure. */
  WeirStoredError error; /* Its line is the one to send. */
  gboolean is_amended;   /* By later changes. */
  gint64 part, n_parts;  /* See WeirErrorPlace. */
} WeirMiss;

/* Returns FALSE to stop. It must not call into the state. */
typedef gboolean (*WeirMissFunc) (const WeirMiss *miss, gpointer data);

/* Returns -1 on failure. */
gint64 weir_misses_get_last_serial (WeirState *state, GError **error);

/* Forgets a destination's misses past its @marks, as it is about to get those records again. */
gboolean weir_misses_roll_back (WeirState *state, const char *destination,
                                const WeirCheckpoint *marks, GError **error);
/* Makes the pending ones from partition @home unsure. */
gboolean weir_misses_doubt (WeirState *state, const char *destination, const char *home,
                            GError **error);

/* A destination's that are not superseded, past the id @after. They have no `error`. */
gboolean weir_misses_list (WeirState *state, const char *destination, gint64 after,
                           WeirMissFunc func, gpointer data, GError **error);

/* Between the first and the last of these, the caller has the state to itself. */
void weir_misses_begin_edits (WeirState *state);
/* NULL if the miss is gone or superseded. */
WeirRecord *weir_misses_load (WeirState *state, gint64 id, WeirArena *arena);
void weir_misses_set_state (WeirState *state, gint64 id, WeirMissState miss_state);
void weir_misses_amend (WeirState *state, gint64 id, const WeirRecord *record, WeirArena *arena);
gboolean weir_misses_end_edits (WeirState *state, GError **error);

/* Asks for these error records (gint64) to be replayed. It needs no lock. */
gboolean weir_misses_want (WeirState *state, const GArray *errors, gboolean with_unsure,
                           GError **error);
/* Those that are wanted and not sent, past serial @after, in the source's order. */
gboolean weir_misses_list_wanted (WeirState *state, gint64 after, WeirMissFunc func, gpointer data,
                                  GError **error);

typedef struct
{
  gint64 miss;
  gint64 number; /* Of the replay's transaction that holds it. */
} WeirSending;

/* Durable, and to come before the sending. */
gboolean weir_misses_note_sent (WeirState *state, const GArray *sendings, GError **error);
/* Removes the misses that a destination has had, up to transaction @number, and the error records
 * that no other is waiting for. The rest count as not sent. */
gboolean weir_misses_settle_sent (WeirState *state, const char *destination, gint64 number,
                                  GError **error);
