/* What a table map says, for the files of the decoder. */
#pragma once

#include "rows.h"

typedef struct
{
  WeirMysqlType type;
  guint length; /* A string's most bytes, bits, a decimal's digits, or a vector's dimensions. */
  guint scale;
  guint size;        /* Of each value, unless they vary or the time is old. */
  guint prefix_size; /* Of the length that comes before each value, if they vary. */
  gboolean is_nullable, is_compressed;
  gboolean is_old_time; /* The map does not tell its scale. */
  gboolean is_array;    /* Of a multi-valued index. */

  /* From the optional metadata. */
  gboolean has_sign, is_unsigned;
  guint collation; /* Or 0. */
  const char *name;
  const WeirSpan *labels; /* In the column's character set. */
  guint n_labels;
} WeirMysqlLoggedColumn;

struct WeirMysqlTableMap
{
  WeirArena *arena;
  gboolean is_mariadb;
  const char *database, *table;
  WeirMysqlLoggedColumn *columns;
  guint n_columns;
  guint *key;
  guint n_key;
};

/* Whether the log would show @column with the type and size of @logged. A string's length is left
 * out, since that depends on its character set. */
gboolean weir_mysql_column_is_logged_as (const WeirMysqlColumn *column,
                                         const WeirMysqlLoggedColumn *logged);
