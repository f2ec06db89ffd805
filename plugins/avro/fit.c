#include "fit-private.h"
#include "writer.h"

/* How well a union's branch suits a value. Branches are tried in this order. */
typedef enum
{
  RANK_SAME_TYPE,
  RANK_OTHER_NUMBER,
  RANK_AS_TEXT,
  RANK_CONVERTED,
  RANK_BLANK_AS_NULL,
  RANK_NEVER,
} Rank;

static gboolean fit_value (const WeirAvroFit *fit, const WeirAvroType *type, WeirValue value,
                           const WeirAvroPlace *place, avro_value_t *datum, GError **error);

const char *
weir_avro_place_spell (const WeirAvroPlace *place, WeirArena *arena)
{
  const char *path = "";

  if (place == NULL)
    return "the row";
  for (; place != NULL; place = place->outer)
    path = place->name != NULL ? weir_arena_printf (arena, "/%s%s", place->name, path)
                               : weir_arena_printf (arena, "[%u]%s", place->index, path);
  return weir_arena_printf (arena, "field %s", path);
}

gboolean
weir_avro_fail_misfit (const WeirAvroFit *fit, const WeirAvroType *type, const WeirValue *value,
                       const WeirAvroPlace *place, const char *problem, GError **error)
{
  g_autofree char *shown = weir_value_describe (value);

  weir_fail_record (error, "invalid_value", "%s is an Avro %s: %s %s",
                    weir_avro_place_spell (place, fit->arena), type->label, shown, problem);
  return weir_hint (error, "Convert the field with a field_converter, or give a schema that holds "
                           "it in \"avro_schema\".");
}

static Rank
rank_branch (const WeirAvroFit *fit, const WeirAvroType *branch, const WeirValue *value)
{
  if (value->type == WEIR_TYPE_NULL)
    return branch->kind == WEIR_AVRO_NULL ? RANK_SAME_TYPE : RANK_NEVER;
  if (branch->kind == WEIR_AVRO_NULL)
    return value->type == WEIR_TYPE_STRING && value->length == 0 ? RANK_BLANK_AS_NULL : RANK_NEVER;
  if (fit->in_default || (branch->value_type == value->type && branch->kind != WEIR_AVRO_FLOAT))
    return RANK_SAME_TYPE;
  /* Text keeps a decimal's digits, and a double does not. */
  if (weir_type_is_number (value->type) && weir_type_is_number (branch->value_type)
      && !(value->type == WEIR_TYPE_DECIMAL && branch->value_type == WEIR_TYPE_DOUBLE))
    return RANK_OTHER_NUMBER;
  return branch->kind == WEIR_AVRO_STRING ? RANK_AS_TEXT : RANK_CONVERTED;
}

static gboolean
fit_union (const WeirAvroFit *fit, const WeirAvroType *type, WeirValue value,
           const WeirAvroPlace *place, avro_value_t *datum, GError **error)
{
  g_autoptr (GError) first = NULL;

  for (Rank rank = RANK_SAME_TYPE; rank < RANK_NEVER; rank++)
    for (guint i = 0; i < type->count; i++)
      {
        g_autoptr (GError) cause = NULL;
        avro_value_t branch;

        if (rank_branch (fit, type->branches[i], &value) != rank)
          continue;
        if (!weir_avro_check (avro_value_set_branch (datum, (int) i, &branch), error))
          return FALSE;
        if (rank == RANK_BLANK_AS_NULL
            || fit_value (fit, type->branches[i], value, place, &branch, &cause))
          return TRUE;
        if (first == NULL)
          first = g_steal_pointer (&cause);
      }
  if (first == NULL)
    return weir_avro_fail_misfit (fit, type, &value, place, "has no branch in it", error);
  g_propagate_error (error, g_steal_pointer (&first));
  return FALSE;
}

static gboolean
fit_array (const WeirAvroFit *fit, const WeirAvroType *type, const WeirValue *list,
           const WeirAvroPlace *place, avro_value_t *datum, GError **error)
{
  if (!weir_avro_check (avro_value_reset (datum), error))
    return FALSE;
  for (guint i = 0; i < list->length; i++)
    {
      avro_value_t item;

      if (list->as.items[i].type != WEIR_TYPE_ABSENT
          && !(weir_avro_check (avro_value_append (datum, &item, NULL), error)
               && fit_value (fit, type->item, list->as.items[i], &(WeirAvroPlace){ place, NULL, i },
                             &item, error)))
        return FALSE;
    }
  return TRUE;
}

static gboolean
fit_map (const WeirAvroFit *fit, const WeirAvroType *type, const WeirValue *value,
         const WeirAvroPlace *place, avro_value_t *datum, GError **error)
{
  const WeirMap *map = value->as.map;
  const WeirSpan *names = weir_shape_get_names (map->shape);

  if (!weir_avro_check (avro_value_reset (datum), error))
    return FALSE;
  for (guint i = 0; i < map->count; i++)
    {
      avro_value_t item;

      if (map->values[i].type == WEIR_TYPE_ABSENT)
        continue;
      if (strlen (names[i].data) != names[i].length)
        return weir_avro_fail_misfit (fit, type, value, place, "has a NUL in a key", error);
      if (!weir_avro_check (avro_value_add (datum, names[i].data, &item, NULL, NULL), error)
          || !fit_value (fit, type->item, map->values[i], &(WeirAvroPlace){ place, names[i].data },
                         &item, error))
        return FALSE;
    }
  return TRUE;
}

static gboolean
answers_to (const WeirAvroField *field, const char *name)
{
  const WeirValue *aliases = weir_avro_json_find (field->json, "aliases", WEIR_TYPE_LIST);

  for (guint i = 0; aliases != NULL && i < aliases->length; i++)
    if (weir_avro_json_spells (&aliases->as.items[i], name))
      return TRUE;
  return weir_names_are_alike (field->name, name);
}

/* @map's values in the order of @type's fields. */
static const WeirMap *
arrange (const WeirAvroFit *fit, const WeirAvroType *type, const WeirMap *map,
         const WeirAvroPlace *place, GError **error)
{
  const WeirSpan *names = weir_shape_get_names (map->shape);
  const WeirSpan *wanted = weir_shape_get_names (type->shape);
  WeirMap *arranged = weir_map_new (fit->arena, type->shape);

  for (guint i = 0; i < map->count; i++)
    {
      int index = weir_shape_find (type->shape, names[i]);

      if (map->values[i].type == WEIR_TYPE_ABSENT)
        continue;
      for (guint j = 0; index < 0 && j < type->count; j++)
        if (arranged->values[j].type == WEIR_TYPE_ABSENT
            && weir_map_lookup (map, wanted[j].data) == NULL
            && answers_to (&type->fields[j], names[i].data))
          index = (int) j;
      if (index >= 0)
        arranged->values[index] = map->values[i];
      else if (map->values[i].type != WEIR_TYPE_NULL)
        {
          weir_fail_record (
              error, WEIR_AVRO_CODE_EXTRA_FIELD, "%s is not in the Avro schema",
              weir_avro_place_spell (&(WeirAvroPlace){ place, names[i].data }, fit->arena));
          weir_hint (error, "Remove it with a field_remover, or give a schema that has it in "
                            "\"avro_schema\". A file has one schema, so each table needs its own.");
          return NULL;
        }
    }
  return arranged;
}

/* Whether the source has a value that the row lacks, so that null or a default would be untrue. */
static gboolean
is_unsent (const WeirRecord *record, const WeirAvroField *field, const char *name)
{
  const WeirTable *table = weir_record_get_table (record);
  WeirOperation operation = weir_record_get_operation (record);

  if (operation == WEIR_OPERATION_DELETE || operation == WEIR_OPERATION_REPLACE
      || (weir_record_get_flags (record) & WEIR_RECORD_SNAPSHOT) != 0)
    return FALSE;
  for (guint i = 0; i < table->n_columns; i++)
    if (strcmp (table->columns[i].name, name) == 0 || answers_to (field, table->columns[i].name))
      return (table->columns[i].flags & WEIR_COLUMN_DERIVED) == 0
             || operation == WEIR_OPERATION_UPDATE;
  return table->n_columns == 0
         && (operation == WEIR_OPERATION_UPDATE || operation == WEIR_OPERATION_UPSERT
             || operation == WEIR_OPERATION_MERGE);
}

static gboolean
fit_absent (const WeirAvroFit *fit, const WeirAvroField *field, const WeirAvroPlace *place,
            avro_value_t *datum, GError **error)
{
  const WeirValue *fallback = weir_avro_json_find (field->json, "default", WEIR_TYPE_ABSENT);
  WeirAvroFit inner = *fit;

  if (place->outer == NULL && is_unsent (fit->record, field, place->name))
    {
      weir_fail_record (error, WEIR_CODE_UNSENT_COLUMN,
                        "the change lacks column \"%s\", and Avro cannot tell that from null",
                        place->name);
      return weir_hint (error, "Have the source send whole rows (REPLICA IDENTITY FULL, "
                               "binlog_row_image=FULL), or write the format changes.");
    }
  /* A default is filled in once. Within it, others could lead back to it for ever. */
  inner.in_default = TRUE;
  if (fallback != NULL && !(fit->in_default && fallback->type >= WEIR_TYPE_LIST))
    return fit_value (&inner, field->type, *fallback, place, datum, error);
  if (weir_avro_type_takes_null (field->type))
    return fit_value (fit, field->type, weir_value_null (), place, datum, error);
  weir_fail_record (error, "missing_field", "the record lacks %s, which the Avro schema requires",
                    weir_avro_place_spell (place, fit->arena));
  return weir_hint (error, "Set the field in a processor, or give it a default in the schema.");
}

static gboolean
fit_record (const WeirAvroFit *fit, const WeirAvroType *type, const WeirMap *map,
            const WeirAvroPlace *place, avro_value_t *datum, GError **error)
{
  const WeirSpan *names = weir_shape_get_names (type->shape);

  map = map->shape == type->shape ? map : arrange (fit, type, map, place, error);
  for (guint i = 0; map != NULL && i < type->count; i++)
    {
      const WeirAvroPlace inner = { place, names[i].data };
      avro_value_t field;

      if (!weir_avro_check (avro_value_get_by_index (datum, i, &field, NULL), error)
          || !(map->values[i].type == WEIR_TYPE_ABSENT
                   ? fit_absent (fit, &type->fields[i], &inner, &field, error)
                   : fit_value (fit, type->fields[i].type, map->values[i], &inner, &field, error)))
        return FALSE;
    }
  return map != NULL;
}

static gboolean
fit_value (const WeirAvroFit *fit, const WeirAvroType *type, WeirValue value,
           const WeirAvroPlace *place, avro_value_t *datum, GError **error)
{
  WeirValue parsed;

  if (type->kind == WEIR_AVRO_UNION)
    return fit_union (fit, type, value, place, datum, error);
  if (value.type == WEIR_TYPE_JSON && type->kind != WEIR_AVRO_STRING
      && weir_json_parse ((WeirSpan){ value.as.text, value.length }, fit->arena, &parsed, NULL))
    value = parsed;
  if (type->value_type != WEIR_TYPE_LIST && type->value_type != WEIR_TYPE_MAP)
    return weir_avro_fit_scalar (fit, type, value, place, datum, error);
  if (value.type != type->value_type)
    return weir_avro_fail_misfit (fit, type, &value, place, "is of another type", error);
  if (type->kind == WEIR_AVRO_RECORD)
    return fit_record (fit, type, value.as.map, place, datum, error);
  return (type->kind == WEIR_AVRO_MAP ? fit_map : fit_array) (fit, type, &value, place, datum,
                                                              error);
}

static gboolean
holds_rows (const WeirAvroType *type)
{
  for (guint i = 0; type->kind == WEIR_AVRO_UNION && i < type->count; i++)
    if (type->branches[i]->value_type == WEIR_TYPE_MAP)
      return TRUE;
  return type->value_type == WEIR_TYPE_MAP;
}

gboolean
weir_avro_fit_row (const WeirAvroType *type, gboolean is_chosen, const WeirRecord *record,
                   const WeirMap *row, WeirArena *arena, avro_value_t *datum, GError **error)
{
  const WeirAvroFit fit = { record, arena, is_chosen };
  const WeirSpan *names = weir_shape_get_names (row->shape);
  guint count = 0, last = 0;

  if (holds_rows (type))
    return fit_value (&fit, type, weir_value_map (row), NULL, datum, error);
  for (guint i = 0; i < row->count; i++)
    if (row->values[i].type != WEIR_TYPE_ABSENT)
      {
        count++;
        last = i;
      }
  if (count != 1)
    return weir_avro_fail_misfit (&fit, type, (const WeirValue[]){ weir_value_map (row) }, NULL,
                                  "does not have just one field", error);
  return fit_value (&fit, type, row->values[last], &(WeirAvroPlace){ NULL, names[last].data },
                    datum, error);
}
