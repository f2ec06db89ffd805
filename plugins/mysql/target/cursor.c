/* A user's statement is prepared on the server. So only the server decides where a value goes, and
 * a FLOAT comes back with all its digits. */
#include "dialect.h"
#include "sql-text.h"
#include "target.h"

#include <mysqld_error.h>

#define BINARY_CHARSET 63
#define SHORT_CELL 128

typedef struct
{
  enum enum_field_types wire_type;
  WeirType type;
  gulong length;
  my_bool is_null;
  union
  {
    gint64 integer;
    float single;
    double real;
    char text[SHORT_CELL];
  } as;
} Cell;

struct WeirMysqlCursor
{
  MYSQL_STMT *statement;
  Cell *cells;
  MYSQL_BIND *binds;
  GPtrArray *long_cells; /* Of this row. */
};

static gboolean
fail (WeirMysqlTarget *target, GError **error)
{
  MYSQL_STMT *statement = target->cursor->statement;

  weir_mysql_fail_with (target->mysql, mysql_stmt_errno (statement),
                        mysql_stmt_sqlstate (statement), mysql_stmt_error (statement), error);
  weir_mysql_drop_cursor (&target->base, NULL);
  return FALSE;
}

static MYSQL_BIND
bind_parameter (const WeirValue *sent, WeirArena *arena)
{
  Cell *cell = weir_arena_alloc (arena, sizeof *cell);
  WeirValue value = sent->type == WEIR_TYPE_BOOLEAN ? weir_value_integer (sent->as.boolean) : *sent;
  WeirSpan text;

  if (value.type <= WEIR_TYPE_NULL)
    return (MYSQL_BIND){ .buffer_type = MYSQL_TYPE_NULL };
  if (value.type == WEIR_TYPE_INTEGER && weir_value_get_integer (&value, &cell->as.integer))
    return (MYSQL_BIND){ .buffer_type = MYSQL_TYPE_LONGLONG, .buffer = &cell->as };
  if (value.type == WEIR_TYPE_DOUBLE && weir_value_get_double (&value, &cell->as.real))
    return (MYSQL_BIND){ .buffer_type = MYSQL_TYPE_DOUBLE, .buffer = &cell->as };

  if (value.type == WEIR_TYPE_ZONED_TIMESTAMP)
    weir_mysql_spell_instant (&value, arena);
  text = weir_value_get_bytes (&value, arena);
  return (MYSQL_BIND){ .buffer_type =
                           value.type == WEIR_TYPE_BYTES ? MYSQL_TYPE_LONG_BLOB
                           : value.type == WEIR_TYPE_DECIMAL && weir_mysql_is_number (text)
                               ? MYSQL_TYPE_NEWDECIMAL
                               : MYSQL_TYPE_STRING,
                       .buffer = (char *) (text.length > 0 ? text.data : ""),
                       .buffer_length = text.length };
}

/* Gives the statement with a bare ? for each parameter, and those in that order. */
static MYSQL_BIND *
bind_parameters (const char *sql, const WeirSqlCursor *cursor, GString *bare, guint *count,
                 gsize *size)
{
  g_autoptr (GArray) holes = weir_sql_text_find_holes (WEIR_SQL_LEXICON_MYSQL, sql);
  MYSQL_BIND *binds = weir_sql_alloc0 (cursor->arena, holes->len, sizeof *binds);
  gsize at = 0;

  for (guint i = 0; i < holes->len; i++)
    {
      const WeirSqlHole *hole = &g_array_index (holes, WeirSqlHole, i);

      if (hole->parameter >= cursor->n_parameters)
        continue;
      g_string_append_len (bare, sql + at, (gssize) (hole->start - at));
      g_string_append_c (bare, '?');
      binds[*count] = bind_parameter (&cursor->parameters[hole->parameter], cursor->arena);
      *size += binds[(*count)++].buffer_length + 16;
      at = hole->end;
    }
  g_string_append (bare, sql + at);
  return binds;
}

static WeirType
get_type (const MYSQL_FIELD *field)
{
  MARIADB_CONST_STRING format = { 0 };

  switch (field->type)
    {
    case MYSQL_TYPE_TINY:
    case MYSQL_TYPE_SHORT:
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_LONG:
    case MYSQL_TYPE_YEAR:
      return WEIR_TYPE_INTEGER;
    case MYSQL_TYPE_LONGLONG:
      return (field->flags & UNSIGNED_FLAG) != 0 ? WEIR_TYPE_DECIMAL : WEIR_TYPE_INTEGER;
    case MYSQL_TYPE_BIT:
      return field->length == 64 ? WEIR_TYPE_DECIMAL : WEIR_TYPE_INTEGER;
    case MYSQL_TYPE_DECIMAL:
    case MYSQL_TYPE_NEWDECIMAL:
      return WEIR_TYPE_DECIMAL;
    case MYSQL_TYPE_FLOAT:
    case MYSQL_TYPE_DOUBLE:
      return WEIR_TYPE_DOUBLE;
    case MYSQL_TYPE_DATE:
      return WEIR_TYPE_DATE;
    case MYSQL_TYPE_TIME:
      return WEIR_TYPE_TIME;
    case MYSQL_TYPE_DATETIME:
      return WEIR_TYPE_TIMESTAMP;
    case MYSQL_TYPE_TIMESTAMP:
      return WEIR_TYPE_ZONED_TIMESTAMP;
    case MYSQL_TYPE_JSON:
      return WEIR_TYPE_JSON;
    default:
      mariadb_field_attr (&format, field, MARIADB_FIELD_ATTR_FORMAT_NAME);
      if (weir_span_compare ((WeirSpan){ format.str, format.length }, (WeirSpan){ "json", 4 }) == 0)
        return WEIR_TYPE_JSON;
      return field->charsetnr == BINARY_CHARSET ? WEIR_TYPE_BYTES : WEIR_TYPE_STRING;
    }
}

static MYSQL_BIND
bind_cell (Cell *cell, const MYSQL_FIELD *field)
{
  MYSQL_BIND bind = { &cell->length, &cell->is_null, &cell->as, .buffer_type = MYSQL_TYPE_BLOB,
                      .buffer_length = sizeof cell->as };

  cell->wire_type = field->type;
  cell->type = get_type (field);
  if (cell->type == WEIR_TYPE_DOUBLE)
    bind.buffer_type = field->type;
  else if (field->type == MYSQL_TYPE_LONGLONG
           || (cell->type == WEIR_TYPE_INTEGER && field->type != MYSQL_TYPE_BIT))
    bind.buffer_type = MYSQL_TYPE_LONGLONG;
  else if (cell->type >= WEIR_TYPE_DATE && cell->type <= WEIR_TYPE_ZONED_TIMESTAMP)
    bind.buffer_type = MYSQL_TYPE_STRING;
  bind.is_unsigned = (my_bool) ((field->flags & UNSIGNED_FLAG) != 0);
  return bind;
}

/* The shortest text that gives the same float. */
static WeirValue
spell_float (float single, char *text)
{
  for (char format[] = "%.6g"; format[2] <= '9'; format[2]++)
    if (strtof (g_ascii_formatd (text, SHORT_CELL, format, single), NULL) == single)
      break;
  return weir_value_text (WEIR_TYPE_DOUBLE, text, strlen (text));
}

/* @bytes has all of the cell's. The value may point there, or into the cell. */
static WeirValue
read_cell (Cell *cell, const char *bytes)
{
  gsize length = cell->length;
  guint64 bits = (guint64) cell->as.integer;

  if (cell->is_null)
    return weir_value_null ();
  if (cell->type == WEIR_TYPE_DOUBLE)
    return cell->wire_type == MYSQL_TYPE_FLOAT ? spell_float (cell->as.single, cell->as.text)
                                               : weir_value_double (cell->as.real);
  if (cell->wire_type == MYSQL_TYPE_BIT)
    {
      bits = 0;
      for (gsize i = 0; i < length; i++)
        bits = bits << 8 | (guchar) bytes[i];
    }
  if (cell->type == WEIR_TYPE_INTEGER)
    return weir_value_integer ((gint64) bits);
  if (cell->type == WEIR_TYPE_BYTES)
    return weir_value_bytes (bytes, length);

  if (cell->wire_type == MYSQL_TYPE_BIT || cell->wire_type == MYSQL_TYPE_LONGLONG)
    length = (gsize) g_snprintf (cell->as.text, SHORT_CELL, "%" G_GUINT64_FORMAT, bits);
  else if (cell->type == WEIR_TYPE_ZONED_TIMESTAMP)
    length += g_strlcpy (cell->as.text + length, "+00", SHORT_CELL - length);
  for (; cell->type == WEIR_TYPE_DECIMAL && length > 1 && *bytes == '0' && bytes[1] != '.';
       length--)
    bytes++; /* ZEROFILL */
  return weir_value_text (cell->type, bytes, length);
}

gboolean
weir_mysql_drop_cursor (WeirSqlConnection *connection, GError **error)
{
  WeirMysqlTarget *target = (WeirMysqlTarget *) connection;
  g_autofree WeirMysqlCursor *open = g_steal_pointer (&target->cursor);

  if (open == NULL)
    return TRUE;
  weir_mysql_use (target->mysql);
  mysql_stmt_close (open->statement);
  g_ptr_array_unref (open->long_cells);
  g_free (open->binds);
  g_free (open->cells);
  return target->mysql->interruption == NULL || weir_mysql_fail (target->mysql, error);
}

gboolean
weir_mysql_next_row (WeirSqlConnection *connection, WeirSqlCursor *cursor, GError **error)
{
  WeirMysqlTarget *target = (WeirMysqlTarget *) connection;
  WeirMysqlCursor *open = target->cursor;
  int status;

  weir_mysql_use (target->mysql);
  status = cursor->n_columns > 0 ? mysql_stmt_fetch (open->statement) : MYSQL_NO_DATA;
  cursor->has_ended = status == MYSQL_NO_DATA;
  if (cursor->has_ended)
    return weir_mysql_drop_cursor (connection, error);
  if (status != 0 && status != MYSQL_DATA_TRUNCATED)
    return fail (target, error);

  g_ptr_array_set_size (open->long_cells, 0);
  for (guint i = 0; i < cursor->n_columns; i++)
    {
      Cell *cell = &open->cells[i];
      MYSQL_BIND whole = { .buffer = cell->as.text,
                           .buffer_length = cell->length,
                           .buffer_type = MYSQL_TYPE_BLOB };

      if (!cell->is_null && cell->length > SHORT_CELL)
        {
          whole.buffer = g_malloc (cell->length);
          g_ptr_array_add (open->long_cells, whole.buffer);
          if (mysql_stmt_fetch_column (open->statement, &whole, i, 0) != 0)
            return fail (target, error);
        }
      cursor->row[i] = read_cell (cell, whole.buffer);
    }
  cursor->affected++;
  return TRUE;
}

static gboolean
bind_result (WeirMysqlCursor *open, WeirSqlCursor *cursor)
{
  g_autoptr (MYSQL_RES) description = mysql_stmt_result_metadata (open->statement);
  guint count = mysql_stmt_field_count (open->statement);

  weir_sql_cursor_set_width (cursor, count);
  cursor->affected = count == 0 ? mysql_stmt_affected_rows (open->statement) : 0;
  open->binds = g_new0 (MYSQL_BIND, count);
  open->cells = g_new0 (Cell, count);
  for (guint i = 0; i < count; i++)
    {
      const MYSQL_FIELD *field = mysql_fetch_field_direct (description, i);

      open->binds[i] = bind_cell (&open->cells[i], field);
      cursor->columns[i] =
          (WeirColumn){ weir_arena_strdup (cursor->arena, field->name), open->cells[i].type,
                        field->org_table_length == 0 ? WEIR_COLUMN_DERIVED : 0 };
      if (field->org_table_length > 0)
        cursor->tables[i] = weir_arena_strdup (cursor->arena, field->org_table);

      /* The length has room for a point and a sign. */
      if (field->type == MYSQL_TYPE_NEWDECIMAL && field->org_table_length > 0)
        cursor->columns[i].native_type = weir_arena_printf (
            cursor->arena, "decimal(%lu,%u)",
            field->length - (field->decimals > 0) - ((field->flags & UNSIGNED_FLAG) == 0),
            field->decimals);
    }
  return count == 0 || mysql_stmt_bind_result (open->statement, open->binds) == 0;
}

gboolean
weir_mysql_open_cursor (WeirSqlConnection *connection, const char *sql, WeirSqlCursor *cursor,
                        GError **error)
{
  WeirMysqlTarget *target = (WeirMysqlTarget *) connection;
  g_autoptr (GString) bare = g_string_new (NULL);
  MYSQL_STMT *statement;
  guint count = 0;
  gsize size = 0;
  MYSQL_BIND *binds = bind_parameters (sql, cursor, bare, &count, &size);

  if (!weir_mysql_run_deferred (target, error)
      || !weir_mysql_check_size (target, MAX (size, bare->len), error))
    return FALSE;
  statement = mysql_stmt_init (weir_mysql_use (target->mysql));
  if (statement == NULL)
    return weir_mysql_fail (target->mysql, error);
  target->cursor = g_new (WeirMysqlCursor, 1);
  *target->cursor =
      (WeirMysqlCursor){ statement, .long_cells = g_ptr_array_new_with_free_func (g_free) };

  /* MySQL prepares no SAVEPOINT and the like. */
  if (mysql_stmt_prepare (statement, bare->str, bare->len) != 0)
    {
      if (mysql_stmt_errno (statement) != ER_UNSUPPORTED_PS || count > 0)
        return fail (target, error);
      weir_sql_cursor_set_width (cursor, 0);
      if (weir_mysql_execute (target->mysql, sql, error))
        return TRUE;
      weir_mysql_drop_cursor (connection, NULL);
      return FALSE;
    }
  if (mysql_stmt_param_count (statement) != count)
    {
      weir_fail (error, WEIR_ERROR_FATAL, "the server finds %lu placeholders in the SQL, not %u",
                 mysql_stmt_param_count (statement), count);
      weir_mysql_drop_cursor (connection, NULL);
      return weir_hint (error,
                        "Move values and quotes out of any /*! comment that this server skips.");
    }
  return ((count == 0 || mysql_stmt_bind_param (statement, binds) == 0)
          && mysql_stmt_execute (statement) == 0 && bind_result (target->cursor, cursor))
         || fail (target, error);
}
