/* Writes what Debezium's PostgreSQL and MySQL connectors send through Connect's JsonConverter. */
#include "debezium-layout.h"
#include "encoder.h"
#include "envelopes.h"
#include "marker.h"
#include "portable.h"

typedef struct
{
  const WeirFormatConfig *config;
  WeirMarker marker;
  WeirEnvelopeCache cache;
} Encoder;

/* One message. */
typedef struct
{
  const Encoder *encoder;
  const WeirRecord *record;
  const WeirDebeziumLayout *layout;
  WeirOperation operation;
  WeirArena *arena;
  GString *out;
} Job;

gpointer
weir_debezium_encoder_new (const WeirFormatConfig *config, const char *state, GError **error)
{
  g_autofree Encoder *encoder = g_new0 (Encoder, 1);

  if (!weir_marker_init (&encoder->marker, config, error))
    return NULL;
  encoder->config = config;
  weir_envelope_cache_init (&encoder->cache);
  return g_steal_pointer (&encoder);
}

void
weir_debezium_encoder_free (gpointer data)
{
  Encoder *encoder = data;

  weir_marker_clear (&encoder->marker);
  weir_envelope_cache_clear (&encoder->cache);
  g_free (encoder);
}

static gboolean
write_value (const Job *job, guint index, WeirValue value, GError **error)
{
  const WeirColumn *column = &job->layout->columns[index];
  const WeirConnectField *field = &job->layout->fields[index];

  if (field->type->form == WEIR_FORM_ARRAY)
    value = weir_portable_read_array (column, value, TRUE, job->arena);
  if (weir_connect_write (field, value, job->arena, job->out, error))
    return TRUE;
  g_prefix_error (error, "field \"%s\": ", column->name);
  return FALSE;
}

static const WeirValue *
find_value (const Job *job, const WeirMap *row, guint index)
{
  if (row == NULL || row->shape != weir_record_get_table (job->record)->shape
      || index >= row->count)
    return weir_member (row, job->layout->columns[index].name);
  return row->values[index].type != WEIR_TYPE_ABSENT ? &row->values[index] : NULL;
}

static gboolean
write_before (const Job *job, const WeirMap *old, GError **error)
{
  g_string_append_c (job->out, '{');
  for (guint i = 0; i < job->layout->count; i++)
    {
      const WeirValue *value = find_value (job, old, i);
      const WeirConnectField *field = &job->layout->fields[i];

      weir_put_name (job->out, weir_span_of (job->layout->columns[i].name));
      if (value == NULL || value->type == WEIR_TYPE_NULL)
        weir_connect_write_nothing (field, job->out);
      else if (!write_value (job, i, *value, error))
        return FALSE;
    }
  g_string_append_c (job->out, '}');
  return TRUE;
}

/* A null in place of a value that was not sent would erase it downstream. */
static gboolean
write_unsent (const Job *job, guint index, GError **error)
{
  const WeirConnectField *field = &job->layout->fields[index];

  if (weir_marker_write (&job->encoder->marker, field, job->out))
    return TRUE;
  weir_fail_record (error, WEIR_CODE_UNSENT_COLUMN,
                    "the source did not send column \"%s\", and Debezium cannot mark that in one "
                    "of its type",
                    job->layout->columns[index].name);
  return weir_hint (error, "Have the source log whole rows, with REPLICA IDENTITY FULL or "
                           "binlog_row_image = FULL, or remove the column.");
}

static gboolean
write_after (const Job *job, GError **error)
{
  g_string_append_c (job->out, '{');
  for (guint i = 0; i < job->layout->count; i++)
    {
      const WeirValue *value = find_value (job, weir_record_get_row (job->record), i);

      if (value == NULL)
        value = find_value (job, weir_record_get_old (job->record), i);
      weir_put_name (job->out, weir_span_of (job->layout->columns[i].name));
      if (value != NULL ? !write_value (job, i, *value, error) : !write_unsent (job, i, error))
        return FALSE;
    }
  g_string_append_c (job->out, '}');
  return TRUE;
}

/* As Debezium does, an update whose old row is no more than its key gets none. */
static const WeirMap *
find_before (const Job *job)
{
  const WeirTable *table = weir_record_get_table (job->record);
  const WeirMap *old = weir_record_get_old (job->record);
  gsize count = 0;

  if (job->operation == WEIR_OPERATION_DELETE)
    return weir_record_get_row (job->record);
  if (job->operation != WEIR_OPERATION_UPDATE || old == NULL)
    return NULL;
  for (gsize i = 0; i < old->count; i++)
    count += old->values[i].type != WEIR_TYPE_ABSENT;
  return count > table->n_key || count >= job->layout->count ? old : NULL;
}

static const char *
get_attribute (const Job *job, const char *name, const char *or_else)
{
  const char *value = weir_record_get_attribute (job->record, name, job->arena);

  return value != NULL || or_else == NULL
             ? value
             : weir_record_get_attribute (job->record, or_else, job->arena);
}

static gint64
to_number (const char *text)
{
  return text != NULL ? g_ascii_strtoll (text, NULL, 10) : 0;
}

static WeirValue
unless_zero (gint64 integer)
{
  return integer != 0 ? weir_value_integer (integer) : weir_value_null ();
}

static void
write_wal_position (const Job *job, const WeirTable *table)
{
  const char *lsn = get_attribute (job, "postgres.cdc.lsn", "debezium.lsn");
  const char *slash = lsn != NULL ? strchr (lsn, '/') : NULL;

  weir_put_text (job->out, "schema", table->schema != NULL ? table->schema : "public");
  weir_put_text (job->out, "table", table->name != NULL ? table->name : "");
  weir_put_member (job->out, "txId",
                   unless_zero ((gint64) weir_record_get_first_transaction (job->record)->id));
  weir_put_member (job->out, "lsn",
                   unless_zero (slash == NULL
                                    ? to_number (lsn)
                                    : (gint64) (g_ascii_strtoull (lsn, NULL, 16) << 32
                                                | g_ascii_strtoull (slash + 1, NULL, 16))));
  g_string_append (job->out, ",\"xmin\":null}");
}

static void
write_binlog_position (const Job *job, const WeirTable *table)
{
  const char *place = get_attribute (job, "mysql.cdc.position", "debezium.file");
  const char *colon = place != NULL ? strrchr (place, ':') : NULL;
  WeirValue file = weir_value_string (place != NULL ? place : "");

  if (colon != NULL)
    file.length = (guint32) (colon - place);
  weir_put_text (job->out, "table", table->name);
  weir_put_integer (job->out, "server_id",
                    to_number (get_attribute (job, "mysql.cdc.server_id", "debezium.server_id")));
  weir_put_text (job->out, "gtid", get_attribute (job, "mysql.cdc.gtid", "debezium.gtid"));
  weir_put_member (job->out, "file", file);
  weir_put_integer (
      job->out, "pos",
      to_number (colon != NULL ? colon + 1 : get_attribute (job, "debezium.pos", NULL)));
  g_string_append (job->out, ",\"row\":0,\"thread\":null,\"query\":null}");
}

/* Nanoseconds run out in the year 2262. */
static void
write_fine_times (GString *out, gint64 time)
{
  weir_put_integer (out, "ts_us", time);
  weir_put_member (out, "ts_ns", unless_zero (ABS (time) <= G_MAXINT64 / 1000 ? time * 1000 : 0));
}

static void
write_source (const Job *job)
{
  const WeirTable *table = weir_record_get_table (job->record);
  const char *database = job->encoder->config->database;
  gint64 time = weir_envelope_get_time (job->record);

  if (database == NULL)
    database = job->layout->has_binlog ? table->schema : get_attribute (job, "debezium.db", NULL);
  g_string_append (job->out, ",\"source\":{\"version\":\"weir\"");
  weir_put_text (job->out, "connector", job->layout->connector);
  weir_put_text (job->out, "name", job->layout->server);
  weir_put_integer (job->out, "ts_ms", time / 1000);
  weir_put_text (job->out, "snapshot", job->operation == WEIR_OPERATION_UPSERT ? "true" : "false");
  weir_put_text (job->out, "db", database != NULL ? database : job->layout->server);
  g_string_append (job->out, ",\"sequence\":null");
  write_fine_times (job->out, time);
  (job->layout->has_binlog ? write_binlog_position : write_wal_position) (job, table);
}

static gboolean
write_envelope (const Job *job, GError **error)
{
  const char *letter = &WEIR_DEBEZIUM_OPERATIONS[job->operation - WEIR_OPERATION_INSERT];
  const WeirMap *before = find_before (job);
  gboolean has_after =
      job->operation != WEIR_OPERATION_DELETE && job->operation != WEIR_OPERATION_UNSUPPORTED;
  gint64 now = g_get_real_time ();

  g_string_append (job->out, job->layout->value_start);
  g_string_append (job->out, before != NULL ? "{\"before\":" : "{\"before\":null");
  if (before != NULL && !write_before (job, before, error))
    return FALSE;
  g_string_append (job->out, has_after ? ",\"after\":" : ",\"after\":null");
  if (has_after && !write_after (job, error))
    return FALSE;
  write_source (job);
  g_string_append (job->out, ",\"transaction\":null");
  weir_put_member (job->out, "op", weir_value_text (WEIR_TYPE_STRING, letter, 1));
  weir_put_integer (job->out, "ts_ms", now / 1000);
  write_fine_times (job->out, now);
  return TRUE;
}

static gboolean
write_key (const Job *job, GError **error)
{
  const WeirTable *table = weir_record_get_table (job->record);

  g_string_append_c (g_string_append (job->out, job->layout->key_start), '{');
  for (guint i = 0; i < table->n_key; i++)
    {
      const WeirValue *value = weir_envelope_get_key_value (job->record, table->key[i], error);

      if (value == NULL)
        return FALSE;
      weir_put_name (job->out, weir_span_of (table->key[i]));

      /* A field that only the old row has is not in the layout. */
      if (job->layout->key[i] == job->layout->count)
        weir_json_append (job->out, value);
      else if (!write_value (job, job->layout->key[i], *value, error))
        return FALSE;
    }
  return TRUE;
}

/* @write leaves its payload open. */
static gboolean
encode_part (Encoder *encoder, gboolean (*write) (const Job *job, GError **error),
             const WeirRecord *record, const char *topic, WeirArena *arena, GString *out,
             GError **error)
{
  Job job = { encoder, record, .arena = arena, .out = out };
  gsize start = out->len;

  if (!weir_envelope_get_operation (record, arena, &job.operation, error))
    return FALSE;
  job.layout = weir_debezium_find_layout (&encoder->cache, encoder->config, record, topic, arena);
  if (!write (&job, error))
    {
      g_string_truncate (out, start);
      return FALSE;
    }
  g_string_append (out, encoder->config->with_schemas ? "}}" : "}");
  return TRUE;
}

gboolean
weir_debezium_encode_key (gpointer encoder, const WeirRecord *record, const char *topic,
                          WeirArena *arena, GString *out, GError **error)
{
  return weir_record_get_table (record)->n_key == 0
         || weir_record_get_event (record) != WEIR_EVENT_NONE
         || encode_part (encoder, write_key, record, topic, arena, out, error);
}

gboolean
weir_debezium_encode_value (gpointer encoder, const WeirRecord *record, const char *topic,
                            WeirArena *arena, GString *out, GError **error)
{
  return encode_part (encoder, write_envelope, record, topic, arena, out, error);
}

static gboolean
encode_line (gpointer encoder, const WeirRecord *record, WeirArena *arena, GString *out,
             GError **error)
{
  if (!weir_debezium_encode_value (encoder, record, NULL, arena, out, error))
    return FALSE;
  g_string_append_c (out, '\n');
  return TRUE;
}

gboolean
weir_debezium_encode (gpointer encoder, const WeirRecord *record, WeirArena *arena, GString *out,
                      GError **error)
{
  const WeirMap *old = weir_record_get_old (record);
  WeirRecord *removal, *addition;
  gsize start = out->len;

  if (weir_record_get_operation (record) == WEIR_OPERATION_DELETE
      || !weir_row_changes_key (weir_record_get_row (record), old, weir_record_get_table (record)))
    return encode_line (encoder, record, arena, out, error);

  removal = weir_record_copy (arena, record);
  weir_record_set_operation (removal, WEIR_OPERATION_DELETE);
  weir_record_set_row (removal, old);
  weir_record_set_old (removal, NULL);

  /* It keeps the old row, which may have values that the new one lacks. */
  addition = weir_record_copy (arena, record);
  weir_record_set_operation (addition, WEIR_OPERATION_INSERT);
  if (encode_line (encoder, removal, arena, out, error)
      && encode_line (encoder, addition, arena, out, error))
    return TRUE;
  g_string_truncate (out, start);
  return FALSE;
}
