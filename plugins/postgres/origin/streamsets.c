#include "streamsets.h"

/* What the records of one table share. */
typedef struct
{
  const WeirTable *source;
  const WeirTable *table; /* With no columns, since the fields are not those. */
  const char *key_specification;
} Layout;

typedef struct
{
  WeirArena *arena;
  const WeirShape *root, *change, *old_keys;
  Layout layout;
} Maker;

/* The numbers of java.sql.Types. */
static const int jdbc_types[WEIR_TYPE_MAP + 1] = {
  [WEIR_TYPE_BOOLEAN] = 16,   [WEIR_TYPE_INTEGER] = -5,
  [WEIR_TYPE_DOUBLE] = 8,     [WEIR_TYPE_DECIMAL] = 2,
  [WEIR_TYPE_STRING] = 12,    [WEIR_TYPE_BYTES] = -2,
  [WEIR_TYPE_DATE] = 91,      [WEIR_TYPE_TIME] = 92,
  [WEIR_TYPE_TIMESTAMP] = 93, [WEIR_TYPE_ZONED_TIMESTAMP] = 2014,
  [WEIR_TYPE_JSON] = 1111,
};

static WeirSpan
span_of (const char *text)
{
  return (WeirSpan){ text, strlen (text) };
}

static WeirValue
string_or_absent (const char *text)
{
  return text != NULL ? weir_value_string (text) : (WeirValue){ 0 };
}

/* @words has the names, with spaces between them. */
static const WeirShape *
get_shape (const char *words)
{
  g_auto (GStrv) names = g_strsplit (words, " ", -1);
  g_autofree WeirSpan *spans = g_new (WeirSpan, g_strv_length (names));

  for (guint i = 0; names[i] != NULL; i++)
    spans[i] = span_of (names[i]);
  return weir_shape_get (NULL, spans, g_strv_length (names));
}

static const char *
get_type_name (const WeirColumn *column)
{
  return column->native_type != NULL ? column->native_type : weir_type_get_name (column->type);
}

static Layout
make_layout (const WeirTable *source, WeirArena *arena)
{
  g_autoptr (GString) json = g_string_new ("{");

  for (guint i = 0; i < source->n_key; i++)
    {
      const WeirColumn *column = weir_table_find_column (source, source->key[i]);

      weir_json_append_string (g_string_append (json, i > 0 ? "," : ""), span_of (column->name));
      g_string_append_printf (json, ":{\"type\":%d,\"datatype\":", jdbc_types[column->type]);
      weir_json_append_string (json, span_of (get_type_name (column)));
      g_string_append_c (json, '}');
    }
  return (Layout){ source,
                   weir_table_intern (&(WeirTable){ .schema = source->schema,
                                                    .name = source->name,
                                                    .copy_partition = source->copy_partition,
                                                    .flags = source->flags }),
                   weir_arena_printf (arena, "%s}", json->str) };
}

/* Fills three @lists: the names, the types and the values of @row's fields. */
static void
list_columns (const Maker *maker, const WeirMap *row, gboolean only_key, WeirValue *lists)
{
  const WeirTable *table = maker->layout.source;
  WeirValue *names = weir_arena_alloc (maker->arena, 3 * row->count * sizeof *names);
  WeirValue *types = names + row->count, *values = types + row->count;
  gsize count = 0;

  for (gsize i = 0; i < row->count; i++)
    {
      const WeirColumn *column = &table->columns[i];

      if (row->values[i].type == WEIR_TYPE_ABSENT
          || (only_key && !weir_table_has_key_column (table, column->name)))
        continue;
      names[count] = weir_value_string (column->name);
      types[count] = weir_value_string (get_type_name (column));
      values[count++] = row->values[i];
    }
  lists[0] = weir_value_list (names, count);
  lists[1] = weir_value_list (types, count);
  lists[2] = weir_value_list (values, count);
}

static WeirValue
make_change (const Maker *maker, const WeirRecord *record)
{
  WeirOperation operation = weir_record_get_operation (record);
  const WeirMap *row = weir_record_get_row (record), *old = weir_record_get_old (record);
  WeirMap *change = weir_map_new (maker->arena, maker->change);

  if (operation == WEIR_OPERATION_UPSERT)
    operation = WEIR_OPERATION_INSERT;
  change->values[0] = weir_value_string (weir_operation_get_name (operation));
  change->values[1] = weir_value_string (maker->layout.source->schema);
  change->values[2] = weir_value_string (maker->layout.source->name);
  if (operation != WEIR_OPERATION_DELETE)
    list_columns (maker, row, FALSE, &change->values[3]);
  if (operation != WEIR_OPERATION_INSERT)
    {
      WeirMap *old_keys = weir_map_new (maker->arena, maker->old_keys);

      list_columns (maker, old != NULL ? old : row,
                    old == NULL && operation == WEIR_OPERATION_UPDATE, old_keys->values);
      change->values[6] = weir_value_map (old_keys);
    }
  return weir_value_map (change);
}

static void
set_key_attributes (const Maker *maker, WeirRecord *record, const char *when, const WeirMap *row)
{
  const WeirTable *table = maker->layout.source;

  for (guint i = 0; i < table->n_key; i++)
    {
      const WeirValue *value = weir_map_lookup (row, table->key[i]);
      WeirSpan text;

      if (value == NULL)
        continue;
      text = weir_value_get_text (value, maker->arena);
      weir_record_set_attribute (
          record, maker->arena,
          weir_arena_printf (maker->arena, "jdbc.primaryKey.%s.%s", when, table->key[i]),
          weir_arena_copy (maker->arena, text.data, text.length));
    }
}

static void
lay_out (const Maker *maker, WeirRecord *record)
{
  const WeirMap *row = weir_record_get_row (record), *old = weir_record_get_old (record);
  guint64 xid = weir_record_get_transaction (record)->id;
  WeirMap *root = weir_map_new (maker->arena, maker->root);
  WeirValue *change = weir_arena_alloc (maker->arena, sizeof *change);

  *change = make_change (maker, record);
  if (xid != 0)
    root->values[0] = weir_value_integer ((gint64) xid);
  root->values[1] =
      string_or_absent (weir_record_get_attribute (record, "postgres.cdc.lsn", maker->arena));
  root->values[2] =
      string_or_absent (weir_record_get_attribute (record, "postgres.cdc.timestamp", maker->arena));
  root->values[3] = weir_value_list (change, 1);

  weir_record_set_attribute (record, maker->arena, "jdbc.primaryKeySpecification",
                             maker->layout.key_specification);
  if (weir_record_get_operation (record) == WEIR_OPERATION_UPDATE)
    {
      set_key_attributes (maker, record, "before", old != NULL ? old : row);
      set_key_attributes (maker, record, "after", row);
    }
  weir_record_set_row (record, root);
  weir_record_set_old (record, NULL);
  weir_record_set_table (record, maker->layout.table);
  weir_record_set_operation (record, WEIR_OPERATION_NONE);
}

void
weir_pg_lay_out_as_streamsets (WeirBatch *batch)
{
  Maker maker = {
    .arena = weir_batch_get_arena (batch),
    .root = get_shape ("xid nextlsn timestamp change"),
    .change = get_shape ("kind schema table columnnames columntypes columnvalues oldkeys"),
    .old_keys = get_shape ("keynames keytypes keyvalues"),
  };

  for (guint i = 0; i < weir_batch_get_count (batch); i++)
    {
      /* The records are the origin's until it returns. */
      WeirRecord *record = (WeirRecord *) weir_batch_get_records (batch)[i];

      if (maker.layout.source == NULL || maker.layout.source != weir_record_get_table (record))
        maker.layout = make_layout (weir_record_get_table (record), maker.arena);
      if (weir_record_get_event (record) == WEIR_EVENT_NONE)
        lay_out (&maker, record);
      else
        weir_record_set_table (record, maker.layout.table);
    }
}
