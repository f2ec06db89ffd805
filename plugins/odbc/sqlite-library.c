/* SQLite's ODBC driver turns every value into text, with 15 digits for a double, holds a whole
 * result, and has no switch for triggers. Where it uses the same SQLite library as weir, as
 * Debian's does, these are had from the connection under it. */
#include "odbc.h"
#include "sqlite-calls.h"

static _Thread_local WeirOdbcConnection *catcher;

static int
note_connection (sqlite3 *db, char **problem, gconstpointer routines)
{
  if (catcher != NULL && catcher->sqlite == NULL)
    catcher->sqlite = db;
  return SQLITE_OK;
}

void
weir_odbc_sqlite_catch (WeirOdbcConnection *connection)
{
  catcher = connection;
  sqlite3_auto_extension ((void (*) (void)) note_connection);
}

gboolean
weir_odbc_sqlite_bypass_rules (WeirOdbcJob *job, GError **error)
{
  return weir_sqlite_switch_rules (job->connection->sqlite, job->data == NULL)
         || weir_fail (error, WEIR_ERROR_FATAL, "could not switch SQLite's rules");
}

int
weir_odbc_sqlite_refine (const WeirOdbcConnection *connection, int code, const char *message)
{
  static const struct
  {
    const char *start;
    int code;
  } constraints[] = {
    { "UNIQUE constraint", SQLITE_CONSTRAINT_UNIQUE },
    { "NOT NULL constraint", SQLITE_CONSTRAINT_NOTNULL },
    { "FOREIGN KEY constraint", SQLITE_CONSTRAINT_FOREIGNKEY },
    { "CHECK constraint", SQLITE_CONSTRAINT_CHECK },
    { "cannot store", SQLITE_CONSTRAINT_DATATYPE },
  };

  if (code != SQLITE_CONSTRAINT)
    return code;
  for (gsize i = 0; i < G_N_ELEMENTS (constraints); i++)
    if (g_str_has_prefix (message, constraints[i].start))
      return constraints[i].code;
  return connection->sqlite != NULL && sqlite3_get_autocommit (connection->sqlite)
             ? SQLITE_ABORT_ROLLBACK
             : SQLITE_CONSTRAINT_TRIGGER;
}

static int
bind (sqlite3_stmt *statement, int number, const WeirOdbcParameter *parameter)
{
  if (parameter->length == SQL_NULL_DATA)
    return sqlite3_bind_null (statement, number);
  if (parameter->c_type == SQL_C_SBIGINT)
    return sqlite3_bind_int64 (statement, number, *(const gint64 *) parameter->data);
  if (parameter->c_type == SQL_C_DOUBLE)
    return sqlite3_bind_double (statement, number, *(const double *) parameter->data);
  return parameter->c_type == SQL_C_BINARY
             ? sqlite3_bind_blob64 (statement, number, parameter->data, (guint64) parameter->length,
                                    SQLITE_TRANSIENT)
             : sqlite3_bind_text64 (statement, number, parameter->data, (guint64) parameter->length,
                                    SQLITE_TRANSIENT, SQLITE_UTF8);
}

static int
start (sqlite3 *db, const WeirOdbcCall *call)
{
  WeirOdbcStatement *statement = call->statement;
  int result =
      sqlite3_prepare_v2 (db, statement->sql, -1, (sqlite3_stmt **) &statement->sqlite, NULL);

  for (guint i = 0; i < statement->holes->len && result == SQLITE_OK; i++)
    result = bind (statement->sqlite, (int) i + 1, &call->parameters[i]);
  return result;
}

static int
read_page (WeirOdbcJob *job, WeirOdbcCall *call)
{
  const WeirSqlDialect *system = job->connection->system;
  sqlite3_stmt *statement = call->statement->sqlite;
  int result = SQLITE_DONE;

  job->n_columns = (guint) sqlite3_column_count (statement);
  job->columns = weir_sql_alloc0 (job->arena, job->n_columns, sizeof *job->columns);
  for (int i = 0; i < (int) job->n_columns; i++)
    job->columns[i] =
        (WeirOdbcColumn){ weir_sqlite_describe_result (statement, i, system->map_type, job->arena),
                          .table = weir_arena_strdup (job->arena,
                                                      sqlite3_column_table_name (statement, i)) };

  for (; !weir_odbc_ends_page (job) && (result = sqlite3_step (statement)) == SQLITE_ROW;
       call->affected++)
    for (int i = 0; i < (int) job->n_columns; i++)
      weir_odbc_add_cell (job, weir_sqlite_read_column (statement, i));
  return result;
}

/* The statement's handle is only there to be cancelled, which ends the driver's wait for a lock. */
gboolean
weir_odbc_sqlite_read (WeirOdbcJob *job, GError **error)
{
  sqlite3 *db = job->connection->sqlite;
  WeirOdbcCall *call = &job->calls[0];
  WeirOdbcStatement *statement = call->statement;
  gint64 changes_before = sqlite3_total_changes64 (db);
  int result;

  if (statement->handle == NULL)
    SQLAllocHandle (SQL_HANDLE_STMT, job->connection->handle, &statement->handle);
  if (!weir_odbc_watch (job, statement->handle, error))
    return FALSE;
  result = statement->sqlite == NULL ? start (db, call) : SQLITE_OK;
  if (result == SQLITE_OK)
    result = read_page (job, call);
  weir_odbc_watch (job, NULL, NULL);

  if (sqlite3_total_changes64 (db) != changes_before)
    call->affected = (guint64) sqlite3_changes64 (db);
  return result == SQLITE_ROW || result == SQLITE_DONE
         || weir_odbc_fail (job->connection, "HY000", result, sqlite3_errmsg (db), error);
}
