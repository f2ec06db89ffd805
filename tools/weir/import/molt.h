/* MOLT Fetch's filter and transformation files. */
#pragma once

#include "sql-terms.h"

typedef struct
{
  WeirConditionDialect dialect;
  gboolean matches_parts; /* A regular expression may match a part of a name. */
} WeirMoltSettings;

/* Whether @file is one of those. */
gboolean weir_molt_check (const WeirValue *file, GError **error);

/* Makes one pipeline of @files (WeirValue), in whose order the rules apply. */
void weir_molt_convert (WeirImport *import, const GPtrArray *files,
                        const WeirMoltSettings *settings);
