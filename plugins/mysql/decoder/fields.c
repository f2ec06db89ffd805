#include "fields.h"

#include "addresses.h"
#include "compression.h"
#include "cursor.h"
#include "json.h"
#include "numbers.h"

const char *
weir_mysql_column_get_encoding (const WeirMysqlColumn *column)
{
  return column->charset != NULL && column->type != WEIR_MYSQL_JSON ? column->charset : "utf8mb4";
}

gboolean
weir_mysql_field_init (WeirMysqlField *field, const WeirMysqlLoggedColumn *logged,
                       const WeirMysqlColumn *column, WeirMysqlCharsets *charsets, GError **error)
{
  *field = (WeirMysqlField){ logged->size, logged->prefix_size, column, logged,
                             .time = { logged->type, logged->scale, logged->is_old_time } };
  if (column != NULL && !weir_mysql_column_is_logged_as (column, logged))
    return weir_fail (error, WEIR_ERROR_FATAL, "column \"%s\" has another type in the log",
                      column->name);
  if (logged->is_old_time)
    {
      field->time.scale = column != NULL ? column->scale : 0;
      field->size = weir_mysql_time_size (field->time);
    }
  if (column == NULL)
    return TRUE;

  field->value_type = weir_mysql_column_get_value_type (column);
  field->n_labels = column->labels != NULL ? g_strv_length (column->labels) : 0;
  if (column->labels != NULL
      || (field->value_type != WEIR_TYPE_STRING && field->value_type != WEIR_TYPE_JSON))
    return TRUE;
  field->charset =
      weir_mysql_charsets_load (charsets, weir_mysql_column_get_encoding (column), error);
  return field->charset != NULL;
}

gboolean
weir_mysql_column_note_error (const WeirMysqlColumn *column, GError **cause, GError **first)
{
  gboolean is_of_record = g_error_matches (*cause, WEIR_ERROR, WEIR_ERROR_RECORD);

  if (*first == NULL || !is_of_record)
    {
      g_clear_error (first);
      g_propagate_prefixed_error (first, g_steal_pointer (cause),
                                  "cannot read column \"%s\": ", column->name);
    }
  g_clear_error (cause);
  return is_of_record;
}

static gboolean
fail_malformed (GError **error)
{
  return weir_fail (error, WEIR_ERROR_FATAL, "its value in the log is malformed");
}

static WeirValue
copy_text (WeirType type, WeirSpan text, WeirArena *arena)
{
  return weir_value_text (type, weir_arena_copy (arena, text.data, text.length), text.length);
}

/* Adds zeros up to @length. */
static WeirValue
copy_bytes (WeirSpan bytes, gsize length, WeirArena *arena)
{
  char *copy = weir_arena_alloc (arena, MAX (length, bytes.length));

  memcpy (copy, bytes.data, bytes.length);
  if (length > bytes.length)
    memset (copy + bytes.length, 0, length - bytes.length);
  return weir_value_bytes (copy, MAX (length, bytes.length));
}

gboolean
weir_mysql_text_read (const WeirMysqlCharset *charset, WeirType type, WeirSpan bytes,
                      WeirArena *arena, WeirValue *value, GError **error)
{
  WeirSpan text;

  if (!weir_mysql_charset_convert (charset, bytes, arena, &text, error))
    {
      *value = copy_bytes (bytes, 0, arena);
      return FALSE;
    }
  *value = weir_value_text (type, text.data, text.length);
  return TRUE;
}

static WeirValue
read_unsigned (const WeirMysqlField *field, guint64 number, WeirArena *arena)
{
  return field->value_type == WEIR_TYPE_DECIMAL ? weir_mysql_unsigned_value (number, arena)
                                                : weir_value_integer ((gint64) number);
}

static WeirValue
read_real (WeirSpan bytes)
{
  guint64 bits = weir_mysql_little_endian (bytes);
  guint32 narrow_bits = (guint32) bits;
  double real;
  float narrow;

  memcpy (&real, &bits, sizeof real);
  memcpy (&narrow, &narrow_bits, sizeof narrow);
  return weir_value_double (bytes.length == sizeof real ? real : weir_mysql_float_widen (narrow));
}

static gboolean
read_decimal (const WeirMysqlLoggedColumn *logged, WeirSpan bytes, WeirArena *arena,
              WeirValue *value, GError **error)
{
  char buffer[WEIR_MYSQL_DECIMAL_TEXT_SIZE];
  WeirSpan text = weir_mysql_decimal_format (bytes.data, logged->length, logged->scale, buffer);

  *value = copy_text (WEIR_TYPE_DECIMAL, text, arena);
  return text.length > 0 || fail_malformed (error);
}

static WeirValue
read_time (const WeirMysqlField *field, WeirSpan bytes, WeirArena *arena)
{
  char *text = weir_arena_alloc (arena, WEIR_MYSQL_TIME_TEXT_SIZE);

  return weir_value_text (field->value_type, text,
                          weir_mysql_time_format (field->time, bytes, text));
}

/* An ENUM holds a label's position, from 1, and a SET a bit for each label. */
static gboolean
read_labels (const WeirMysqlField *field, guint64 number, GString *text, WeirArena *arena,
             WeirValue *value, GError **error)
{
  gboolean is_set = field->column->type == WEIR_MYSQL_SET;

  if (is_set ? field->n_labels < 64 && number >> field->n_labels != 0 : number > field->n_labels)
    {
      weir_fail (error, WEIR_ERROR_FATAL,
                 "its value is beyond the %u labels that it is known to have", field->n_labels);
      return weir_hint (error,
                        "Set binlog_row_metadata=FULL on the server, and copy the table again.");
    }

  g_string_truncate (text, 0);
  if (!is_set && number > 0)
    g_string_append (text, field->column->labels[number - 1]);
  for (guint i = 0; is_set && number != 0; i++, number >>= 1)
    if ((number & 1) != 0)
      {
        /* As on the server, an empty label at the start leaves no comma. */
        if (text->len > 0)
          g_string_append_c (text, ',');
        g_string_append (text, field->column->labels[i]);
      }
  *value = copy_text (WEIR_TYPE_STRING, (WeirSpan){ text->str, text->len }, arena);
  return TRUE;
}

/* A short value is left as it is, after a zero. */
static gboolean
decompress (WeirSpan *bytes, GByteArray *scratch)
{
  if (bytes->length == 0)
    return TRUE;
  if (bytes->data[0] == 0)
    *bytes = (WeirSpan){ bytes->data + 1, bytes->length - 1 };
  else if (weir_mysql_inflate (*bytes, scratch))
    *bytes = (WeirSpan){ (const char *) scratch->data, scratch->len };
  else
    return FALSE;
  return TRUE;
}

static gboolean
read_string (const WeirMysqlField *field, WeirSpan bytes, WeirMysqlScratch *scratch,
             WeirArena *arena, WeirValue *value, GError **error)
{
  gboolean is_padded = field->column->type == WEIR_MYSQL_CHAR;

  if (field->logged->is_compressed && !decompress (&bytes, scratch->bytes))
    return fail_malformed (error);

  /* The log leaves out the padding, which for bytes is part of the value. */
  if (field->charset == NULL)
    {
      *value = copy_bytes (bytes, is_padded ? field->logged->length : 0, arena);
      return TRUE;
    }
  if (!weir_mysql_text_read (field->charset, field->value_type, bytes, arena, value, error))
    return FALSE;
  /* It keeps the spaces of a session that has PAD_CHAR_TO_FULL_LENGTH. */
  while (is_padded && value->length > 0 && value->as.text[value->length - 1] == ' ')
    value->length--;
  return TRUE;
}

static gboolean
finish_json (const WeirMysqlField *field, const GString *text, WeirArena *arena, WeirValue *value,
             GError **error)
{
  return weir_mysql_text_read (field->charset, WEIR_TYPE_JSON, (WeirSpan){ text->str, text->len },
                               arena, value, error);
}

gboolean
weir_mysql_field_read_patched (const WeirMysqlField *field, WeirSpan document, WeirSpan diffs,
                               WeirMysqlScratch *scratch, WeirArena *arena, WeirValue *value,
                               GError **error)
{
  if (weir_mysql_json_append_patched (g_string_truncate (scratch->text, 0), document, diffs))
    return finish_json (field, scratch->text, arena, value, error);
  weir_fail (error, WEIR_ERROR_FATAL, "a partial update in the log does not fit its document");
  return weir_hint (error,
                    "Set binlog_row_value_options='' on the server, and copy the table again.");
}

gboolean
weir_mysql_field_read (const WeirMysqlField *field, WeirSpan bytes, WeirMysqlScratch *scratch,
                       WeirArena *arena, WeirValue *value, GError **error)
{
  switch (field->column->type)
    {
    case WEIR_MYSQL_TINYINT:
    case WEIR_MYSQL_SMALLINT:
    case WEIR_MYSQL_MEDIUMINT:
    case WEIR_MYSQL_INT:
    case WEIR_MYSQL_BIGINT:
      *value = (field->column->flags & WEIR_MYSQL_UNSIGNED) != 0
                   ? read_unsigned (field, weir_mysql_little_endian (bytes), arena)
                   : weir_value_integer (weir_mysql_signed (bytes));
      return TRUE;
    case WEIR_MYSQL_DECIMAL:
      return read_decimal (field->logged, bytes, arena, value, error);
    case WEIR_MYSQL_FLOAT:
    case WEIR_MYSQL_DOUBLE:
      *value = read_real (bytes);
      return TRUE;
    case WEIR_MYSQL_BIT:
      *value = read_unsigned (field, weir_mysql_big_endian (bytes), arena);
      return TRUE;
    case WEIR_MYSQL_YEAR:
      *value = weir_value_integer (bytes.data[0] != 0 ? 1900 + (guint8) bytes.data[0] : 0);
      return TRUE;
    case WEIR_MYSQL_DATE:
    case WEIR_MYSQL_TIME:
    case WEIR_MYSQL_DATETIME:
    case WEIR_MYSQL_TIMESTAMP:
      *value = read_time (field, bytes, arena);
      return TRUE;
    case WEIR_MYSQL_ENUM:
    case WEIR_MYSQL_SET:
      return read_labels (field, weir_mysql_little_endian (bytes), scratch->text, arena, value,
                          error);
    case WEIR_MYSQL_JSON:
      if (!weir_mysql_json_append (g_string_truncate (scratch->text, 0), bytes))
        return fail_malformed (error);
      return finish_json (field, scratch->text, arena, value, error);
    case WEIR_MYSQL_UUID:
    case WEIR_MYSQL_INET4:
    case WEIR_MYSQL_INET6:
      *value = weir_mysql_address_format (field->column->type, bytes, arena);
      return TRUE;
    default:
      return read_string (field, bytes, scratch, arena, value, error);
    }
}
