/* Looks into other parts of the log than the stream is at, on a connection of its own. */
#pragma once

#include "groups.h"

/* The events of an XA transaction that was prepared before the stream began, and commits at @place.
 */
WeirSpool *weir_mysql_search_prepared (const WeirMysqlSource *source, const char *xa_id,
                                       const WeirMysqlPlace *place, GError **error);

/* Takes out of @tables, an array of WeirMysqlTable, those whose layout a statement after @from may
 * have changed. */
gboolean weir_mysql_search_alterations (const WeirMysqlSource *source, const WeirMysqlPoint *from,
                                        GPtrArray *tables, GError **error);

/* Sets @found to what the log has now at @place. Its `last_size` is 0 if no such event is there. */
gboolean weir_mysql_search_place (const WeirMysqlSource *source, const WeirMysqlPlace *place,
                                  WeirMysqlPlace *found, GError **error);
