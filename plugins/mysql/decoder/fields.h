/* One column's values: from the bytes that the server stores to what records hold. */
#pragma once

#include "table-map.h"
#include "times.h"

/* All that reading a column in the log takes, worked out once. */
typedef struct
{
  guint size, prefix_size;       /* As in WeirMysqlLoggedColumn. */
  const WeirMysqlColumn *column; /* NULL for one that the server hides. */
  const WeirMysqlLoggedColumn *logged;
  WeirType value_type;
  const WeirMysqlCharset *charset;
  WeirMysqlTimeFormat time;
  guint n_labels;
} WeirMysqlField;

/* Buffers that are used again for each value. */
typedef struct
{
  GString *text;
  GByteArray *bytes;
} WeirMysqlScratch;

gboolean weir_mysql_field_init (WeirMysqlField *field, const WeirMysqlLoggedColumn *logged,
                                const WeirMysqlColumn *column, WeirMysqlCharsets *charsets,
                                GError **error);

/* @bytes lack their prefix. After a record error, @value is set all the same, to bytes. */
gboolean weir_mysql_field_read (const WeirMysqlField *field, WeirSpan bytes,
                                WeirMysqlScratch *scratch, WeirArena *arena, WeirValue *value,
                                GError **error);
/* The same for a JSON @document that a partial update changed. */
gboolean weir_mysql_field_read_patched (const WeirMysqlField *field, WeirSpan document,
                                        WeirSpan diffs, WeirMysqlScratch *scratch, WeirArena *arena,
                                        WeirValue *value, GError **error);

/* The rest is shared with the reader of SELECTs. */

/* The character set in which the server gives @column's values, if they are text. */
const char *weir_mysql_column_get_encoding (const WeirMysqlColumn *column);

gboolean weir_mysql_text_read (const WeirMysqlCharset *charset, WeirType type, WeirSpan bytes,
                               WeirArena *arena, WeirValue *value, GError **error);

/* Moves @cause, which is about @column, to @first, unless that is set and @cause is only a record
 * error. Returns whether it is one, so that the row can be read to its end. */
gboolean weir_mysql_column_note_error (const WeirMysqlColumn *column, GError **cause,
                                       GError **first);
