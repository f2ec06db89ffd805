/* What a later change leaves to be done of an earlier one that was set aside. Both are records as
 * their origin made them. */
#pragma once

#include <weir/record.h>

/* The fields by which two changes are known to be of one row. */
typedef struct
{
  const char *const *names;
  guint count;
} WeirRowKey;

/* Hashes of the key that a row has before a change and after it. Each is 0 if it is not known. */
typedef struct
{
  guint64 before, after;
} WeirRowIds;

WeirRowIds weir_identify_row (const WeirRecord *record, WeirRowKey key, WeirArena *arena);

/* Returns @earlier itself, an amended copy, or NULL if nothing is left. @removes says that @later
 * reached the destination as a delete, as it may through a filter. */
const WeirRecord *weir_supersede (const WeirRecord *earlier, const WeirRecord *later,
                                  gboolean removes, WeirRowKey key, WeirArena *arena);
