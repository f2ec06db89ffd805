/* Row images that lack columns, as with binlog_row_image=MINIMAL or NOBLOB. */
#pragma once

#include "source.h"

/* Gives @after what is certain of the columns that it lacks. Fails where a target could not make
 * the change from what is known. Either image is NULL if the change has none. */
gboolean weir_mysql_complete_images (const WeirMysqlSource *source, const WeirTable *table,
                                     const WeirMysqlLayout *layout, const WeirMap *before,
                                     WeirMap *after, WeirArena *arena, GError **error);
