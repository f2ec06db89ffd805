/* What statements need of character sets: their names, their widths and what they can hold. */
#pragma once

#include "parser.h"

/* How what weir_mysql_read_charset() takes begins. */
#define WEIR_MYSQL_CHARSET_CLAUSE                                                                  \
  "DEFAULT? CHARACTER SET|DEFAULT? CHAR SET|DEFAULT? CHARSET|DEFAULT? COLLATE"

/* Sets @charset to an interned name, which may be "binary", unless the clause leaves it open.
 * CHARACTER SET DEFAULT sets it to "default". */
gboolean weir_mysql_read_charset (WeirMysqlParser *parser, const char **charset);

/* Looks through the rest of a database's options, and returns whether they give it a character set.
 * @charset is then NULL if it is the server's or is not known. */
gboolean weir_mysql_find_charset (WeirMysqlParser *parser, const char **charset);

/* The most bytes that a character takes. NULL is binary. */
guint weir_mysql_charset_get_width (const char *charset);
/* Whether every character takes two bytes or more. */
gboolean weir_mysql_charset_is_wide (const char *charset);
/* Whether UTF-8 @text is stored with no character replaced. */
gboolean weir_mysql_charset_holds (const char *charset, const char *text);
