/* Statements of many rows. Each is spelt while the server works on the one before. */
#include "target.h"

/* Small enough to stay in a cache, and for MySQL to plan a list of keys as a range. */
#define STATEMENT_BYTES (128 * 1024)
#define MAX_KEYS 2000

typedef struct
{
  WeirMysqlTarget *target;
  WeirSqlSet *set;
  GString *sql, *row, *tail;
  gsize head_length;
  guint n_spelt, n_sent; /* Rows. */
  guint64 *affected;
} Bulk;

static gboolean
is_among (const guint *columns, guint count, guint column)
{
  for (guint i = 0; i < count; i++)
    if (columns[i] == column)
      return TRUE;
  return FALSE;
}

/* An update goes as an insert that meets its row, which the server does fastest. That must find the
 * row by the key alone, and be a row that the table could take. */
gboolean
weir_mysql_takes_set (const WeirSqlSet *set)
{
  if (set->verb != WEIR_SQL_UPDATE)
    return set->verb != WEIR_SQL_INSERT_MISSING;
  for (guint i = 0; i < set->table->n_columns; i++)
    {
      const WeirSqlColumn *column = &set->table->columns[i];
      gboolean is_key = is_among (set->key, set->n_key, i);

      if (is_among (set->columns, set->n_columns, i)
              ? is_key || column->is_identity
              : !is_key && !column->is_generated
                    && (set->table->has_checks || column->is_identity
                        || (column->is_required && !column->has_default)))
        return FALSE;
    }
  return set->n_columns > 0 && set->table->n_uniques == 1;
}

static void
append_names (GString *sql, const WeirSqlSet *set, const guint *columns, guint count)
{
  for (guint i = 0; i < count; i++)
    {
      weir_mysql_append_identifier (sql, set->table->columns[columns[i]].name);
      g_string_append_c (sql, ',');
    }
}

static guint
count_key (const WeirSqlSet *set)
{
  return set->verb != WEIR_SQL_INSERT ? set->n_key : 0;
}

static void
spell_ends (Bulk *bulk)
{
  const WeirSqlSet *set = bulk->set;
  gboolean deletes = set->verb == WEIR_SQL_DELETE;

  g_string_printf (bulk->sql, deletes ? "DELETE FROM %s WHERE (" : "INSERT INTO %s (",
                   set->table->quoted);
  append_names (bulk->sql, set, set->key, count_key (set));
  append_names (bulk->sql, set, set->columns, set->n_columns);
  g_string_truncate (bulk->sql, bulk->sql->len - 1);
  bulk->head_length = g_string_append (bulk->sql, deletes ? ") IN (" : ") VALUES ")->len;

  g_string_assign (bulk->tail, deletes ? ")" : "");
  for (guint i = 0; set->verb == WEIR_SQL_UPDATE && i < set->n_columns; i++)
    {
      const char *name = set->table->columns[set->columns[i]].name;

      weir_mysql_append_identifier (
          g_string_append (bulk->tail, i == 0 ? " ON DUPLICATE KEY UPDATE " : ","), name);
      weir_mysql_append_identifier (g_string_append (bulk->tail, "=VALUES("), name);
      g_string_append_c (bulk->tail, ')');
    }
}

/* The affected rows count a changed row twice, and a new or an unchanged one once. The summary
 * tells those apart: "Records: 3  Duplicates: 2  Warnings: 0", in the server's language. */
static guint64
count_found (MYSQL *mysql)
{
  const char *summary = mysql_info (mysql);
  char *after_records = NULL;

  if (summary == NULL)
    return 0;
  g_ascii_strtoull (summary + strcspn (summary, "0123456789"), &after_records, 10);
  return g_ascii_strtoull (after_records + strcspn (after_records, "0123456789"), NULL, 10);
}

static gboolean
collect (Bulk *bulk, GError **error)
{
  MYSQL *mysql = weir_mysql_use (bulk->target->mysql);

  if (bulk->n_sent == 0)
    return TRUE;
  bulk->n_sent = 0;
  if (mysql_read_query_result (mysql) != 0)
    return weir_mysql_fail (bulk->target->mysql, error);
  *bulk->affected +=
      bulk->set->verb == WEIR_SQL_UPDATE ? count_found (mysql) : mysql_affected_rows (mysql);
  return TRUE;
}

static gboolean
send_rows (Bulk *bulk, GError **error)
{
  GString *sql = bulk->sql;

  /* An insert of one row has no summary. The same row again is found in any case. */
  if (bulk->n_spelt == 1 && bulk->set->verb == WEIR_SQL_UPDATE)
    {
      g_string_append_len (sql, sql->str + bulk->head_length,
                           (gssize) (sql->len - bulk->head_length));
      (*bulk->affected)--;
    }
  g_string_append (g_string_truncate (sql, sql->len - 1), bulk->tail->str);
  if (!collect (bulk, error) || !weir_mysql_check_size (bulk->target, sql->len, error))
    return FALSE;
  if (mysql_send_query (weir_mysql_use (bulk->target->mysql), sql->str, sql->len) != 0)
    return weir_mysql_fail (bulk->target->mysql, error);
  bulk->n_sent = bulk->n_spelt;
  bulk->n_spelt = 0;
  g_string_truncate (sql, bulk->head_length);
  return TRUE;
}

static gboolean
add_row (Bulk *bulk, const WeirValue *values, WeirArena *arena, GError **error)
{
  const WeirSqlSet *set = bulk->set;
  GString *row = g_string_truncate (bulk->row, 0);
  guint n_key = count_key (set);

  for (guint i = 0; i < n_key + set->n_columns; i++)
    weir_mysql_append_value (bulk->target, g_string_append_c (row, i == 0 ? '(' : ','),
                             &values[i < n_key ? set->key[i] : set->columns[i - n_key]], arena);
  g_string_append (row, "),");
  if (bulk->n_spelt > 0
      && (bulk->sql->len + row->len + bulk->tail->len
              > MIN (STATEMENT_BYTES, bulk->target->max_statement)
          || (set->verb == WEIR_SQL_DELETE && bulk->n_spelt == MAX_KEYS))
      && !send_rows (bulk, error))
    return FALSE;
  g_string_append_len (bulk->sql, row->str, (gssize) row->len);
  bulk->n_spelt++;
  return TRUE;
}

gboolean
weir_mysql_write_set (WeirSqlConnection *connection, WeirSqlSet *set, guint64 *affected,
                      GError **error)
{
  g_autoptr (GString) sql = g_string_new (NULL), row = g_string_new (NULL),
                      tail = g_string_new (NULL);
  Bulk bulk = { (WeirMysqlTarget *) connection, set, sql, row, tail, .affected = affected };

  if (!weir_mysql_run_deferred (bulk.target, error))
    return FALSE;
  spell_ends (&bulk);
  set->has_inserted = set->verb == WEIR_SQL_UPDATE;
  do
    {
      g_autoptr (WeirArena) arena = weir_arena_new ();

      for (guint i = 0; i < set->n_rows; i++)
        if (!add_row (&bulk, set->rows[i], arena, error))
          return FALSE;
    }
  while (set->refill != NULL && set->refill (set));
  return (bulk.n_spelt == 0 || send_rows (&bulk, error)) && collect (&bulk, error);
}
