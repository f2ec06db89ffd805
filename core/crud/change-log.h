/* `change_log_format`: takes a row, its old row, its operation and its table out of one of
 * StreamSets' record layouts. Only one thread may use an unwrapper. */
#pragma once

#include <weir/field-path.h>
#include <weir/record.h>

typedef enum
{
  WEIR_CHANGE_LOG_NONE,
  WEIR_CHANGE_LOG_MYSQL_BINLOG,
  WEIR_CHANGE_LOG_MSSQL,
  WEIR_CHANGE_LOG_ORACLE_CDC,
  WEIR_CHANGE_LOG_MONGODB_OPLOG,
} WeirChangeLogFormat;

typedef struct WeirUnwrapper WeirUnwrapper;

/* Returns NULL for WEIR_CHANGE_LOG_NONE. */
WeirUnwrapper *weir_unwrapper_new (WeirChangeLogFormat format, gboolean follows_processors);
void weir_unwrapper_free (WeirUnwrapper *unwrapper);
/* Drops a before-image that waits for its update. */
void weir_unwrapper_forget (WeirUnwrapper *unwrapper);

/* For a @path into the records as they arrive: where unwrapped ones will have that value, or NULL
 * if in the same place. Returns: (transfer full) */
WeirFieldPath *weir_unwrapper_follow_path (WeirUnwrapper *unwrapper, const WeirFieldPath *path);

/* The record's table, under the name that the layout gives if the record has none of its own. */
const WeirTable *weir_unwrapper_name_table (WeirUnwrapper *unwrapper, const WeirRecord *record,
                                            WeirArena *arena);

/* Returns NULL with a record error, or with none for a record that is no change of its own. */
const WeirRecord *weir_unwrapper_unwrap (WeirUnwrapper *unwrapper, const WeirRecord *record,
                                         WeirArena *arena, GError **error);
