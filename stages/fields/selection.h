/* The fields that a list of paths names. One walk serves all the paths, so a field that several
 * match is edited once, and list items keep their numbers while others are removed. Paths also lead
 * into JSON that is held as text. */
#pragma once

#include <weir/weir.h>

typedef struct WeirSelection WeirSelection;

typedef enum
{
  WEIR_SELECT_WHOLE = 1 << 0,   /* No longer path is followed into a selected field. */
  WEIR_SELECT_PARENTS = 1 << 1, /* Selects the maps and lists that the last steps start from. */
  WEIR_SELECT_ONLY = 1 << 2,    /* Removes all that is neither selected nor on the way there. */
  WEIR_SELECT_GUARDS = 1 << 3,  /* Fails at a value that may hide a named field from its path. */
  /* At the top of a row, matches the names that a SQL destination would take for the same. */
  WEIR_SELECT_ALIKE = 1 << 4,
} WeirSelectionFlags;

/* Changes *@value, which is never absent, or makes it absent to remove it. @rule is the number of
 * the path: the first plain one that matches, or else the first with wildcards. */
typedef gboolean (*WeirEditValueFunc) (gpointer data, guint rule, WeirValue *value,
                                       WeirArena *arena, GError **error);

/* Borrows the paths. */
WeirSelection *weir_selection_new (WeirFieldPath *const *paths, guint count,
                                   WeirSelectionFlags flags);
void weir_selection_free (WeirSelection *selection);

/* Returns @row itself if nothing changes, and NULL with a record error that quotes no value.
 * @edit may be NULL. */
const WeirMap *weir_selection_edit (WeirSelection *selection, const WeirMap *row,
                                    WeirEditValueFunc edit, gpointer data, WeirArena *arena,
                                    GError **error);

/* The rule that selects this top-level field, or -1. */
int weir_selection_find_rule (WeirSelection *selection, const WeirTable *table, const char *column);
/* Whether a path ends at this top-level field or leads into it. */
gboolean weir_selection_reaches (WeirSelection *selection, const WeirTable *table,
                                 const char *column);
/* Whether the path's first step has matched a field of any row, or a column asked about. */
gboolean weir_selection_has_matched (const WeirSelection *selection, guint rule);

/* Parses a JSON value in place, and leaves any other as it is. */
gboolean weir_field_open_json (WeirValue *value, WeirArena *arena, GError **error);
/* @value as a JSON text, in a value of @type. */
WeirValue weir_field_close_json (const WeirValue *value, WeirType type, WeirArena *arena);
