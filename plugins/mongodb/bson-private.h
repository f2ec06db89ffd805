/* What the reader and the writer of BSON agree on. */
#pragma once

#include "bson-values.h"

/* The only member of an extended value that holds, in base64, a document with the value itself. */
#define WEIR_BSON_VERBATIM "$bson"

#define WEIR_BSON_UUID_LENGTH 36

/* Whether the text of a UUID has a dash before byte number @index. */
static inline gboolean
weir_bson_uuid_has_dash (guint index)
{
  return index >= 4 && index <= 10 && index % 2 == 0;
}

/* A document of one element. The library's own calls would tidy its bytes, or cut them at a NUL. */
bson_t *weir_bson_new_element (bson_type_t type, WeirSpan name, WeirSpan payload);
