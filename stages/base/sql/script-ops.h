/* Records as the ops that `on_write` gets, and back. */
#pragma once

#include "script.h"

typedef struct
{
  const WeirRecord *const *records;
  guint count;
  int numbers; /* Anchors a table from each op to the number of its record. */
} WeirSqlOps;

/* Pushes the list, and sets `numbers`. */
void weir_sql_push_ops (lua_State *L, WeirSqlOps *ops);

/* The op on top of the stack, which may be one that the script made. It lasts until the call ends.
 */
WeirRecord *weir_sql_read_op (lua_State *L, const WeirSqlOps *ops);
