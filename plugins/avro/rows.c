#include "rows.h"

const WeirMap *
weir_avro_make_row (WeirValue datum, WeirArena *arena)
{
  static const WeirSpan name = { WEIR_AVRO_LONE_FIELD, sizeof WEIR_AVRO_LONE_FIELD - 1 };
  WeirMap *row;

  if (datum.type == WEIR_TYPE_MAP)
    return datum.as.map;
  row = weir_map_new (arena, weir_shape_get (NULL, &name, 1));
  row->values[0] = datum;
  return row;
}

/* It is spelt here, from numbers, so that no text of a schema can end up in SQL. */
static const char *
spell_native_type (const WeirAvroType *type, WeirArena *arena)
{
  if (type->precision > 0)
    return weir_arena_printf (arena, "decimal(%d,%d)", type->precision, type->scale);
  if (type->kind == WEIR_AVRO_MAP)
    return "map";
  return type->is_uuid ? "uuid" : NULL;
}

static gboolean
is_record (const WeirAvroType *type)
{
  return type != NULL && type->kind == WEIR_AVRO_RECORD;
}

/* Leaves out the fields that @earlier has too. */
static void
add_columns (GArray *columns, const WeirAvroType *record, const WeirAvroType *earlier,
             WeirArena *arena)
{
  for (guint i = 0; is_record (record) && i < record->count; i++)
    {
      const WeirAvroType *type = record->fields[i].type;
      WeirSpan name = weir_shape_get_names (record->shape)[i];
      WeirColumn column = {
        .name = name.data,
        .type = type->value_type != WEIR_TYPE_NULL ? type->value_type : WEIR_TYPE_ABSENT,
        .flags = weir_avro_type_takes_null (type) ? 0 : WEIR_COLUMN_NOT_NULL,
        .native_type = spell_native_type (weir_avro_type_strip_null (type), arena),
      };

      if (!is_record (earlier) || weir_shape_find (earlier->shape, name) < 0)
        g_array_append_val (columns, column);
    }
}

const WeirTable *
weir_avro_describe_table (const WeirTable *base, const WeirAvroType *value, const WeirAvroType *key,
                          const WeirMap *key_names)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autoptr (GArray) columns = g_array_new (FALSE, FALSE, sizeof (WeirColumn));
  WeirTable draft = base != NULL ? *base : (WeirTable){ 0 };

  add_columns (columns, value, NULL, arena);
  if (value == NULL || is_record (value))
    add_columns (columns, key, value, arena);
  if (draft.n_columns == 0)
    {
      draft.columns = (const WeirColumn *) columns->data;
      draft.n_columns = columns->len;
    }
  if (draft.name == NULL && is_record (value))
    draft.name = value->name;

  if (draft.n_key == 0 && key_names != NULL)
    {
      const char **names = weir_arena_alloc (arena, key_names->count * sizeof (gpointer));

      for (; draft.n_key < key_names->count; draft.n_key++)
        names[draft.n_key] = weir_shape_get_names (key_names->shape)[draft.n_key].data;
      draft.key = names;
    }
  return weir_table_intern (&draft);
}
