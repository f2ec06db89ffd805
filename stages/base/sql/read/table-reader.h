/* Reads what is new in one table: by its key, by offset columns, or whole. */
#pragma once

#include "trail.h"

typedef struct WeirSqlTableReader WeirSqlTableReader;

/* Describes the table, and chooses how to read it. @offset_columns may be NULL. Sets @reader to
 * NULL if there is no such table. */
gboolean weir_sql_table_reader_open (WeirSqlSource *source, const WeirTable *name,
                                     const GPtrArray *offset_columns, guint page_size,
                                     WeirSqlTableReader **reader, GError **error);
void weir_sql_table_reader_free (WeirSqlTableReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirSqlTableReader, weir_sql_table_reader_free)

/* Fails if the table cannot be read, or has rows that its order would miss. */
gboolean weir_sql_table_reader_check (WeirSqlTableReader *reader, GError **error);

/* With @starts_over, the rows replace those that were read before, in one transaction. */
gboolean weir_sql_table_reader_start (WeirSqlTableReader *reader, WeirSqlTrail *trail,
                                      gboolean starts_over, GError **error);
/* Sets @is_done after the table's last row. */
gboolean weir_sql_table_reader_read (WeirSqlTableReader *reader, WeirBatch *batch,
                                     gboolean *is_done, GError **error);
