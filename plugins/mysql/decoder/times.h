/* The server's dates and times, as it stores them and as it prints them. */
#pragma once

#include "../layout.h"

#define WEIR_MYSQL_MAX_TIME_SCALE 6
#define WEIR_MYSQL_TIME_TEXT_SIZE 32
#define WEIR_MYSQL_UTC_SUFFIX "+00"

typedef struct
{
  WeirMysqlType type;
  guint scale;
  gboolean is_old; /* From before MySQL 5.6; with a fraction, in MariaDB 5.3's own format. */
} WeirMysqlTimeFormat;

guint weir_mysql_time_size (WeirMysqlTimeFormat format);

/* @bytes are that many. Returns the length of the text. */
gsize weir_mysql_time_format (WeirMysqlTimeFormat format, WeirSpan bytes,
                              char text[WEIR_MYSQL_TIME_TEXT_SIZE]);

/* The same for the number that JSON holds for a date, a time or a datetime. */
gsize weir_mysql_time_format_packed (WeirMysqlType type, gint64 packed,
                                     char text[WEIR_MYSQL_TIME_TEXT_SIZE]);
