/* Debezium's messages from Connect's Avro converter. They are spelt as its JSON converter would,
 * and read by the format `debezium`. */
#pragma once

#include "schema.h"

/* A message's key or value, read without its logical types. With no type, it is null. */
typedef struct
{
  const WeirAvroType *type;
  WeirValue datum;
} WeirAvroPart;

typedef struct WeirAvroDebezium WeirAvroDebezium;

/* Whether values of @type are changes or notices of Debezium's. */
gboolean weir_avro_is_debezium (const WeirAvroType *type);

WeirAvroDebezium *weir_avro_debezium_new (const WeirFormatConfig *config);
void weir_avro_debezium_free (WeirAvroDebezium *debezium);
/* To be called before a type that it has seen is freed. */
void weir_avro_debezium_forget_types (WeirAvroDebezium *debezium);

/* Like `decode_message`. @topic is NULL for a file. */
gboolean weir_avro_debezium_decode (WeirAvroDebezium *debezium, const char *topic,
                                    const WeirAvroPart *key, const WeirAvroPart *value,
                                    const WeirFormatInput *input, GPtrArray *records,
                                    GError **error);
