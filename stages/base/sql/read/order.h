/* Compares two values of a query's column as its database does. */
#pragma once

#include "source.h"

typedef struct WeirSqlOrder WeirSqlOrder;

/* Borrows @source. @sql has @n_parameters placeholders and a column called @column. */
WeirSqlOrder *weir_sql_order_new (const WeirSqlSource *source, const char *sql, guint n_parameters,
                                  const char *column);
void weir_sql_order_free (WeirSqlOrder *order);

/* Sets @sign to -1, 0 or 1. With @is_presumed, the database has just given @a after @b, and text
 * that plainly agrees is not put to it again. */
gboolean weir_sql_order_compare (WeirSqlOrder *order, const WeirValue *a, const WeirValue *b,
                                 gboolean is_presumed, int *sign, GError **error);
