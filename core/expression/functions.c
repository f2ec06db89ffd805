/* What an expression can ask of its record: row, old, meta and the record: functions. */
#include "record-private.h"
#include "tree.h"
#include "value-private.h"

#include <weir/checkpoint.h>

static WeirValue
string_or_null (const char *text)
{
  return text != NULL ? weir_value_string (text) : weir_value_null ();
}

static gboolean
give (WeirValue *result, WeirValue value)
{
  *result = value;
  return TRUE;
}

/* Whether @map is a delete's row, or an old row, of which the source sent just the key. */
static gboolean
is_bare_key (const WeirRecord *record, const WeirMap *map)
{
  const WeirRecord *source = record->source;
  const WeirMap *sent = map == record->old                           ? source->old
                        : source->operation == WEIR_OPERATION_DELETE ? source->row
                                                                     : NULL;

  for (gsize i = 0; sent != NULL && i < sent->count; i++)
    if (sent->values[i].type != WEIR_TYPE_ABSENT
        && !weir_table_has_key_column (source->table, weir_shape_get_names (sent->shape)[i].data))
      return FALSE;
  return sent != NULL && source->table->n_key > 0;
}

/* Where a source lists no columns, a bare key may be short of any. So may a filter's idea of an
 * old row. */
static gboolean
may_have_column (const WeirRecord *record, const WeirMap *map, const char *column)
{
  return weir_table_find_column (record->table, column) != NULL
         || ((record->flags & WEIR_RECORD_FILTERED) != 0
             && (record->operation == WEIR_OPERATION_DELETE || record->row == record->old))
         || (record->source->table->n_columns == 0 && is_bare_key (record, map));
}

/* An absent field is null, unless the table has it: then it has a value that we cannot know. */
static gboolean
read_field (const WeirCall *call, const WeirMap *map, WeirValue *result, GError **error)
{
  const WeirRecord *record = call->record;
  const char *column = weir_field_path_get_column (call->path);
  g_autofree char *table = NULL;

  *result = weir_field_path_get (call->path, map);
  if (result->type != WEIR_TYPE_ABSENT)
    return TRUE;
  *result = weir_value_null ();
  if (record->event == WEIR_EVENT_NONE
      && (column == NULL || !may_have_column (record, map, column)
          || weir_map_lookup (map, column) != NULL))
    return TRUE;

  table = weir_table_describe (record->table);
  weir_fail_record (
      error, WEIR_CODE_UNSENT_COLUMN, "the source did not send \"%s\" of table \"%s\" with this %s",
      weir_field_path_get_text (call->path), table,
      record->event != WEIR_EVENT_NONE ? "event" : weir_operation_get_name (record->operation));
  return weir_hint (error, "Have the source send whole rows (in PostgreSQL: ALTER TABLE ... "
                           "REPLICA IDENTITY FULL), or test record:exists() first.");
}

static gboolean
record_value (const WeirCall *call, WeirValue *result, GError **error)
{
  return read_field (call, call->record->row, result, error);
}

static gboolean
old_value (const WeirCall *call, WeirValue *result, GError **error)
{
  const WeirRecord *record = call->record;
  const char *column = weir_field_path_get_column (call->path);

  if (record->old != NULL)
    return read_field (call, record->old, result, error);
  if (record->operation == WEIR_OPERATION_DELETE || record->event != WEIR_EVENT_NONE)
    return record_value (call, result, error);
  if (record->operation != WEIR_OPERATION_UPDATE || column == NULL)
    return give (result, weir_value_null ());

  /* An update that changed its key would have come with the old one. */
  return read_field (
      call, weir_table_has_key_column (record->table, column) ? record->row : weir_map_empty (),
      result, error);
}

static gboolean
record_value_or_default (const WeirCall *call, WeirValue *result, GError **error)
{
  if (!record_value (call, result, error))
    return FALSE;
  return give (result, result->type == WEIR_TYPE_NULL ? call->arguments[1] : *result);
}

static gboolean
record_exists (const WeirCall *call, WeirValue *result, GError **error)
{
  return give (result, weir_value_boolean (weir_field_path_get (call->path, call->record->row).type
                                           != WEIR_TYPE_ABSENT));
}

/* Under StreamSets' names. */
static gboolean
record_type (const WeirCall *call, WeirValue *result, GError **error)
{
  static const char *const names[] = {
    NULL,   "STRING", "BOOLEAN",  "LONG",           "DOUBLE", "DECIMAL", "STRING", "BYTE_ARRAY",
    "DATE", "TIME",   "DATETIME", "ZONED_DATETIME", "STRING", "LIST",    "MAP",
  };
  WeirValue value = weir_field_path_get (call->path, call->record->row);
  gint64 integer;

  if (value.type == WEIR_TYPE_INTEGER && weir_value_get_integer (&value, &integer)
      && integer == (gint32) integer)
    return give (result, weir_value_string ("INTEGER"));
  return give (result, string_or_null (names[value.type]));
}

static gboolean
record_attribute (const WeirCall *call, WeirValue *result, GError **error)
{
  return give (result, string_or_null (weir_record_get_attribute (
                           call->record, weir_coerce_string (call->arguments[0], call->arena),
                           call->arena)));
}

static gboolean
record_attribute_or_default (const WeirCall *call, WeirValue *result, GError **error)
{
  record_attribute (call, result, error);
  return give (result, result->type == WEIR_TYPE_NULL ? weir_value_string (
                           weir_coerce_string (call->arguments[1], call->arena))
                                                      : *result);
}

static gboolean
record_event_type (const WeirCall *call, WeirValue *result, GError **error)
{
  return give (result, string_or_null (weir_record_get_attribute (
                           call->record, WEIR_EVENT_ATTRIBUTE, call->arena)));
}

static const WeirRecordError *
error_of (const WeirCall *call)
{
  static const WeirRecordError none;
  const WeirRecordError *error = weir_record_get_error (call->record);

  return error != NULL ? error : &none;
}

static gboolean
record_error_code (const WeirCall *call, WeirValue *result, GError **error)
{
  return give (result, string_or_null (error_of (call)->code));
}
static gboolean
record_error_message (const WeirCall *call, WeirValue *result, GError **error)
{
  return give (result, string_or_null (error_of (call)->message));
}
static gboolean
record_error_stage (const WeirCall *call, WeirValue *result, GError **error)
{
  return give (result, string_or_null (error_of (call)->stage));
}
static gboolean
meta_table (const WeirCall *call, WeirValue *result, GError **error)
{
  return give (result, string_or_null (call->record->table->name));
}
static gboolean
meta_schema (const WeirCall *call, WeirValue *result, GError **error)
{
  return give (result, string_or_null (call->record->table->schema));
}

static gboolean
meta_source_table (const WeirCall *call, WeirValue *result, GError **error)
{
  return give (result, string_or_null (call->record->source->table->name));
}
static gboolean
meta_source_schema (const WeirCall *call, WeirValue *result, GError **error)
{
  return give (result, string_or_null (call->record->source->table->schema));
}

static gboolean
meta_op (const WeirCall *call, WeirValue *result, GError **error)
{
  return give (result, call->record->operation != WEIR_OPERATION_NONE
                           ? weir_value_integer (call->record->operation)
                           : weir_value_null ());
}

static gboolean
meta_key (const WeirCall *call, WeirValue *result, GError **error)
{
  const WeirTable *table = call->record->table;
  WeirValue *names = weir_arena_alloc (call->arena, table->n_key * sizeof *names);

  for (guint i = 0; i < table->n_key; i++)
    names[i] = weir_value_string (table->key[i]);
  return give (result, weir_value_list (names, table->n_key));
}

static gboolean
meta_attributes (const WeirCall *call, WeirValue *result, GError **error)
{
  return give (result,
               weir_value_map (weir_record_collect_attributes (call->record, TRUE, call->arena)));
}

static gboolean
meta_snapshot (const WeirCall *call, WeirValue *result, GError **error)
{
  return give (result, weir_value_boolean ((call->record->flags & WEIR_RECORD_SNAPSHOT) != 0));
}

static gboolean
meta_time (const WeirCall *call, WeirValue *result, GError **error)
{
  gint64 time = weir_record_get_first_transaction (call->record)->time;
  const char *text = time != 0 ? weir_time_format (time, call->arena) : NULL;

  return give (result, text != NULL
                           ? weir_value_text (WEIR_TYPE_ZONED_TIMESTAMP, text, strlen (text))
                           : weir_value_null ());
}

static gboolean
meta_position (const WeirCall *call, WeirValue *result, GError **error)
{
  const WeirTransaction *transaction = weir_record_get_first_transaction (call->record);

  return give (result, string_or_null (transaction->partition != NULL ? weir_position_format (
                                           transaction->position, call->arena)
                                                                      : NULL));
}

static gboolean
meta_transaction (const WeirCall *call, WeirValue *result, GError **error)
{
  guint64 id = weir_record_get_first_transaction (call->record)->id;

  return give (result, id != 0 ? weir_value_integer ((gint64) id) : weir_value_null ());
}

const WeirFunction weir_row_function = { "row", 0, TRUE, WEIR_READS_FIELDS, record_value };
const WeirFunction weir_old_function = { "old", 0, TRUE, WEIR_READS_FIELDS | WEIR_READS_OLD,
                                         old_value };

const WeirFunction weir_functions[] = {
  { "record:value", 1, TRUE, WEIR_READS_FIELDS, record_value },
  { "record:valueOrDefault", 2, TRUE, WEIR_READS_FIELDS, record_value_or_default },
  { "record:exists", 1, TRUE, WEIR_READS_FIELDS | WEIR_READS_PRESENCE, record_exists },
  { "record:type", 1, TRUE, WEIR_READS_FIELDS | WEIR_READS_PRESENCE, record_type },
  { "record:attribute", 1, FALSE, WEIR_READS_OTHER, record_attribute },
  { "record:attributeOrDefault", 2, FALSE, WEIR_READS_OTHER, record_attribute_or_default },
  { "record:eventType", 0, FALSE, WEIR_READS_OTHER, record_event_type },
  { "record:errorCode", 0, FALSE, WEIR_READS_OTHER, record_error_code },
  { "record:errorMessage", 0, FALSE, WEIR_READS_OTHER, record_error_message },
  { "record:errorStage", 0, FALSE, WEIR_READS_OTHER, record_error_stage },
  { "meta.table", 0, FALSE, WEIR_READS_TABLE, meta_table },
  { "meta.schema", 0, FALSE, WEIR_READS_TABLE, meta_schema },
  { "meta.key", 0, FALSE, WEIR_READS_TABLE, meta_key },
  { "meta.source_table", 0, FALSE, WEIR_READS_OTHER, meta_source_table },
  { "meta.source_schema", 0, FALSE, WEIR_READS_OTHER, meta_source_schema },
  { "meta.op", 0, FALSE, WEIR_READS_OTHER, meta_op },
  { "meta.attributes", 0, FALSE, WEIR_READS_OTHER, meta_attributes },
  { "meta.snapshot", 0, FALSE, WEIR_READS_OTHER, meta_snapshot },
  { "meta.time", 0, FALSE, WEIR_READS_OTHER, meta_time },
  { "meta.position", 0, FALSE, WEIR_READS_OTHER, meta_position },
  { "meta.transaction", 0, FALSE, WEIR_READS_OTHER, meta_transaction },
  { 0 },
};
