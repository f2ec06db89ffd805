/* Where a map's values go when its fields get new names. That is worked out once a batch for each
 * kind of map, which a key of the caller's making tells apart. */
#pragma once

#include "fields.h"

typedef enum
{
  WEIR_EXISTING_ERROR,
  WEIR_EXISTING_REPLACE,
  WEIR_EXISTING_SKIP,
  WEIR_EXISTING_NUMBER,
} WeirOnExisting;

extern const char *const weir_on_existing_choices[];

typedef struct
{
  WeirSpan name;   /* What it wants, and then what it gets: no data if it is dropped. */
  WeirSpan former; /* What it keeps if it is skipped; no data to drop it then. */
  gboolean is_new; /* Those that are not have the first claim to their names. */
} WeirNaming;

/* Makes the names distinct, or fails with a record error. */
gboolean weir_layout_settle (WeirNaming *namings, guint count, WeirOnExisting on_existing,
                             WeirArena *arena, GError **error);

typedef struct
{
  const WeirShape *shape;
  guint count;
  int *slots; /* For each value, its place in @shape or -1. */
} WeirLayout;

/* @values has one for each naming that made the layout. */
const WeirMap *weir_layout_apply (const WeirLayout *layout, const WeirValue *values,
                                  WeirArena *arena);

#define WEIR_N_LAYOUTS 32

typedef struct
{
  guint64 n_batches;
  guint count;
  struct
  {
    WeirSpan key;
    WeirLayout layout;
  } entries[WEIR_N_LAYOUTS];
} WeirLayoutCache;

const WeirLayout *weir_layout_find (WeirLayoutCache *cache, const WeirFieldEditor *editor,
                                    WeirSpan key);
/* Follows a search that found nothing. The namings are settled. */
const WeirLayout *weir_layout_add (WeirLayoutCache *cache, WeirSpan key, const WeirNaming *namings,
                                   guint count, WeirArena *arena);
