/* Only the holder of the lock writes to a pipeline's destinations. Other commands leave a request
 * here, which stays until what it asked for is durable. */
#pragma once

#include "state.h"

typedef enum
{
  WEIR_REQUEST_SNAPSHOT,
  WEIR_REQUEST_REPLAY, /* Of the misses that are wanted. */
} WeirRequestKind;

typedef struct
{
  gint64 id;
  WeirRequestKind kind;
  GStrv tables; /* Globs for the tables to copy again. */
} WeirRequest;

/* Needs no lock. Returns the request's id, or 0 on failure. */
gint64 weir_requests_add (WeirState *state, WeirRequestKind kind, const char *const *tables,
                          GError **error);

/* Returns: (transfer full): the WeirRequest that are open, oldest first. */
GArray *weir_requests_list (WeirState *state, GError **error);

/* @refusal is NULL for one that was carried out. */
gboolean weir_requests_close (WeirState *state, gint64 id, const GError *refusal, GError **error);

/* Fails with its refusal, if it had one, and then forgets it. */
gboolean weir_requests_poll (WeirState *state, gint64 id, gboolean *is_open, GError **error);
