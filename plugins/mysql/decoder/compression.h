/* MariaDB's compression of events and of columns. */
#pragma once

#include <weir/weir.h>

/* Replaces what @out holds. Returns FALSE if @bytes are malformed. */
gboolean weir_mysql_inflate (WeirSpan bytes, GByteArray *out);
