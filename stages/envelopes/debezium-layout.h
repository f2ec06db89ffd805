/* The fields of a record that is to be written, and the text of its schemas. */
#pragma once

#include "cache.h"
#include "connect.h"

typedef struct
{
  const char *server, *connector;
  gboolean has_binlog; /* Its "source" is laid out as that of MySQL's connector. */

  /* The table's columns, and then the row's other fields. */
  guint count;
  WeirColumn *columns;
  WeirConnectField *fields;
  guint *key; /* The places of the table's key. One that is missing has @count. */

  /* Each ends where its payload starts. They are empty without schemas. */
  const char *key_start, *value_start;
} WeirDebeziumLayout;

/* It lasts until the next call. @topic may be NULL. */
const WeirDebeziumLayout *weir_debezium_find_layout (WeirEnvelopeCache *cache,
                                                     const WeirFormatConfig *config,
                                                     const WeirRecord *record, const char *topic,
                                                     WeirArena *arena);
