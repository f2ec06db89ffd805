/* Items as the lines of _bulk and _mget, and what the server's results say of them. */
#pragma once

#include "http.h"
#include "keyed.h"

/* An item on its way. Some updates are made by reading the document and writing it back whole. */
typedef struct
{
  WeirKeyedItem *item;
  gboolean was_read;
  const WeirMap *stored; /* What the read found, or NULL. */
  gint64 sequence, term; /* That document's version. */
} WeirSearchAction;

/* See WeirKeyedSystem. A name that it accepts is one index's, and no pattern or date math. */
const char *weir_search_spell_index (const char *name, gboolean is_default, WeirArena *arena,
                                     GError **error);

/* Fails with a record error if the server must not be sent the item. */
gboolean weir_search_check_item (const WeirKeyedItem *item, WeirArena *arena, GError **error);

/* Whether the item starts with a read. */
gboolean weir_search_needs_read (const WeirKeyedItem *item);

/* Appends an item of _mget's "docs". */
void weir_search_append_read (GString *out, const WeirKeyedItem *item);
/* Appends one or two lines of _bulk, or nothing if it fails with a record error. */
gboolean weir_search_append_write (GString *out, const WeirSearchAction *action, WeirArena *arena,
                                   GError **error);

void weir_search_refuse (WeirKeyedItem *item, const char *reason);

/* Each takes one result, and sets the item's outcome and error, unless a write is to follow the
 * read. They fail if the fault is not the item's own, and will last. */
gboolean weir_search_take_read (WeirSearchAction *action, const WeirValue *result, WeirArena *arena,
                                GError **error);
gboolean weir_search_take_write (const WeirSearchAction *action, const WeirValue *result,
                                 WeirArena *arena, GError **error);

/* The "error" of a result or a whole reply. */
typedef struct
{
  const char *type; /* Empty if there is none. */
  const char *text; /* NULL if there is none. */
} WeirSearchProblem;

WeirSearchProblem weir_search_read_problem (const WeirValue *result, WeirArena *arena);
