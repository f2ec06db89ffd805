#include "recent-errors.h"

#include "database.h"
#include "object.h"

#include <weir/record.h>

/* A message may quote a value of any size. */
static const char select_sql[] =
    "SELECT id, stage, code, hint, json_extract(line, '$.error.time'),"
    "  substr(json_extract(line, '$.error.message'), 1, 2000), json_extract(line, '$.schema'),"
    "  json_extract(line, '$.table'), json_extract(line, '$.op')"
    "  FROM errors ORDER BY id DESC LIMIT ?";

static WeirValue
copy_text (sqlite3_stmt *row, int column, WeirArena *arena)
{
  return weir_value_optional (weir_arena_strdup (arena, weir_database_text (row, column)));
}

gboolean
weir_recent_errors_list (WeirState *state, guint count, WeirArena *arena, WeirValue *list,
                         GError **error)
{
  g_autoptr (GArray) found = g_array_new (FALSE, FALSE, sizeof (WeirValue));

  weir_database_begin (state, WEIR_DATABASE_READ);
  for (sqlite3_stmt *rows = weir_database_query (state, select_sql, "i", (gint64) count);
       weir_database_step (state, rows);)
    {
      int code = sqlite3_column_int (rows, 8);
      const char *operation = code > WEIR_OPERATION_NONE && code <= WEIR_OPERATION_MERGE
                                  ? weir_operation_get_name ((WeirOperation) code)
                                  : NULL;
      WeirValue entry = WEIR_OBJECT (
          arena, { "id", weir_value_integer (sqlite3_column_int64 (rows, 0)) },
          { "time", copy_text (rows, 4, arena) }, { "stage", copy_text (rows, 1, arena) },
          { "code", copy_text (rows, 2, arena) }, { "message", copy_text (rows, 5, arena) },
          { "hint", copy_text (rows, 3, arena) }, { "op", weir_value_optional (operation) },
          { "schema", copy_text (rows, 6, arena) }, { "table", copy_text (rows, 7, arena) });

      g_array_append_val (found, entry);
    }
  *list = weir_list_from_array (arena, found);
  return weir_database_end (state, error);
}
