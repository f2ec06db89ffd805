/* The NAME=VALUE pairs of a connection string. */
#pragma once

#include <weir/weir.h>

typedef struct
{
  const char *name;
  const char *value; /* With no braces or escapes. */
  const char *spelt; /* The value as it was written. Drivers differ in what they can read. */
} WeirOdbcAttribute;

/* A text with no = is the name of a DSN. Errors quote nothing of @text, since any part may be a
 * password's. Returns: (transfer full): each WeirOdbcAttribute, in order. */
GArray *weir_odbc_attributes_parse (const char *text, WeirArena *arena, GError **error);

/* The first value of that name, in any case; or NULL. */
const char *weir_odbc_attributes_get (const GArray *attributes, const char *name);
/* Takes the place of every value of that name. It borrows both texts, and @value needs no braces.
 */
void weir_odbc_attributes_set (GArray *attributes, const char *name, const char *value);

/* Returns: (transfer full) */
char *weir_odbc_attributes_join (const GArray *attributes);
