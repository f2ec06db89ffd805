#include "cells.h"

#include "fields.h"
#include "numbers.h"
#include "sql-dialect.h"

/* The server would put a question mark for what it cannot convert, so text comes as it is stored.
 */
const char weir_mysql_cell_settings[] = "SET character_set_results = binary";

void
weir_mysql_cells_append_select (const WeirMysqlLayout *layout, GString *sql)
{
  for (guint i = 0; i < layout->columns->len; i++)
    {
      const WeirMysqlColumn *column = layout->columns->pdata[i];

      g_string_append (sql, i > 0 ? ", " : "");
      /* MariaDB's YEAR(2) would lack its century. */
      g_string_append (sql, column->type == WEIR_MYSQL_YEAR ? "/*M! YEAR*/(" : "(");
      weir_sql_append_quoted (sql, column->name, '`');
      g_string_append_c (sql, ')');
      /* By themselves, a FLOAT and a DOUBLE(M,D) are rounded. */
      if (column->type == WEIR_MYSQL_FLOAT || column->type == WEIR_MYSQL_DOUBLE)
        g_string_append (sql, " * 1e0");
      else if (column->type == WEIR_MYSQL_BIT)
        g_string_append (sql, " + 0");
    }
}

static WeirSpan
skip_zerofill (WeirSpan number)
{
  while (number.length > 1 && number.data[0] == '0' && number.data[1] != '.')
    number = (WeirSpan){ number.data + 1, number.length - 1 };
  return number;
}

static gboolean
read_number (const WeirMysqlColumn *column, WeirType type, WeirSpan cell, WeirValue *value,
             GError **error)
{
  WeirValue text = weir_value_text (type, cell.data, cell.length);

  *value = (WeirValue){ .type = (guint8) type };
  if (type == WEIR_TYPE_INTEGER ? !weir_value_get_integer (&text, &value->as.integer)
                                : !weir_value_get_double (&text, &value->as.real))
    return weir_fail (error, WEIR_ERROR_FATAL, "the server sent something else for a number");
  if (column->type == WEIR_MYSQL_FLOAT)
    value->as.real = weir_mysql_float_widen ((float) value->as.real);
  return TRUE;
}

static WeirValue
copy_with_suffix (WeirType type, WeirSpan cell, const char *suffix, WeirArena *arena)
{
  gsize length = cell.length + strlen (suffix);
  char *text = weir_arena_alloc (arena, length + 1);

  g_stpcpy (mempcpy (text, cell.data, cell.length), suffix);
  return weir_value_text (type, text, length);
}

static gboolean
read_cell (const WeirMysqlColumn *column, WeirMysqlCharsets *charsets, WeirSpan cell,
           WeirArena *arena, WeirValue *value, GError **error)
{
  WeirType type = weir_mysql_column_get_value_type (column);
  const WeirMysqlCharset *charset;

  switch (type)
    {
    case WEIR_TYPE_INTEGER:
    case WEIR_TYPE_DOUBLE:
      return read_number (column, type, cell, value, error);
    case WEIR_TYPE_STRING:
    case WEIR_TYPE_JSON:
      charset = weir_mysql_charsets_load (charsets, weir_mysql_column_get_encoding (column), error);
      return charset != NULL && weir_mysql_text_read (charset, type, cell, arena, value, error);
    case WEIR_TYPE_BYTES:
      *value = weir_value_bytes (weir_arena_copy (arena, cell.data, cell.length), cell.length);
      return TRUE;
    default:
      *value =
          copy_with_suffix (type, type == WEIR_TYPE_DECIMAL ? skip_zerofill (cell) : cell,
                            type == WEIR_TYPE_ZONED_TIMESTAMP ? WEIR_MYSQL_UTC_SUFFIX : "", arena);
      return TRUE;
    }
}

gboolean
weir_mysql_cells_read (const WeirMysqlLayout *layout, WeirMysqlCharsets *charsets,
                       char *const *cells, const unsigned long *lengths, WeirArena *arena,
                       WeirMap *row, GError **error)
{
  GError *first = NULL, *cause = NULL;

  for (guint i = 0; i < layout->columns->len; i++)
    {
      const WeirMysqlColumn *column = layout->columns->pdata[i];

      if (cells[i] == NULL)
        row->values[i] = weir_value_null ();
      else if (!read_cell (column, charsets, (WeirSpan){ cells[i], lengths[i] }, arena,
                           &row->values[i], &cause)
               && !weir_mysql_column_note_error (column, &cause, &first))
        break;
    }
  if (first != NULL)
    g_propagate_error (error, first);
  return first == NULL;
}
