/* A schema with what libavro's own leaves out: logical types, defaults and aliases. */
#pragma once

#include <weir/weir.h>

/* Where a field's name is not one that Avro can hold, this attribute has the real one. */
#define WEIR_AVRO_NAME_ATTRIBUTE "weir.name"
/* On a string: "decimal" or "json", if that is what it spells. */
#define WEIR_AVRO_TYPE_ATTRIBUTE "weir.type"
/* The one field of a row whose datum is no record or map. */
#define WEIR_AVRO_LONE_FIELD "value"

/* A decimal of more digits is just bytes. */
#define WEIR_AVRO_MAX_PRECISION 10000

typedef enum
{
  WEIR_AVRO_NULL,
  WEIR_AVRO_BOOLEAN,
  WEIR_AVRO_INT,
  WEIR_AVRO_LONG,
  WEIR_AVRO_FLOAT,
  WEIR_AVRO_DOUBLE,
  WEIR_AVRO_BYTES,
  WEIR_AVRO_STRING,
  WEIR_AVRO_ARRAY,
  WEIR_AVRO_MAP,
  WEIR_AVRO_RECORD,
  WEIR_AVRO_ENUM,
  WEIR_AVRO_FIXED,
  WEIR_AVRO_UNION,
} WeirAvroKind;

typedef struct WeirAvroType WeirAvroType;

typedef struct
{
  const char *name;
  const WeirAvroType *type;
  const WeirValue *json;
} WeirAvroField;

/* Types may refer to each other in a circle. */
struct WeirAvroType
{
  WeirAvroKind kind;
  WeirType value_type; /* Of the values that are read. Absent for a union of several. */
  const char *label;   /* For messages: its logical type, or else its kind. */
  const char *name;    /* Of a record, an enum or a fixed, without its namespace. */
  const WeirValue *json;

  guint count; /* The fields, symbols or branches; the bytes of a fixed. */
  const WeirAvroField *fields;
  const WeirShape *shape; /* The fields' names in a row. */
  const WeirValue *symbols;
  const WeirAvroType *const *branches;
  const WeirAvroType *item; /* Of an array or a map. */

  gboolean is_uuid;
  gint64 per_second;    /* Of a time or a timestamp. */
  int precision, scale; /* Of a decimal that is no string. */
};

typedef struct
{
  const char *text;
  const WeirAvroType *root;
  WeirArena *arena;
} WeirAvroSchema;

/* Also takes what a WeirSchemaRegistry gives. Names need not be Avro's, since some writers' are
 * not. Fails with a record error. */
WeirAvroSchema *weir_avro_schema_parse (WeirSpan text, GError **error);
/* Sets @schema to the one that the options give, or to NULL. */
gboolean weir_avro_schema_load (const WeirFormatConfig *config, WeirAvroSchema **schema,
                                GError **error);
void weir_avro_schema_free (WeirAvroSchema *schema);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirAvroSchema, weir_avro_schema_free)

/* The one branch of a union that is not null, or else @type. */
const WeirAvroType *weir_avro_type_strip_null (const WeirAvroType *type);
gboolean weir_avro_type_takes_null (const WeirAvroType *type);

/* A scalar default, which spells each byte as the character with its number. */
WeirValue weir_avro_read_default (const WeirAvroType *type, const WeirValue *json,
                                  WeirArena *arena);

/* A member of a JSON object, or NULL. An absent @type stands for any. */
const WeirValue *weir_avro_json_find (const WeirValue *object, const char *name, WeirType type);
gboolean weir_avro_json_spells (const WeirValue *value, const char *text);
