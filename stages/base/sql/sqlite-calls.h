/* What the two drivers that reach SQLite's library, its own and ODBC's, both ask of it. */
#pragma once

#include <sqlite3.h>
#include <weir/weir.h>

static inline WeirColumn
weir_sqlite_describe_result (sqlite3_stmt *statement, int column,
                             WeirType (*map_type) (const char *declared), WeirArena *arena)
{
  const char *declared = sqlite3_column_decltype (statement, column);

  return (WeirColumn){
    .name = weir_arena_strdup (arena, sqlite3_column_name (statement, column)),
    .type = declared != NULL && map_type != NULL ? map_type (declared) : WEIR_TYPE_ABSENT,
    .flags = sqlite3_column_origin_name (statement, column) == NULL ? WEIR_COLUMN_DERIVED : 0,
    .native_type = weir_arena_strdup (arena, declared),
  };
}

/* The value borrows from the statement's current row. */
static inline WeirValue
weir_sqlite_read_column (sqlite3_stmt *statement, int column)
{
  int type = sqlite3_column_type (statement, column);
  const char *data;

  if (type == SQLITE_INTEGER)
    return weir_value_integer (sqlite3_column_int64 (statement, column));
  if (type == SQLITE_FLOAT)
    return weir_value_double (sqlite3_column_double (statement, column));
  if (type == SQLITE_NULL)
    return weir_value_null ();

  data = type == SQLITE_TEXT ? (const char *) sqlite3_column_text (statement, column)
                             : sqlite3_column_blob (statement, column);
  return type == SQLITE_TEXT
             ? weir_value_text (WEIR_TYPE_STRING, data,
                                (gsize) sqlite3_column_bytes (statement, column))
             : weir_value_bytes (data, (gsize) sqlite3_column_bytes (statement, column));
}

/* PRAGMA foreign_keys does nothing inside a transaction; these do. */
static inline gboolean
weir_sqlite_switch_rules (sqlite3 *db, gboolean on)
{
  return sqlite3_db_config (db, SQLITE_DBCONFIG_ENABLE_FKEY, on, NULL) == SQLITE_OK
         && sqlite3_db_config (db, SQLITE_DBCONFIG_ENABLE_TRIGGER, on, NULL) == SQLITE_OK;
}
