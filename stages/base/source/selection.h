/* Which of a database's tables an origin reads. */
#pragma once

#include <weir/weir.h>

typedef struct
{
  GPtrArray *tables, *exclude_tables;
} WeirSelection;

extern const WeirOption weir_selection_options[];

/* It never has weir_offsets or weir_receipts. @schema may be NULL. */
gboolean weir_selection_has (const WeirSelection *selection, const char *schema, const char *name);
/* The same on a server with many databases, where only a glob with a dot reaches outside @home,
 * unless that is NULL. */
gboolean weir_selection_has_near (const WeirSelection *selection, const char *home,
                                  const char *schema, const char *name);
/* Whether the table is in @home, or a glob with a dot names it: those that a name may mean. */
gboolean weir_selection_is_near (const WeirSelection *selection, const char *home,
                                 const char *schema, const char *name);

/* The place of the first of `tables` that matches, which is the order of the copies. */
int weir_selection_rank (const WeirSelection *selection, const char *schema, const char *name);

/* Fails if a name with no wildcard is not among @tables, an array of WeirTable. @aside is a
 * sentence for the hint, on what cannot be named. */
gboolean weir_selection_check_names (const WeirSelection *selection, const GArray *tables,
                                     const char *aside, GError **error);
