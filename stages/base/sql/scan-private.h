/* A SQL destination in `weir verify`. It binds records as the applier does, and writes nothing. */
#pragma once

#include "applier-private.h"
#include "stored-form.h"

typedef struct
{
  WeirScanTable *table;
  WeirSqlTarget *target; /* NULL if the table is missing. */
  WeirSqlName name;
  guint n_readings;

  WeirArena *arena; /* Has the catalog's entry, and the rest of this. */
  const WeirShape *shape;
  WeirSqlStoredForm *forms;
  guint8 *is_sent, *is_key; /* By column. */
  gboolean has_key;
  gboolean has_had_row; /* The first settles the key. */
  gboolean ignores_nulls;
  GHashTable *scopes; /* The values of `scope` that this pipeline gives its rows, as JSON. */
} WeirSqlScanned;

struct WeirSqlScan
{
  WeirScan *scan;
  WeirSqlConfig config;
  GHashTable *by_table, *by_target; /* WeirSqlScanned. The first owns them. */
};

/* scan-rows.c. @values has one for each column. */
void weir_sql_split_row (const WeirSqlScanned *scanned, const WeirValue *values, WeirArena *arena,
                         const WeirMap **key, WeirMap **row);
/* Returns: (transfer full) */
char *weir_sql_spell_scope (const WeirSqlApplier *applier, const WeirSqlScanned *scanned,
                            const WeirValue *values);
gboolean weir_sql_scan_read (WeirContext *context, WeirScanTable *table, GError **error);
