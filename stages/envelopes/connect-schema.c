/* Connect's types, and their schemas in JSON. */
#include "connect.h"

#define CONNECT "org.apache.kafka.connect.data."
#define DATA "io.debezium.data."
#define TIME "io.debezium.time."
#define MILLI 1000
#define MICRO 1000000
#define NANO WEIR_CONNECT_NANOSECONDS

/* A decimal's scale is within this of zero, and PostgreSQL's has at most so many digits. */
#define MAX_SCALE 100000

const char *const weir_connect_systems[] = { "postgres", "mysql", "debezium" };

static const WeirConnectType types[] = {
  { "boolean", NULL, WEIR_FORM_PLAIN, WEIR_TYPE_BOOLEAN, "boolean" },
  { "int8", NULL, WEIR_FORM_PLAIN, WEIR_TYPE_INTEGER, "smallint", "tinyint" },
  { "int16", NULL, WEIR_FORM_PLAIN, WEIR_TYPE_INTEGER, "smallint", "smallint" },
  { "int32", NULL, WEIR_FORM_PLAIN, WEIR_TYPE_INTEGER, "integer", "int" },
  { "int64", NULL, WEIR_FORM_PLAIN, WEIR_TYPE_INTEGER, "bigint", "bigint" },
  { "float", NULL, WEIR_FORM_PLAIN, WEIR_TYPE_DOUBLE, "real", "float" },
  { "double", NULL, WEIR_FORM_PLAIN, WEIR_TYPE_DOUBLE, "double precision", "double" },
  { "string", NULL, WEIR_FORM_PLAIN, WEIR_TYPE_STRING },
  { "bytes", NULL, WEIR_FORM_PLAIN, WEIR_TYPE_BYTES },
  { "array", NULL, WEIR_FORM_ARRAY, WEIR_TYPE_LIST },
  { "struct", NULL, WEIR_FORM_STRUCT, WEIR_TYPE_MAP },
  { "map", NULL, WEIR_FORM_ANY, WEIR_TYPE_ABSENT },

  { "bytes", CONNECT "Decimal", WEIR_FORM_DECIMAL, WEIR_TYPE_DECIMAL, "numeric" },
  { "struct", DATA "VariableScaleDecimal", WEIR_FORM_VARIABLE_DECIMAL, WEIR_TYPE_DECIMAL,
    "numeric" },
  { "string", DATA "Json", WEIR_FORM_PLAIN, WEIR_TYPE_JSON },
  { "string", DATA "Uuid", WEIR_FORM_PLAIN, WEIR_TYPE_STRING, "uuid" },
  { "string", DATA "Xml", WEIR_FORM_PLAIN, WEIR_TYPE_STRING, "xml" },
  { "string", DATA "Ltree", WEIR_FORM_PLAIN, WEIR_TYPE_STRING },
  { "string", DATA "Enum", WEIR_FORM_PLAIN, WEIR_TYPE_STRING },
  { "string", DATA "EnumSet", WEIR_FORM_PLAIN, WEIR_TYPE_STRING },
  { "bytes", DATA "Bits", WEIR_FORM_BITS, WEIR_TYPE_STRING, "bit varying" },
  { "struct", DATA "geometry.Point", WEIR_FORM_POINT, WEIR_TYPE_STRING, "point", "geometry" },
  { "struct", DATA "geometry.Geometry", WEIR_FORM_GEOMETRY, WEIR_TYPE_STRING, NULL, "geometry" },
  { "struct", DATA "geometry.Geography", WEIR_FORM_GEOMETRY, WEIR_TYPE_STRING, NULL, "geometry" },

  { "int32", TIME "Year", WEIR_FORM_PLAIN, WEIR_TYPE_INTEGER, "integer", "year" },
  { "int32", TIME "Date", WEIR_FORM_DAYS, WEIR_TYPE_DATE, "date", "date" },
  { "int32", TIME "Time", WEIR_FORM_CLOCK, WEIR_TYPE_TIME, "time(3) without time zone", "time(3)",
    MILLI },
  { "int64", TIME "MicroTime", WEIR_FORM_CLOCK, WEIR_TYPE_TIME, "time without time zone", "time(6)",
    MICRO },
  { "int64", TIME "NanoTime", WEIR_FORM_CLOCK, WEIR_TYPE_TIME, "time(9)", NULL, NANO },
  { "int64", TIME "Timestamp", WEIR_FORM_EPOCH, WEIR_TYPE_TIMESTAMP,
    "timestamp(3) without time zone", "datetime(3)", MILLI },
  { "int64", TIME "MicroTimestamp", WEIR_FORM_EPOCH, WEIR_TYPE_TIMESTAMP,
    "timestamp without time zone", "datetime(6)", MICRO },
  { "int64", TIME "NanoTimestamp", WEIR_FORM_EPOCH, WEIR_TYPE_TIMESTAMP, "timestamp(9)", NULL,
    NANO },
  { "string", TIME "ZonedTimestamp", WEIR_FORM_ISO, WEIR_TYPE_ZONED_TIMESTAMP,
    "timestamp with time zone", "timestamp(6)" },
  { "string", TIME "ZonedTime", WEIR_FORM_ZONED_TIME, WEIR_TYPE_STRING, "time with time zone" },
  { "int64", TIME "MicroDuration", WEIR_FORM_CLOCK, WEIR_TYPE_STRING, "interval", NULL, MICRO },
  { "string", TIME "Interval", WEIR_FORM_PLAIN, WEIR_TYPE_STRING, "interval" },
  { "string", TIME "IsoDate", WEIR_FORM_ISO, WEIR_TYPE_DATE, "date", "date" },
  { "string", TIME "IsoTime", WEIR_FORM_ISO, WEIR_TYPE_TIME, "time without time zone", "time(6)" },
  { "string", TIME "IsoTimestamp", WEIR_FORM_ISO, WEIR_TYPE_TIMESTAMP,
    "timestamp without time zone", "datetime(6)" },
  { "int32", CONNECT "Date", WEIR_FORM_DAYS, WEIR_TYPE_DATE, "date", "date" },
  { "int32", CONNECT "Time", WEIR_FORM_CLOCK, WEIR_TYPE_TIME, "time(3) without time zone",
    "time(3)", MILLI },
  { "int64", CONNECT "Timestamp", WEIR_FORM_EPOCH, WEIR_TYPE_TIMESTAMP,
    "timestamp(3) without time zone", "datetime(3)", MILLI },
};

const WeirConnectType *
weir_connect_type_get (const char *name)
{
  for (gsize i = 0; i < G_N_ELEMENTS (types); i++)
    if (types[i].name != NULL ? g_str_has_suffix (types[i].name, name)
                              : strcmp (types[i].wire, name) == 0)
      return &types[i];
  return NULL;
}

/* A name that is not in the table, such as a custom converter's, leaves the wire type. */
static const WeirConnectType *
find_type (WeirSpan wire, WeirSpan name)
{
  const WeirConnectType *plain = NULL;

  for (gsize i = 0; i < G_N_ELEMENTS (types); i++)
    if (types[i].name != NULL && weir_span_is (name, types[i].name))
      return &types[i];
    else if (types[i].name == NULL && weir_span_is (wire, types[i].wire))
      plain = &types[i];
  return plain;
}

static gboolean
parse_members (const WeirValue *list, WeirArena *arena, WeirConnectField *field, GError **error)
{
  guint count = list != NULL ? list->length : 0;
  WeirConnectField *members = weir_arena_alloc (arena, count * sizeof *members);
  WeirSpan *names = weir_arena_alloc (arena, count * sizeof *names);

  for (guint i = 0; i < count; i++)
    {
      names[i] = weir_member_text (weir_map_of (&list->as.items[i]), "field");
      if (names[i].data == NULL || memchr (names[i].data, '\0', names[i].length) != NULL)
        return weir_fail_record (error, "malformed", "a field of the schema has no usable name");
      if (!weir_connect_parse_schema (&list->as.items[i], arena, &members[i], error))
        return FALSE;
    }
  field->members = members;
  field->n_members = count;

  /* Records share the shape, so it must outlive the cache. */
  field->shape = weir_shape_get (NULL, names, count);
  return !weir_shape_has_repeats (field->shape)
         || weir_fail_record (error, "malformed", "the schema names a field twice");
}

gboolean
weir_connect_parse_schema (const WeirValue *schema, WeirArena *arena, WeirConnectField *field,
                           GError **error)
{
  const WeirMap *map = weir_map_of (schema), *parameters = weir_member_map (map, "parameters");
  const WeirValue *fallback = weir_member (map, "default");
  gint64 size = weir_member_integer (parameters, "connect.decimal.precision",
                                     weir_member_integer (parameters, "length", 0));
  gint64 scale = weir_member_integer (parameters, "scale", G_MAXINT);

  *field = (WeirConnectField){
    .type = find_type (weir_member_text (map, "type"), weir_member_text (map, "name")),
    .name = weir_span_dup (weir_member_text (map, "name"), arena),
    .is_optional = weir_member_is_true (map, "optional"),
    .size = (int) CLAMP (size, 0, G_MAXINT),
    .scale = (int) CLAMP (scale, -G_MAXINT, G_MAXINT),
    .fallback = fallback != NULL ? weir_value_copy (fallback, arena) : (WeirValue){ 0 },
  };
  if (field->type == NULL)
    return weir_fail_record (error, "malformed", "the schema has a type that Connect lacks");
  if (field->type->form == WEIR_FORM_DECIMAL && ABS (field->scale) > MAX_SCALE)
    return weir_fail_record (error, "malformed", "the schema has a decimal with no usable scale");

  if (field->type->form == WEIR_FORM_ARRAY)
    {
      WeirConnectField *item = weir_arena_alloc (arena, sizeof *item);

      field->members = item;
      return weir_connect_parse_schema (weir_member (map, "items"), arena, item, error);
    }
  return field->type->form != WEIR_FORM_STRUCT
         || parse_members (weir_member_list (map, "fields"), arena, field, error);
}

#define MEMBER(type, optional, name)                                                               \
  "{\"type\":\"" type "\",\"optional\":" #optional ",\"field\":\"" name "\"}"

/* The fields and the description of Debezium's own structs. */
static const char *const fixed_structs[][2] = {
  [WEIR_FORM_VARIABLE_DECIMAL] = { MEMBER ("int32", false, "scale") "," MEMBER ("bytes", false,
                                                                                "value"),
                                   "Variable scaled decimal" },
  [WEIR_FORM_POINT] = { MEMBER ("double", false, "x") "," MEMBER ("double", false, "y") "," MEMBER (
                            "bytes", true, "wkb") "," MEMBER ("int32", true, "srid"),
                        "Geometry (POINT)" },
  [WEIR_FORM_GEOMETRY] = { MEMBER ("bytes", false, "wkb") "," MEMBER ("int32", true, "srid"),
                           "Geometry" },
  [WEIR_FORM_STRUCT] = { NULL },
};

static void
append_parameters (GString *out, const WeirConnectField *field)
{
  WeirConnectForm form = field->type->form;

  if (form != WEIR_FORM_DECIMAL && form != WEIR_FORM_BITS && field->allowed == NULL)
    return;
  g_string_append (out, ",\"parameters\":{");
  if (field->allowed != NULL)
    weir_put_text (out, "allowed", field->allowed);
  else if (form == WEIR_FORM_BITS)
    g_string_append_printf (out, "\"length\":\"%d\"", field->size);
  else
    g_string_append_printf (out, "\"scale\":\"%d\"", field->scale);
  if (form == WEIR_FORM_DECIMAL && field->size > 0)
    g_string_append_printf (out, ",\"connect.decimal.precision\":\"%d\"", field->size);
  g_string_append_c (out, '}');
}

void
weir_connect_open_schema (GString *out, const WeirConnectField *field)
{
  const WeirConnectType *type = field->type;
  const char *const *fixed = fixed_structs[type->form];

  g_string_append_c (out, '{');
  weir_put_text (out, "type", type->wire);
  if (fixed[0] != NULL)
    g_string_append_printf (out, ",\"fields\":[%s]", fixed[0]);
  if (type->form == WEIR_FORM_ARRAY)
    {
      weir_connect_open_schema (g_string_append (out, ",\"items\":"), field->members);
      g_string_append_c (out, '}');
    }
  weir_put_member (out, "optional", weir_value_boolean (field->is_optional));
  if (type->name != NULL)
    {
      weir_put_text (out, "name", type->name);
      weir_put_integer (out, "version", 1);
    }
  if (fixed[0] != NULL)
    weir_put_text (out, "doc", fixed[1]);
  append_parameters (out, field);
}

gboolean
weir_connect_refuse (const WeirConnectField *field, const WeirValue *value, GError **error)
{
  g_autofree char *shown = weir_value_describe (value);

  return weir_fail_record (error, "invalid_value", "%s is not a value of type %s", shown,
                           field->type->name != NULL ? field->type->name : field->type->wire);
}
