/* A key or a value of Debezium's, taken apart into its schema and its payload. */
#pragma once

#include "connect.h"
#include "decoder.h"

/* In the cache, under its text. */
typedef struct
{
  WeirConnectField root;
  const WeirConnectField *row; /* An envelope's "after", or NULL. */
  WeirTable *layouts[WEIR_CONNECT_N_SYSTEMS];
} WeirDebeziumSchema;

typedef struct
{
  WeirDebeziumSchema *schema; /* May be NULL. */
  WeirValue payload;
} WeirDebeziumPart;

gboolean weir_debezium_parse_part (WeirEnvelopeDecoder *decoder, WeirSpan text,
                                   WeirDebeziumPart *part, GError **error);

/* The columns of an envelope's rows. NULL if @schema is, or has no rows. */
const WeirTable *weir_debezium_get_layout (WeirEnvelopeDecoder *decoder, WeirDebeziumSchema *schema,
                                           WeirConnectSystem system);
