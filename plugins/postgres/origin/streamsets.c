#include "streamsets.h"

#include "envelope.h"

typedef struct
{
  WeirArena *arena;
  const WeirShape *root, *change, *old_keys;
  WeirEnvelope envelope;
} Maker;

static WeirValue
string_or_absent (const char *text)
{
  return text != NULL ? weir_value_string (text) : (WeirValue){ 0 };
}

/* Fills three @lists: the names, the types and the values of @row's fields. */
static void
list_columns (const Maker *maker, const WeirMap *row, gboolean only_key, WeirValue *lists)
{
  const WeirTable *table = maker->envelope.source;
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
      types[count] = weir_value_string (weir_envelope_get_type_name (column));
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
  change->values[1] = weir_value_string (maker->envelope.source->schema);
  change->values[2] = weir_value_string (maker->envelope.source->name);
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
lay_out (const Maker *maker, WeirRecord *record)
{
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

  weir_envelope_wrap (&maker->envelope, record, root, maker->arena);
  weir_record_set_operation (record, WEIR_OPERATION_NONE);
}

void
weir_pg_lay_out_as_streamsets (WeirBatch *batch)
{
  Maker maker = {
    .arena = weir_batch_get_arena (batch),
    .root = weir_envelope_get_shape ("xid nextlsn timestamp change"),
    .change =
        weir_envelope_get_shape ("kind schema table columnnames columntypes columnvalues oldkeys"),
    .old_keys = weir_envelope_get_shape ("keynames keytypes keyvalues"),
  };

  for (guint i = 0; i < weir_batch_get_count (batch); i++)
    {
      /* The records are the origin's until it returns. */
      WeirRecord *record = (WeirRecord *) weir_batch_get_records (batch)[i];

      weir_envelope_prepare (&maker.envelope, weir_record_get_table (record), maker.arena);
      if (weir_record_get_event (record) == WEIR_EVENT_NONE)
        lay_out (&maker, record);
      else
        weir_record_set_table (record, maker.envelope.table);
    }
}
