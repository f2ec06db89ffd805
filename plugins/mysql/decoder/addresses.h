/* MariaDB's UUID, INET4 and INET6, as it prints them. */
#pragma once

#include "../layout.h"

/* The bytes that a value takes, or 0 if @type is none of the three. */
guint weir_mysql_address_size (WeirMysqlType type);
/* @bytes are that many, less any zeros at their end. */
WeirValue weir_mysql_address_format (WeirMysqlType type, WeirSpan bytes, WeirArena *arena);
