/* Reads Canal's flat messages, whose values are all strings, by the MySQL types that they name. */
#include "decoder.h"
#include "envelopes.h"
#include "native.h"

/* The columns, in the cache under their names and types. */
typedef struct
{
  WeirTable table;
  WeirNativeType *types;
} Layout;

static const struct
{
  const char *word;
  WeirType type;
  gboolean has_size; /* Its numbers are more than a width for display. */
} known_types[] = {
  { "tinyint", WEIR_TYPE_INTEGER },
  { "smallint", WEIR_TYPE_INTEGER },
  { "mediumint", WEIR_TYPE_INTEGER },
  { "int", WEIR_TYPE_INTEGER },
  { "integer", WEIR_TYPE_INTEGER },
  { "bigint", WEIR_TYPE_INTEGER },
  { "year", WEIR_TYPE_INTEGER },
  { "bit", WEIR_TYPE_INTEGER, TRUE },
  { "float", WEIR_TYPE_DOUBLE },
  { "double", WEIR_TYPE_DOUBLE },
  { "decimal", WEIR_TYPE_DECIMAL, TRUE },
  { "date", WEIR_TYPE_DATE },
  { "time", WEIR_TYPE_TIME, TRUE },
  { "datetime", WEIR_TYPE_TIMESTAMP, TRUE },
  { "timestamp", WEIR_TYPE_TIMESTAMP, TRUE },
  { "json", WEIR_TYPE_JSON },
  { "binary", WEIR_TYPE_BYTES },
  { "varbinary", WEIR_TYPE_BYTES },
  { "tinyblob", WEIR_TYPE_BYTES },
  { "blob", WEIR_TYPE_BYTES },
  { "mediumblob", WEIR_TYPE_BYTES },
  { "longblob", WEIR_TYPE_BYTES },
  { "geometry", WEIR_TYPE_BYTES },
  { "point", WEIR_TYPE_BYTES },
  { "linestring", WEIR_TYPE_BYTES },
  { "polygon", WEIR_TYPE_BYTES },
};

/* A native type may end up in SQL, so it is made of constants and numbers alone. Canal prints a
 * TIMESTAMP in its own time zone, and does not say which. */
static const char *
spell_type (const char *word, gboolean has_size, const WeirNativeType *native, WeirArena *arena)
{
  const char *size = "";

  if (has_size && native->size < 0)
    return NULL;
  if (has_size)
    size = strcmp (word, "decimal") == 0
               ? weir_arena_printf (arena, "(%d,%d)", native->size, native->scale)
               : weir_arena_printf (arena, "(%d)", native->size);
  return weir_arena_printf (arena, "%s%s%s",
                            strcmp (word, "timestamp") == 0 ? "datetime"
                            : strcmp (word, "integer") == 0 ? "int"
                                                            : word,
                            size, native->is_unsigned ? " unsigned" : "");
}

static WeirColumn
describe_column (const char *name, const WeirNativeType *native, WeirArena *arena)
{
  WeirColumn column = { name, WEIR_TYPE_STRING };

  for (gsize i = 0; i < G_N_ELEMENTS (known_types); i++)
    {
      const char *word = known_types[i].word;

      if (native->word.length != strlen (word)
          || g_ascii_strncasecmp (native->word.data, word, native->word.length) != 0)
        continue;
      column.type = known_types[i].type;
      if (strcmp (word, "bigint") == 0 ? native->is_unsigned
                                       : strcmp (word, "bit") == 0 && (guint) native->size >= 64)
        column.type = WEIR_TYPE_DECIMAL;
      if (column.type != WEIR_TYPE_BYTES)
        column.native_type = spell_type (word, known_types[i].has_size, native, arena);
    }
  return column;
}

static const Layout *
make_layout (const WeirMap *types, WeirArena *arena)
{
  const WeirSpan *names = weir_shape_get_names (types->shape);
  Layout *layout = weir_arena_alloc (arena, sizeof *layout);
  WeirColumn *columns = weir_arena_alloc (arena, types->count * sizeof *columns);

  /* Records share the shape, so it must outlive the cache. */
  *layout = (Layout){ .table = { .system = "mysql",
                                 .n_columns = (guint) types->count,
                                 .columns = columns,
                                 .shape = weir_shape_get (NULL, names, (guint) types->count) },
                      .types = weir_arena_alloc (arena, types->count * sizeof *layout->types) };
  for (gsize i = 0; i < types->count; i++)
    {
      if (strlen (names[i].data) != names[i].length)
        return NULL;
      layout->types[i] = weir_native_type_parse (
          weir_span_dup (weir_span_of_string (&types->values[i]), arena), arena);
      columns[i] = describe_column (weir_span_dup (names[i], arena), &layout->types[i], arena);
    }
  return layout;
}

/* NULL if the message has no types that can be used. */
static const Layout *
find_layout (WeirEnvelopeCache *cache, const WeirMap *types)
{
  guint64 shape;
  gconstpointer *found;

  if (types == NULL || types->count == 0)
    return NULL;
  shape = weir_shape_get_id (types->shape);
  weir_envelope_cache_begin (cache, 'c');
  weir_envelope_cache_add_variable (cache, shape);
  for (gsize i = 0; i < types->count; i++)
    weir_envelope_cache_add (cache, weir_span_of_string (&types->values[i]));
  found = weir_envelope_cache_find (cache);
  if (*found == NULL)
    *found = make_layout (types, cache->arena);
  return *found;
}

/* Each byte is sent as the character of its number. */
static gboolean
read_bytes (WeirValue *value, WeirArena *arena)
{
  const char *end = value->as.text + value->length;
  char *bytes = weir_arena_alloc (arena, value->length + 1);
  gsize length = 0;

  for (const char *p = value->as.text; p < end; p = g_utf8_next_char (p))
    {
      gunichar character = g_utf8_get_char (p);

      if (character > G_MAXUINT8)
        return FALSE;
      bytes[length++] = (char) character;
    }
  *value = weir_value_bytes (bytes, length);
  return TRUE;
}

/* An ENUM is sent as its label's place, and a SET as a bit for each label. */
static gboolean
read_labels (const WeirNativeType *native, WeirValue *value, WeirArena *arena)
{
  gboolean is_set = g_ascii_tolower (*native->word.data) == 's';
  g_autoptr (GString) text = NULL;
  gint64 number;

  if (!weir_value_get_integer (value, &number))
    return TRUE;
  if (is_set ? native->n_labels < 64 && (guint64) number >> native->n_labels != 0
             : (guint64) number > native->n_labels)
    return FALSE;
  text = g_string_new (!is_set && number > 0 ? native->labels[number - 1] : NULL);
  for (guint i = 0, taken = 0; is_set && i < MIN (native->n_labels, 64); i++)
    if (((guint64) number >> i & 1) != 0)
      g_string_append (g_string_append (text, taken++ > 0 ? "," : ""), native->labels[i]);
  *value = weir_value_string (weir_arena_strdup (arena, text->str));
  return TRUE;
}

static gboolean
read_value (const WeirColumn *column, const WeirNativeType *native, WeirValue *value,
            WeirArena *arena)
{
  if (value->type == WEIR_TYPE_NULL)
    return TRUE;
  if (column->type == WEIR_TYPE_BYTES)
    return value->type == WEIR_TYPE_STRING && read_bytes (value, arena);
  if (column->type == WEIR_TYPE_STRING)
    {
      WeirSpan text = weir_value_get_text (value, arena);

      *value = weir_value_text (WEIR_TYPE_STRING, text.data, text.length);
      return native->n_labels == 0 || read_labels (native, value, arena);
    }
  return weir_json_restore_type (value, column->type, arena);
}

static gboolean
read_row (WeirEnvelopeDecoder *decoder, const Layout *layout, const WeirMap **row, GError **error)
{
  const WeirMap *sent = *row;
  WeirMap *typed;

  if (layout == NULL || sent == NULL)
    return TRUE;
  *row = typed = weir_map_new (decoder->arena, layout->table.shape);
  for (gsize i = 0; i < sent->count; i++)
    {
      WeirSpan name = weir_shape_get_names (sent->shape)[i];
      int index = sent->shape == typed->shape ? (int) i : weir_shape_find (typed->shape, name);
      g_autofree char *shown = NULL;

      if (index < 0)
        return weir_envelope_fail (decoder, error, "field \"%s\" is not in \"mysqlType\"",
                                   name.data);
      typed->values[index] = sent->values[i];
      if (read_value (&layout->table.columns[index], &layout->types[index], &typed->values[index],
                      decoder->arena))
        continue;
      shown = weir_value_describe (&sent->values[i]);
      return weir_fail_record (
          error, "invalid_value", "field \"%s\": %s is not a value of type %.*s", name.data, shown,
          (int) layout->types[index].word.length, layout->types[index].word.data);
    }
  return TRUE;
}

static gboolean
add_change (WeirEnvelopeDecoder *decoder, const WeirMap *message, const Layout *layout,
            WeirEnvelopeChange change, GError **error)
{
  static const char *const attributes[] = { "canal.id", "canal.gtid", NULL };
  WeirEnvelopeTable wanted = { weir_member_text (message, "database"),
                               weir_member_text (message, "table"), TRUE, .row = change.row,
                               .layout = layout != NULL ? &layout->table : NULL };
  const WeirTable *table;

  weir_envelope_list_key (decoder, weir_member_list (message, "pkNames"), &wanted);
  table = weir_envelope_find_table (decoder, &wanted, error);
  if (table == NULL)
    return FALSE;
  change.flags =
      change.operation == WEIR_OPERATION_UPSERT ? WEIR_RECORD_SNAPSHOT : WEIR_RECORD_CASCADES;
  change.time = weir_member_integer (message, "es", 0);
  change.time_unit = 1000;
  weir_envelope_copy_attributes (decoder, weir_envelope_add (decoder, table, &change), message,
                                 attributes);
  return TRUE;
}

static gboolean
read_rows (WeirEnvelopeDecoder *decoder, const WeirMap *message, WeirOperation operation,
           GError **error)
{
  const Layout *layout = find_layout (&decoder->cache, weir_member_map (message, "mysqlType"));
  const WeirValue *rows = weir_member_list (message, "data");
  const WeirValue *olds =
      operation == WEIR_OPERATION_UPDATE ? weir_member_list (message, "old") : NULL;

  if (rows == NULL)
    return weir_envelope_fail (decoder, error, "it has no rows in \"data\"");
  if (olds != NULL && olds->length != rows->length)
    return weir_envelope_fail (decoder, error, "\"old\" and \"data\" differ in length");

  for (guint i = 0; i < rows->length; i++)
    {
      WeirEnvelopeChange change = { operation, .row = weir_map_of (&rows->as.items[i]) };
      const WeirMap *changed = olds != NULL ? weir_map_of (&olds->as.items[i]) : NULL;

      if (change.row == NULL)
        return weir_envelope_fail (decoder, error, "an item of \"data\" is not an object");
      if (!read_row (decoder, layout, &change.row, error)
          || !read_row (decoder, layout, &changed, error))
        return FALSE;
      change.old = weir_envelope_restore_old (decoder, change.row, changed);
      if (!add_change (decoder, message, layout, change, error))
        return FALSE;
    }
  return TRUE;
}

static gboolean
read_message (WeirEnvelopeDecoder *decoder, GError **error)
{
  static const char *const changes[] = { [WEIR_OPERATION_INSERT] = "INSERT",
                                         [WEIR_OPERATION_DELETE] = "DELETE",
                                         [WEIR_OPERATION_UPDATE] = "UPDATE",
                                         [WEIR_OPERATION_UPSERT] = "INIT" };
  const WeirMap *message;
  WeirSpan type;

  if (!weir_envelope_parse_value (decoder, &message, error))
    return FALSE;
  if (message == NULL)
    return TRUE;

  type = weir_member_text (message, "type");
  for (guint i = WEIR_OPERATION_INSERT; i < G_N_ELEMENTS (changes); i++)
    if (weir_span_is (type, changes[i]))
      return read_rows (decoder, message, (WeirOperation) i, error);
  if (weir_span_is (type, "TRUNCATE") && weir_member_text (message, "table").length > 0)
    return add_change (decoder, message, NULL, (WeirEnvelopeChange){ WEIR_OPERATION_UNSUPPORTED },
                       error);

  /* Statements and watermarks have no rows. */
  return (weir_member (message, "isDdl") != NULL && weir_member_list (message, "data") == NULL)
         || weir_envelope_fail (decoder, error, "its \"type\" is not one of Canal's");
}

gpointer
weir_canal_decoder_new (const WeirFormatConfig *config, GError **error)
{
  return weir_envelope_decoder_new (config, "Canal", read_message);
}
