/* Values are spelt into the statements here, so that many statements can share a round trip. */
#include "dialect.h"
#include "sql-text.h"
#include "target.h"
#include "url.h"

/* A round trip is long enough at this size. */
#define TRIP_BYTES (1024 * 1024)

typedef struct
{
  char *sql;
  GArray *holes;
} Statement;

static gboolean
check (WeirContext *context, const char *url, GError **error)
{
  g_auto (WeirMysqlUrl) parsed = { 0 };

  if (!weir_mysql_url_parse (url, &parsed, error))
    return FALSE;
  return parsed.database != NULL
         || weir_fail (error, WEIR_ERROR_INVALID, "the URL names no database")
         || weir_hint (error, "Write mysql://USER@HOST/DATABASE.");
}

static void
close_target (WeirSqlConnection *connection)
{
  WeirMysqlTarget *target = (WeirMysqlTarget *) connection;

  /* An open cursor's other rows are not worth a wait. */
  if (target->cursor != NULL && target->mysql->interruption == NULL)
    weir_fail (&target->mysql->interruption, WEIR_ERROR_CANCELLED, "the connection is closing");
  weir_mysql_drop_cursor (connection, NULL);
  weir_mysql_close (target->mysql);
  g_string_free (target->deferred, TRUE);
  g_free (connection->default_schema);
  g_free (connection->identity);
  g_free (target);
}

static WeirSqlConnection *
connect_to (WeirContext *context, const char *url, gint64 timeout, gboolean may_create,
            GError **error)
{
  g_autoptr (WeirMysqlConnection) mysql = weir_mysql_connect (context, url, timeout, error);
  g_autofree char *max_packet =
      mysql != NULL ? weir_mysql_query_text (mysql, "SELECT @@max_allowed_packet", error) : NULL;
  WeirMysqlTarget *target;

  if (max_packet == NULL)
    return NULL;
  target = g_new (WeirMysqlTarget, 1);
  *target = (WeirMysqlTarget){
    .base = { &weir_mysql_driver, context },
    .max_statement = MAX (g_ascii_strtoull (max_packet, NULL, 10), 1024) - 16,
    .deferred = g_string_new (NULL),
  };
  target->mysql = g_steal_pointer (&mysql);
  return &target->base;
}

static void
defer (WeirSqlConnection *connection, const char *sql)
{
  WeirMysqlTarget *target = (WeirMysqlTarget *) connection;

  g_string_append_c (g_string_append (target->deferred, sql), ';');
  target->n_deferred++;
}

gboolean
weir_mysql_run_deferred (WeirMysqlTarget *target, GError **error)
{
  gboolean succeeded =
      target->n_deferred == 0 || weir_mysql_execute (target->mysql, target->deferred->str, error);

  g_string_truncate (target->deferred, 0);
  target->n_deferred = 0;
  return succeeded;
}

static gboolean
execute (WeirSqlConnection *connection, const char *sql, GError **error)
{
  WeirMysqlTarget *target = (WeirMysqlTarget *) connection;

  g_string_append (target->deferred, sql);
  target->n_deferred++;
  return weir_mysql_run_deferred (target, error);
}

gboolean
weir_mysql_check_size (const WeirMysqlTarget *target, gsize size, GError **error)
{
  if (size <= target->max_statement)
    return TRUE;
  weir_fail_record (error, "too_large",
                    "the statement takes %zu bytes, more than the server's max_allowed_packet",
                    size);
  return weir_hint (error, "Raise max_allowed_packet on the server.");
}

void
weir_mysql_append_value (WeirMysqlTarget *target, GString *sql, const WeirValue *value,
                         WeirArena *arena)
{
  WeirSpan text;

  if (value->type <= WEIR_TYPE_BOOLEAN)
    {
      g_string_append (sql, value->type != WEIR_TYPE_BOOLEAN ? "NULL"
                            : value->as.boolean              ? "1"
                                                             : "0");
      return;
    }

  text = weir_value_get_bytes (value, arena);
  if (value->type > WEIR_TYPE_DECIMAL || !weir_mysql_is_number (text))
    {
      weir_mysql_append_literal (
          target->mysql, value->type == WEIR_TYPE_BYTES ? g_string_append (sql, "_binary") : sql,
          text);
      return;
    }

  /* Only with an exponent is a number read as a double. */
  g_string_append_len (sql, text.data, (gssize) text.length);
  if (value->type == WEIR_TYPE_DOUBLE && memchr (text.data, 'e', text.length) == NULL
      && memchr (text.data, 'E', text.length) == NULL)
    g_string_append (sql, "e0");
}

static gpointer
prepare (WeirSqlConnection *connection, const char *sql, GError **error)
{
  Statement *statement = g_new (Statement, 1);

  *statement =
      (Statement){ g_strdup (sql), weir_sql_text_find_holes (WEIR_SQL_LEXICON_MYSQL, sql) };
  return statement;
}

static void
unprepare (WeirSqlConnection *connection, gpointer prepared)
{
  Statement *statement = prepared;

  g_array_unref (statement->holes);
  g_free (statement->sql);
  g_free (statement);
}

static void
append_step (WeirMysqlTarget *target, GString *sql, const WeirSqlStep *step, WeirArena *arena)
{
  const Statement *statement = step->prepared;
  gsize at = 0;

  for (guint i = 0; i < statement->holes->len; i++)
    {
      const WeirSqlHole *hole = &g_array_index (statement->holes, WeirSqlHole, i);

      g_assert (hole->parameter < step->n_parameters);
      g_string_append_len (sql, statement->sql + at, (gssize) (hole->start - at));
      weir_mysql_append_value (target, sql, &step->parameters[hole->parameter], arena);
      at = hole->end;
    }
  g_string_append (sql, statement->sql + at);
}

static gboolean
query (WeirSqlConnection *connection, const char *sql, const char *const *parameters,
       WeirArena *arena, WeirSqlRows *rows, GError **error)
{
  WeirMysqlTarget *target = (WeirMysqlTarget *) connection;
  guint count = parameters != NULL ? g_strv_length ((GStrv) parameters) : 0;
  WeirValue *values = weir_arena_alloc (arena, count * sizeof *values);
  WeirSqlStep step = { prepare (connection, sql, NULL), values, count };
  g_autoptr (GString) spelt = g_string_new (NULL);
  g_autoptr (MYSQL_RES) result = NULL;
  MYSQL *mysql = target->mysql->mysql;
  const char **cell;

  for (guint i = 0; i < count; i++)
    values[i] = weir_value_string (parameters[i]);
  append_step (target, spelt, &step, arena);
  unprepare (connection, step.prepared);
  if (!weir_mysql_run_deferred (target, error))
    return FALSE;
  if (mysql_real_query (weir_mysql_use (target->mysql), spelt->str, spelt->len) == 0)
    result = mysql_store_result (mysql);
  if (mysql_errno (mysql) != 0)
    return weir_mysql_fail (target->mysql, error);

  *rows = (WeirSqlRows){ .affected = mysql_affected_rows (mysql) };
  if (result == NULL)
    return TRUE;
  rows->n_rows = (guint) mysql_num_rows (result);
  rows->n_columns = mysql_num_fields (result);
  rows->cells = cell =
      weir_arena_alloc (arena, (gsize) rows->n_rows * rows->n_columns * sizeof *cell);
  for (MYSQL_ROW row; (row = mysql_fetch_row (result)) != NULL;)
    for (guint i = 0; i < rows->n_columns; i++)
      *cell++ = weir_arena_strdup (arena, row[i]);
  return TRUE;
}

/* A server may answer a refused statement by ending the transaction, with all that was in it. */
static gboolean
fail_step (WeirMysqlTarget *target, gboolean was_in_transaction, GError **error)
{
  g_autoptr (GError) cause = NULL;
  guint status = 0;

  weir_mysql_fail (target->mysql, &cause);
  if (was_in_transaction && g_error_matches (cause, WEIR_ERROR, WEIR_ERROR_RECORD)
      && target->base.flavour == WEIR_MYSQL_IS_SINGLESTORE)
    {
      if (!weir_mysql_execute (target->mysql, "SELECT 1", error))
        return FALSE;
      mariadb_get_infov (target->mysql->mysql, MARIADB_CONNECTION_SERVER_STATUS, &status);
      if ((status & SERVER_STATUS_IN_TRANS) == 0)
        return weir_fail (error, WEIR_ERROR_FATAL, "the server rolled the transaction back: %s",
                          cause->message);
    }
  g_propagate_error (error, g_steal_pointer (&cause));
  return FALSE;
}

/* The server runs the statements up to the first that fails. */
static gboolean
send_trip (WeirMysqlTarget *target, const GString *sql, WeirSqlStep *steps, guint *n_done,
           GError **error)
{
  MYSQL *mysql = weir_mysql_use (target->mysql);
  int outcome = mysql_real_query (mysql, sql->str, sql->len) != 0;
  guint n_deferred = target->n_deferred, status = 0;

  g_string_truncate (target->deferred, 0);
  target->n_deferred = 0;
  for (; outcome == 0; outcome = mysql_next_result (mysql))
    {
      g_autoptr (MYSQL_RES) result = mysql_store_result (mysql);

      if (result == NULL && mysql_errno (mysql) != 0)
        break;
      if (n_deferred > 0)
        n_deferred--;
      else
        steps[(*n_done)++].affected = mysql_affected_rows (mysql);
    }
  mariadb_get_infov (mysql, MARIADB_CONNECTION_SERVER_STATUS, &status);
  return outcome < 0 || fail_step (target, (status & SERVER_STATUS_IN_TRANS) != 0, error);
}

static gboolean
run (WeirSqlConnection *connection, WeirSqlStep *steps, guint count, guint *n_done, GError **error)
{
  WeirMysqlTarget *target = (WeirMysqlTarget *) connection;
  g_autoptr (GString) sql = g_string_new (NULL);

  for (*n_done = 0; *n_done < count;)
    {
      g_autoptr (WeirArena) arena = weir_arena_new ();

      g_string_assign (sql, target->deferred->str);
      for (guint i = *n_done; i < count && sql->len < TRIP_BYTES; i++)
        {
          gsize before = sql->len;

          append_step (target, sql, &steps[i], arena);
          g_string_append_c (sql, ';');
          if (!weir_mysql_check_size (target, sql->len, before == 0 ? error : NULL))
            {
              g_string_truncate (sql, before);
              break;
            }
        }
      if (sql->len == 0 || !send_trip (target, sql, steps, n_done, error))
        return FALSE;
    }
  return TRUE;
}

static const WeirSqlDialect *
adopt (WeirSqlConnection *connection, const WeirSqlDialect *dialect, GError **error)
{
  return dialect->set_up == NULL || dialect->set_up (connection, FALSE, error) ? dialect : NULL;
}

const WeirSqlDriver weir_mysql_driver = {
  WEIR_DESCRIPTOR (WeirSqlDriver, WEIR_KIND_SQL_DRIVER, "mysql"),
  .head.aliases = (const char *const[]){ "mariadb", NULL },
  .dialect = "mysql",
  .check = check,
  .connect = connect_to,
  .close = close_target,
  .execute = execute,
  .defer = defer,
  .query = query,
  .fetch = weir_sql_fetch_by_cursor,
  .open_cursor = weir_mysql_open_cursor,
  .next_row = weir_mysql_next_row,
  .drop_cursor = weir_mysql_drop_cursor,
  .prepare = prepare,
  .unprepare = unprepare,
  .run = run,
  .write_set = weir_mysql_write_set,
  .takes_set = weir_mysql_takes_set,
  .bypass_rules = weir_mysql_bypass_rules,
  .adopt = adopt,
};
