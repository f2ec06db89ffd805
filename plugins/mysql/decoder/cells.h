/* The same values as in the log, from a SELECT in the text protocol. */
#pragma once

#include "../layout.h"
#include "charsets.h"

/* What the connection must be set to first. */
extern const char weir_mysql_cell_settings[];

/* Appends the expressions that select each column, with commas between them. */
void weir_mysql_cells_append_select (const WeirMysqlLayout *layout, GString *sql);

/* Reads a row of that SELECT into @arena. Record errors are as in weir_mysql_rows_next(). */
gboolean weir_mysql_cells_read (const WeirMysqlLayout *layout, WeirMysqlCharsets *charsets,
                                char *const *cells, const unsigned long *lengths, WeirArena *arena,
                                WeirMap *row, GError **error);
