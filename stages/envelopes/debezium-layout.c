#include "debezium-layout.h"

#define DEFAULT_SERVER "weir"

/* Fields of plain types, each as its type, a question mark if it is optional, and its name. */
#define FIRST_SOURCE_FIELDS "string version,string connector,string name,int64 ts_ms"
#define SHARED_SOURCE_FIELDS "string db,string? sequence,int64? ts_us,int64? ts_ns"
#define POSTGRES_SOURCE_FIELDS "string schema,string table,int64? txId,int64? lsn,int64? xmin"
#define MYSQL_SOURCE_FIELDS                                                                        \
  "string? table,int64 server_id,string? gtid,string file,int64 pos,int32 row,int64? thread,"      \
  "string? query"
#define TRANSACTION_FIELDS "string id,int64 total_order,int64 data_collection_order"
#define LAST_FIELDS "string op,int64? ts_ms,int64? ts_us,int64? ts_ns"

#define SNAPSHOT_FIELD                                                                             \
  "{\"type\":\"string\",\"optional\":true,\"name\":\"io.debezium.data.Enum\",\"version\":1,"       \
  "\"parameters\":{\"allowed\":\"true,last,false,incremental\"},\"default\":\"false\","            \
  "\"field\":\"snapshot\"}"

static GString *
next_item (GString *out)
{
  return g_string_append (out, strchr ("[:", out->str[out->len - 1]) != NULL ? "" : ",");
}

static void
append_plain_fields (GString *out, const char *list)
{
  g_auto (GStrv) fields = g_strsplit (list, ",", -1);

  for (guint i = 0; fields[i] != NULL; i++)
    g_string_append_printf (next_item (out), "{\"type\":\"%.*s\",\"optional\":%s,\"field\":\"%s\"}",
                            (int) strcspn (fields[i], "? "), fields[i],
                            strchr (fields[i], '?') != NULL ? "true" : "false",
                            strchr (fields[i], ' ') + 1);
}

static void
open_struct (GString *out)
{
  g_string_append (next_item (out), "{\"type\":\"struct\",\"fields\":[");
}

/* @version may be 0, and @field NULL. */
static void
close_struct (GString *out, gboolean is_optional, const char *name, int version, const char *field)
{
  g_string_append_c (out, ']');
  weir_put_member (out, "optional", weir_value_boolean (is_optional));
  weir_put_text (out, "name", name);
  if (version > 0)
    weir_put_integer (out, "version", version);
  if (field != NULL)
    weir_put_text (out, "field", field);
  g_string_append_c (out, '}');
}

static void
append_column (GString *out, const WeirDebeziumLayout *layout, guint index)
{
  weir_connect_open_schema (next_item (out), &layout->fields[index]);
  weir_put_text (out, "field", layout->columns[index].name);
  g_string_append_c (out, '}');
}

static void
spell_schemas (WeirDebeziumLayout *layout, const WeirTable *table, WeirArena *arena)
{
  g_autofree char *described = weir_table_describe (table);
  const char *name = weir_arena_printf (arena, "%s.%s", layout->server, described);
  g_autoptr (GString) out = g_string_new ("{\"schema\":");
  gsize start = out->len;

  open_struct (out);
  for (guint i = 0; i < table->n_key; i++)
    if (layout->key[i] < layout->count)
      append_column (out, layout, layout->key[i]);
  close_struct (out, FALSE, weir_arena_printf (arena, "%s.Key", name), 0, NULL);
  layout->key_start = weir_arena_printf (arena, "%s,\"payload\":", out->str);

  open_struct (g_string_truncate (out, start));
  for (guint side = 0; side < 2; side++)
    {
      open_struct (out);
      for (guint i = 0; i < layout->count; i++)
        append_column (out, layout, i);
      close_struct (out, TRUE, weir_arena_printf (arena, "%s.Value", name), 0,
                    side == 0 ? "before" : "after");
    }
  open_struct (out);
  append_plain_fields (out, FIRST_SOURCE_FIELDS);
  g_string_append (next_item (out), SNAPSHOT_FIELD);
  append_plain_fields (out, SHARED_SOURCE_FIELDS);
  append_plain_fields (out, layout->has_binlog ? MYSQL_SOURCE_FIELDS : POSTGRES_SOURCE_FIELDS);
  close_struct (out, FALSE,
                layout->has_binlog ? "io.debezium.connector.mysql.Source"
                                   : "io.debezium.connector.postgresql.Source",
                0, "source");
  open_struct (out);
  append_plain_fields (out, TRANSACTION_FIELDS);
  close_struct (out, TRUE, "event.block", 1, "transaction");
  append_plain_fields (out, LAST_FIELDS);
  close_struct (out, FALSE, weir_arena_printf (arena, "%s.Envelope", name), 2, NULL);
  layout->value_start = weir_arena_printf (arena, "%s,\"payload\":", out->str);
}

static const char *
name_server (const WeirFormatConfig *config, const WeirTable *table, const char *topic,
             WeirArena *arena)
{
  g_autofree char *described = weir_table_describe (table);
  const char *end = weir_arena_printf (arena, ".%s", described);

  if (config->server_name != NULL)
    return config->server_name;
  if (topic == NULL || !g_str_has_suffix (topic, end))
    return DEFAULT_SERVER;
  return weir_arena_copy (arena, topic, strlen (topic) - strlen (end));
}

/* The type of a field that no column declares. The row's and the old row's values must fit it. */
static WeirType
infer_type (const WeirValue *value, const WeirValue *old)
{
  WeirType type = value != NULL ? value->type : WEIR_TYPE_ABSENT;

  if (old == NULL || old->type <= WEIR_TYPE_NULL || old->type == type)
    return type;
  if (type <= WEIR_TYPE_NULL)
    return old->type;
  return weir_type_is_number (type) && weir_type_is_number (old->type) ? MAX (type, old->type)
                                                                       : WEIR_TYPE_STRING;
}

/* The column as this record needs it. A processor may have made a null where none was allowed. */
static WeirColumn
fit_column (WeirColumn column, const WeirValue *value, const WeirMap *old)
{
  if (column.type == WEIR_TYPE_ABSENT)
    column.type = infer_type (value, weir_member (old, column.name));
  if (value != NULL && value->type == WEIR_TYPE_NULL)
    column.flags &= ~WEIR_COLUMN_NOT_NULL;
  return column;
}

/* Keys are required whatever the table says, so that a copy and the stream spell them alike. */
static guint
list_columns (const WeirRecord *record, WeirColumn *columns)
{
  const WeirTable *table = weir_record_get_table (record);
  const WeirMap *row = weir_record_get_row (record), *old = weir_record_get_old (record);
  guint count = table->n_columns;

  for (guint i = 0; i < count; i++)
    columns[i] = table->columns[i];
  for (gsize i = 0; row->shape != table->shape && i < row->count; i++)
    {
      const char *name = weir_shape_get_names (row->shape)[i].data;

      if (row->values[i].type != WEIR_TYPE_ABSENT && weir_table_find_column (table, name) == NULL)
        columns[count++] = (WeirColumn){ name };
    }
  for (guint i = 0; i < count; i++)
    {
      if (weir_table_has_key_column (table, columns[i].name))
        columns[i].flags |= WEIR_COLUMN_NOT_NULL;
      columns[i] = fit_column (
          columns[i],
          row->shape == table->shape ? &row->values[i] : weir_member (row, columns[i].name), old);
    }
  return count;
}

static const WeirDebeziumLayout *
make_layout (WeirDebeziumLayout draft, const WeirFormatConfig *config, const WeirTable *table,
             const char *topic, WeirArena *arena)
{
  WeirDebeziumLayout *layout = weir_arena_alloc (arena, sizeof *layout);

  *layout = (WeirDebeziumLayout){
    .server = name_server (config, table, topic, arena),
    .connector = weir_arena_strdup (arena, draft.connector),
    .has_binlog =
        strcmp (draft.connector, "mysql") == 0 || strcmp (draft.connector, "mariadb") == 0,
    .count = draft.count,
    .columns = weir_arena_alloc (arena, draft.count * sizeof (WeirColumn)),
    .fields = weir_arena_alloc (arena, draft.count * sizeof (WeirConnectField)),
    .key = weir_arena_alloc (arena, table->n_key * sizeof (guint)),
    .key_start = "",
    .value_start = "",
  };
  for (guint i = 0; i < draft.count; i++)
    {
      layout->columns[i] = draft.columns[i];
      layout->columns[i].name = weir_arena_strdup (arena, draft.columns[i].name);
      layout->fields[i] = weir_connect_from_column (table, &draft.columns[i], config, arena);
    }
  for (guint i = 0; i < table->n_key; i++)
    for (layout->key[i] = 0; layout->key[i] < draft.count; layout->key[i]++)
      if (strcmp (draft.columns[layout->key[i]].name, table->key[i]) == 0)
        break;
  if (config->with_schemas)
    spell_schemas (layout, table, arena);
  return layout;
}

static const char *
name_connector (const WeirRecord *record, WeirArena *arena)
{
  const char *system = weir_record_get_table (record)->system;
  const char *first = weir_record_get_attribute (record, "debezium.connector", arena);

  if (first != NULL)
    return first;
  if (g_strcmp0 (system, "postgres") == 0)
    return "postgresql";
  return g_strcmp0 (system, "mysql") == 0 ? system : "weir";
}

const WeirDebeziumLayout *
weir_debezium_find_layout (WeirEnvelopeCache *cache, const WeirFormatConfig *config,
                           const WeirRecord *record, const char *topic, WeirArena *arena)
{
  const WeirTable *table = weir_record_get_table (record);
  g_autofree WeirColumn *columns =
      g_new (WeirColumn, table->n_columns + weir_record_get_row (record)->count);
  WeirDebeziumLayout draft = { .connector = name_connector (record, arena),
                               .count = list_columns (record, columns),
                               .columns = columns };
  gconstpointer *found;

  weir_envelope_cache_trim (cache);
  weir_envelope_cache_begin (cache, 'l');
  weir_envelope_cache_add_variable (cache, table);
  weir_envelope_cache_add (cache, weir_span_of (topic));
  weir_envelope_cache_add (cache, weir_span_of (draft.connector));
  for (guint i = 0; i < draft.count; i++)
    {
      g_string_append_c (cache->signature,
                         (char) (columns[i].type << 1 | (columns[i].flags & WEIR_COLUMN_NOT_NULL)));
      if (i >= table->n_columns)
        weir_envelope_cache_add (cache, weir_span_of (columns[i].name));
    }
  found = weir_envelope_cache_find (cache);
  if (*found == NULL)
    *found = make_layout (draft, config, table, topic, cache->arena);
  return *found;
}
