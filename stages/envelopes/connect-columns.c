/* Columns as Connect's fields, by the default rules of Debezium's connectors, and back. */
#include "connect.h"
#include "native.h"

/* The most that MySQL's DECIMAL and PostgreSQL's numeric may declare. */
#define MYSQL_DIGITS 65
#define MYSQL_SCALE 30
#define POSTGRES_DIGITS 1000

static const char *
name_decimal (const WeirConnectField *field, WeirConnectSystem system, WeirArena *arena)
{
  gboolean is_mysql = system == WEIR_CONNECT_MYSQL;
  int digits = is_mysql && field->size == 0 ? MYSQL_DIGITS : field->size;

  if (digits == 0 || field->scale < 0 || field->scale > digits
      || (is_mysql ? digits > MYSQL_DIGITS || field->scale > MYSQL_SCALE
                   : digits > POSTGRES_DIGITS))
    return is_mysql ? NULL : field->type->postgres;
  return weir_arena_printf (arena, "%s(%d,%d)", is_mysql ? "decimal" : "numeric", digits,
                            field->scale);
}

/* An array of PostgreSQL's is text, and then its native type must say what it is. */
static const char *
name_array (const WeirConnectField *item, WeirArena *arena)
{
  WeirColumn column = weir_connect_to_column (item, WEIR_CONNECT_POSTGRES, arena);
  const char *name = column.type == WEIR_TYPE_BYTES  ? "bytea"
                     : column.type == WEIR_TYPE_JSON ? "jsonb"
                                                     : "text";

  return weir_arena_printf (arena, "%s[]", column.native_type != NULL ? column.native_type : name);
}

WeirColumn
weir_connect_to_column (const WeirConnectField *field, WeirConnectSystem system, WeirArena *arena)
{
  const WeirConnectType *type = field->type;
  gboolean is_mysql = system == WEIR_CONNECT_MYSQL;
  WeirColumn column = { .type = type->type,
                        .flags = field->is_optional ? 0 : WEIR_COLUMN_NOT_NULL,
                        .native_type = is_mysql ? type->mysql : type->postgres };

  if (type->form == WEIR_FORM_DECIMAL)
    column.native_type = name_decimal (field, system, arena);
  else if (type->form == WEIR_FORM_ARRAY && system == WEIR_CONNECT_POSTGRES)
    {
      column.type = WEIR_TYPE_STRING;
      column.native_type = name_array (field->members, arena);
    }
  else if ((type->form == WEIR_FORM_POINT || type->form == WEIR_FORM_GEOMETRY) && is_mysql)
    column.type = WEIR_TYPE_BYTES;
  else if (type->form == WEIR_FORM_BITS)
    {
      if (is_mysql)
        column.type = field->size < 64 ? WEIR_TYPE_INTEGER : WEIR_TYPE_DECIMAL;
      if (field->size > 0 && field->size <= 64)
        column.native_type =
            weir_arena_printf (arena, is_mysql ? "bit(%d)" : "bit varying(%d)", field->size);
    }
  return column;
}

/* By a native type's first word. MySQL's have another where they are unsigned. */
typedef struct
{
  const char *word, *type, *unsigned_type;
} Mapping;

static const Mapping postgres_types[] = {
  { "smallint", "int16" },  { "integer", "int32" },
  { "oid", "int64" },       { "real", "float" },
  { "uuid", ".Uuid" },      { "xml", ".Xml" },
  { "ltree", ".Ltree" },    { "interval", ".MicroDuration" },
  { "point", ".Point" },    { "bit", ".Bits" },
  { "boolean", "boolean" }, { "bigint", "int64" },
  { "double", "double" },   { "bytea", "bytes" },
  { "json", ".Json" },      { "jsonb", ".Json" },
  { "date", "time.Date" },  { "numeric", ".Decimal" },
  { "money", ".Decimal" },  { 0 },
};

static const Mapping mysql_types[] = {
  { "tinyint", "int16" },        { "smallint", "int16", "int32" },
  { "mediumint", "int32" },      { "int", "int32", "int64" },
  { "bigint", "int64" },         { "float", "float" },
  { "year", ".Year" },           { "bit", ".Bits" },
  { "enum", ".Enum" },           { "set", ".EnumSet" },
  { "geometry", ".Geometry" },   { "point", ".Geometry" },
  { "linestring", ".Geometry" }, { "polygon", ".Geometry" },
  { "time", ".MicroTime" },      { 0 },
};

static const char *const by_value_type[] = {
  [WEIR_TYPE_ABSENT] = "string",
  [WEIR_TYPE_NULL] = "string",
  [WEIR_TYPE_BOOLEAN] = "boolean",
  [WEIR_TYPE_INTEGER] = "int64",
  [WEIR_TYPE_DOUBLE] = "double",
  [WEIR_TYPE_DECIMAL] = ".Decimal",
  [WEIR_TYPE_STRING] = "string",
  [WEIR_TYPE_BYTES] = "bytes",
  [WEIR_TYPE_DATE] = "time.Date",
  [WEIR_TYPE_TIME] = ".MicroTime",
  [WEIR_TYPE_TIMESTAMP] = ".MicroTimestamp",
  [WEIR_TYPE_ZONED_TIMESTAMP] = ".ZonedTimestamp",
  [WEIR_TYPE_JSON] = ".Json",
  [WEIR_TYPE_LIST] = ".Json",
  [WEIR_TYPE_MAP] = ".Json",
};

/* The unit is the largest that loses no digit. Returns NULL for a type that is no time. */
static const char *
choose_time (const WeirNativeType *native, gboolean is_mysql, int digits)
{
  gboolean is_time = weir_span_is (native->word, "time");
  gboolean has_zone = is_mysql ? weir_span_is (native->word, "timestamp")
                               : strstr (native->rest, "with time zone") != NULL;

  if (!is_time && !weir_span_is (native->word, "timestamp")
      && !weir_span_is (native->word, "datetime"))
    return NULL;
  if (has_zone)
    return is_time ? ".ZonedTime" : ".ZonedTimestamp";
  if (digits <= 3)
    return is_time ? "time.Time" : "time.Timestamp";
  if (digits <= 6)
    return is_time ? ".MicroTime" : ".MicroTimestamp";
  return is_time ? ".NanoTime" : ".NanoTimestamp";
}

static const char *
choose_type (const WeirNativeType *native, WeirType type, gboolean is_mysql, int digits)
{
  const char *time = choose_time (native, is_mysql, digits);

  for (const Mapping *each = is_mysql ? mysql_types : postgres_types; each->word != NULL; each++)
    if (weir_span_is (native->word, each->word))
      return native->is_unsigned && each->unsigned_type != NULL ? each->unsigned_type : each->type;
  return time != NULL ? time : by_value_type[type];
}

static void
choose_decimal (const WeirNativeType *native, const WeirFormatConfig *config,
                WeirConnectField *field)
{
  gboolean is_money = weir_span_is (native->word, "money");

  field->size = native->size;
  field->scale = is_money ? 2 : native->scale;
  if (config->decimal_handling != WEIR_DECIMALS_PRECISE)
    field->type = weir_connect_type_get (
        config->decimal_handling == WEIR_DECIMALS_STRING ? "string" : "double");
  else if (native->size <= 0 && !is_money)
    field->type = weir_connect_type_get (".VariableScaleDecimal");
}

static const char *
join_labels (const WeirNativeType *native, WeirArena *arena)
{
  g_autoptr (GString) text = g_string_new (NULL);

  for (guint i = 0; i < native->n_labels; i++)
    {
      g_autoptr (GString) label = g_string_new (native->labels[i]);

      g_string_replace (label, ",", "\\,", 0);
      g_string_append_printf (text, "%s%s", i > 0 ? "," : "", label->str);
    }
  return weir_arena_strdup (arena, text->str);
}

static WeirConnectField
describe_scalar (const char *spelling, WeirType type, gboolean is_mysql,
                 const WeirFormatConfig *config, WeirArena *arena)
{
  WeirNativeType native = weir_native_type_parse (spelling, arena);
  int usual_digits = is_mysql || spelling == NULL ? 0 : 6;
  WeirConnectField field = { .is_optional = TRUE,
                             .size = native.size >= 0 ? native.size : usual_digits };

  field.type = weir_connect_type_get (choose_type (&native, type, is_mysql, field.size));
  if (native.n_labels > 0)
    field.allowed = join_labels (&native, arena);

  if (field.type->form == WEIR_FORM_DECIMAL)
    choose_decimal (&native, config, &field);
  else if (field.type->form == WEIR_FORM_BITS && spelling != NULL)
    {
      gboolean varies = strstr (spelling, "varying") != NULL;

      field.size = native.size > 0 ? native.size : varies ? G_MAXINT : 1;
      if (field.size == 1 && !varies)
        field.type = weir_connect_type_get ("boolean");
    }
  else if (weir_span_is (native.word, "bigint") && native.is_unsigned && config->precise_unsigned)
    field = (WeirConnectField){ .type = weir_connect_type_get (".Decimal"), .is_optional = TRUE };
  return field;
}

WeirConnectField
weir_connect_from_column (const WeirTable *table, const WeirColumn *column,
                          const WeirFormatConfig *config, WeirArena *arena)
{
  gboolean is_mysql = g_strcmp0 (table->system, weir_connect_systems[WEIR_CONNECT_MYSQL]) == 0;
  const char *spelling = NULL;
  WeirConnectField field, *item;

  /* The same words mean other sizes elsewhere: SQLite's integer has 64 bits. */
  for (int i = 0; i < WEIR_CONNECT_N_SYSTEMS; i++)
    if (g_strcmp0 (table->system, weir_connect_systems[i]) == 0)
      spelling = column->native_type;
  field = describe_scalar (spelling, column->type, is_mysql, config, arena);

  /* With no schema to satisfy, a list or a map need not become a string. */
  if (column->type >= WEIR_TYPE_LIST && !config->with_schemas)
    field.type = weir_connect_type_get ("map");
  else if (spelling != NULL && g_str_has_suffix (spelling, "[]") && strcmp (spelling, "box[]") != 0)
    {
      item = weir_arena_alloc (arena, sizeof *item);
      *item = field;
      field = (WeirConnectField){ .type = weir_connect_type_get ("array"), .members = item };
    }
  field.is_optional = (column->flags & WEIR_COLUMN_NOT_NULL) == 0;
  return field;
}
