/* What a row has in place of a field that an expression names and the row lacks. */
#pragma once

#include <weir/record.h>

/* What is known for one name. */
typedef struct WeirLookalikes WeirLookalikes;

typedef struct
{
  const char *name;  /* The field or column that differs only in case or spacing, or NULL. */
  const char *rival; /* A second such, or NULL. */
  int index;         /* Of @name in the map, or -1. */
} WeirLookalike;

/* Borrows @name. */
WeirLookalikes *weir_lookalikes_new (const char *name);
void weir_lookalikes_free (WeirLookalikes *lookalikes);

/* Says that @meant may be meant, unless that was said for this table. */
void weir_lookalikes_warn (WeirLookalikes *lookalikes, const WeirTable *table, const char *meant);

/* @map is the record's row or old row. Warns, once for each table, of a column that is merely
 * close. */
const WeirLookalike *weir_lookalikes_find (WeirLookalikes *lookalikes, const WeirRecord *record,
                                           const WeirMap *map);
