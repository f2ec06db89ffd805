/* Parses the condition of a WHERE clause. */
#pragma once

#include "sql-terms.h"

/* Returns a ${...} that holds for just the rows which @sql selects, or NULL. */
const char *weir_condition_translate (WeirTerms *terms, const char *sql, GError **error);
