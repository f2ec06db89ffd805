/* PostgreSQL's types, and their text as values. */
#pragma once

#include <weir/weir.h>

/* @oid is that of a base type, not a domain. */
WeirType weir_pg_map_type (guint32 oid);

/* Borrows @text, which is as a connection with weir's settings spells it. */
static inline WeirValue
weir_pg_value (WeirType type, const char *text, gsize length)
{
  return type == WEIR_TYPE_BOOLEAN ? weir_value_boolean (length > 0 && *text == 't')
                                   : weir_value_text (type, text, length);
}
