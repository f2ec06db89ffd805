/* Kafka Connect's schemas and values in JSON, with the types that Debezium adds. */
#pragma once

#include "members.h"

/* Whose native types a table has. Each spells some values in its own way. */
typedef enum
{
  WEIR_CONNECT_POSTGRES,
  WEIR_CONNECT_MYSQL,
  WEIR_CONNECT_OTHER, /* Its native types are spelt as PostgreSQL's. */
  WEIR_CONNECT_N_SYSTEMS,
} WeirConnectSystem;

/* As in WeirTable. */
extern const char *const weir_connect_systems[WEIR_CONNECT_N_SYSTEMS];

/* How a value is converted. */
typedef enum
{
  WEIR_FORM_PLAIN,
  WEIR_FORM_ANY, /* It stays what JSON shows. */
  WEIR_FORM_DECIMAL,
  WEIR_FORM_VARIABLE_DECIMAL,
  WEIR_FORM_DAYS,
  WEIR_FORM_CLOCK, /* A time of day or a duration, in the type's unit. */
  WEIR_FORM_EPOCH,
  WEIR_FORM_ISO,
  WEIR_FORM_ZONED_TIME,
  WEIR_FORM_BITS,
  WEIR_FORM_POINT,
  WEIR_FORM_GEOMETRY,
  WEIR_FORM_ARRAY,
  WEIR_FORM_STRUCT,
} WeirConnectForm;

typedef struct
{
  const char *wire; /* A schema's "type". */
  const char *name; /* Its "name", or NULL. */
  WeirConnectForm form;
  WeirType type;
  const char *postgres, *mysql; /* Native types that hold its values, or NULL. */
  gint64 per_second;
} WeirConnectType;

/* By the end of its name, as in "time.Date", or else by its wire type. NULL if there is none. */
const WeirConnectType *weir_connect_type_get (const char *name);

typedef struct WeirConnectField WeirConnectField;
struct WeirConnectField
{
  const WeirConnectType *type;
  const char *name; /* Of the schema, where it was read. */
  gboolean is_optional;
  int size, scale;     /* Digits and scale, a number of bits, or digits after the second. */
  const char *allowed; /* An enum's labels. */
  WeirValue fallback;  /* The schema's default, as it is sent. */
  const WeirConnectField *members; /* A struct's fields, or an array's one. */
  const WeirShape *shape;          /* A struct's names. */
  guint n_members;
};

/* An envelope's "op" for each code from WEIR_OPERATION_INSERT on. The last is a truncate. */
#define WEIR_DEBEZIUM_OPERATIONS "cdurt"

/* PostgreSQL's infinite timestamps, whatever the unit. */
#define WEIR_CONNECT_INFINITY G_GINT64_CONSTANT (9223372036825200000)
#define WEIR_CONNECT_MINUS_INFINITY G_GINT64_CONSTANT (-9223372036832400000)
#define WEIR_CONNECT_NANOSECONDS 1000000000
#define WEIR_CONNECT_DAY 86400

/* Nothing in @field points into @schema. */
gboolean weir_connect_parse_schema (const WeirValue *schema, WeirArena *arena,
                                    WeirConnectField *field, GError **error);
/* Appends its schema, without the closing brace, in the order of Connect's JsonConverter. */
void weir_connect_open_schema (GString *out, const WeirConnectField *field);

/* The column that holds what weir_connect_read() gives. Its native type is made of constants and
 * numbers alone, as it may end up in SQL. */
WeirColumn weir_connect_to_column (const WeirConnectField *field, WeirConnectSystem system,
                                   WeirArena *arena);
/* The field that Debezium would give @column of @table. */
WeirConnectField weir_connect_from_column (const WeirTable *table, const WeirColumn *column,
                                           const WeirFormatConfig *config, WeirArena *arena);

/* Makes a @value from JSON into the one that @system's own origin would give. */
gboolean weir_connect_read (const WeirConnectField *field, WeirConnectSystem system,
                            WeirValue *value, WeirArena *arena, GError **error);
gboolean weir_connect_write (const WeirConnectField *field, WeirValue value, WeirArena *arena,
                             GString *out, GError **error);
/* What Debezium sends where it has no value: null if it may, or else a zero. */
void weir_connect_write_nothing (const WeirConnectField *field, GString *out);

/* Sets the record error for a value that is not of the field's type. Returns FALSE. */
gboolean weir_connect_refuse (const WeirConnectField *field, const WeirValue *value,
                              GError **error);
