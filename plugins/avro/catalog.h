/* The registry's schemas, each fetched once. */
#pragma once

#include "schema.h"

/* Confluent's wire format: a zero, the schema's id in four big-endian bytes, and the datum. */
#define WEIR_AVRO_PREFIX_SIZE 5

static inline gboolean
weir_avro_has_prefix (WeirSpan bytes)
{
  return bytes.length >= WEIR_AVRO_PREFIX_SIZE && *bytes.data == 0;
}

typedef struct WeirAvroCatalog WeirAvroCatalog;

WeirAvroCatalog *weir_avro_catalog_new (WeirSchemaRegistry *registry);
void weir_avro_catalog_free (WeirAvroCatalog *catalog);
guint weir_avro_catalog_get_size (const WeirAvroCatalog *catalog);

/* The type lasts as long as @catalog. */
const WeirAvroType *weir_avro_catalog_find (WeirAvroCatalog *catalog, guint32 id, GError **error);
/* The same for the id in the prefix of @bytes, which it takes off. */
const WeirAvroType *weir_avro_catalog_read_prefix (WeirAvroCatalog *catalog, WeirSpan *bytes,
                                                   GError **error);
