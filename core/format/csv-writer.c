#include "formats.h"
#include "record-private.h"
#include "shape-private.h"
#include "text.h"

typedef struct
{
  char delimiter;
  WeirSpan null_text;
  const WeirShape *columns;
  gboolean columns_are_chosen; /* By the user, who so said that other fields may be left out. */
  gboolean wants_header;
  gboolean has_written;
} CsvEncoder;

/* The saved state is the columns, as a JSON list. */
static const WeirShape *
restore_columns (const char *state, GError **error)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  WeirValue list = { 0 };
  WeirSpan *names;

  if (!weir_json_parse (weir_span (state), arena, &list, NULL) || list.type != WEIR_TYPE_LIST)
    {
      weir_fail (error, WEIR_ERROR_FATAL, "the output was begun in another format than CSV");
      return NULL;
    }
  names = weir_arena_alloc (arena, list.length * sizeof *names);
  for (guint i = 0; i < list.length; i++)
    names[i] = weir_value_get_text (&list.as.items[i], arena);
  return weir_shape_get (NULL, names, list.length);
}

gpointer
weir_csv_encoder_new (const WeirFormatConfig *config, const char *state, GError **error)
{
  CsvEncoder encoder = {
    .null_text = weir_span (config->null_text != NULL ? config->null_text : ""),
    .wants_header = config->header,
    .has_written = state != NULL,
  };

  if (!weir_csv_get_delimiter (config, &encoder.delimiter, error)
      || !weir_csv_get_columns (config, &encoder.columns, error))
    return NULL;
  if (encoder.delimiter == '\0')
    encoder.delimiter = ',';
  encoder.columns_are_chosen = encoder.columns != NULL;
  if (state != NULL)
    {
      encoder.columns = restore_columns (state, error);
      if (encoder.columns == NULL)
        return NULL;
    }
  return g_memdup2 (&encoder, sizeof encoder);
}

char *
weir_csv_encoder_save (gpointer data)
{
  const CsvEncoder *encoder = data;
  GString *state;

  if (!encoder->has_written)
    return NULL;

  state = g_string_new ("[");
  for (guint i = 0; i < encoder->columns->count; i++)
    {
      g_string_append (state, i > 0 ? "," : "");
      weir_json_append_string (state, encoder->columns->names[i]);
    }
  return g_string_free (g_string_append_c (state, ']'), FALSE);
}

static void
append_cell (const CsvEncoder *encoder, WeirSpan text, GString *out)
{
  gboolean needs_quotes = text.length == 0 || weir_span_equal (text, encoder->null_text);

  for (gsize i = 0; i < text.length && !needs_quotes; i++)
    needs_quotes = text.data[i] == encoder->delimiter || text.data[i] == '"' || text.data[i] == '\n'
                   || text.data[i] == '\r';
  if (!needs_quotes)
    {
      g_string_append_len (out, text.data, (gssize) text.length);
      return;
    }

  g_string_append_c (out, '"');
  for (gsize i = 0; i < text.length; i++)
    {
      if (text.data[i] == '"')
        g_string_append_c (out, '"');
      g_string_append_c (out, text.data[i]);
    }
  g_string_append_c (out, '"');
}

/* A record's table knows the columns that a delete leaves out. */
static const WeirShape *
columns_of (const WeirRecord *record)
{
  const WeirShape *known = record->table->shape;
  g_autofree WeirSpan *names = g_new (WeirSpan, known->count + record->row->count);
  guint count = 0;

  for (guint i = 0; i < record->row->count; i++)
    {
      WeirSpan name = record->row->shape->names[i];

      if (record->row->values[i].type != WEIR_TYPE_ABSENT || weir_shape_find (known, name) >= 0)
        names[count++] = name;
    }
  for (guint i = 0; i < known->count; i++)
    if (weir_shape_find (record->row->shape, known->names[i]) < 0)
      names[count++] = known->names[i];
  return weir_shape_get (NULL, names, count);
}

static gboolean
check_fields (const CsvEncoder *encoder, const WeirMap *row, GError **error)
{
  for (gsize i = 0; i < row->count; i++)
    if (row->values[i].type != WEIR_TYPE_ABSENT
        && weir_shape_find (encoder->columns, row->shape->names[i]) < 0)
      {
        weir_fail_record (error, "extra_field", "field \"%s\" is not among the CSV's columns",
                          row->shape->names[i].data);
        return weir_hint (error, "List the fields to write under \"columns\", or write a format "
                                 "with no fixed columns, such as jsonl.");
      }
  return TRUE;
}

gboolean
weir_csv_encode (gpointer data, const WeirRecord *record, WeirArena *arena, GString *out,
                 GError **error)
{
  CsvEncoder *encoder = data;
  const WeirMap *row = record->row;
  const WeirShape *columns;

  if (record->event != WEIR_EVENT_NONE)
    return TRUE;
  if (encoder->columns == NULL)
    encoder->columns = columns_of (record);
  columns = encoder->columns;
  if (row->shape != columns && !encoder->columns_are_chosen && !check_fields (encoder, row, error))
    return FALSE;

  for (guint i = 0; encoder->wants_header && !encoder->has_written && i < columns->count; i++)
    {
      append_cell (encoder, columns->names[i], out);
      g_string_append_c (out, i + 1 < columns->count ? encoder->delimiter : '\n');
    }
  encoder->has_written = TRUE;

  for (guint i = 0; i < columns->count; i++)
    {
      int index = row->shape == columns ? (int) i : weir_shape_find (row->shape, columns->names[i]);

      if (index >= 0 && row->values[index].type > WEIR_TYPE_NULL)
        append_cell (encoder, weir_value_get_text (&row->values[index], arena), out);
      else
        g_string_append_len (out, encoder->null_text.data, (gssize) encoder->null_text.length);
      g_string_append_c (out, i + 1 < columns->count ? encoder->delimiter : '\n');
    }
  return TRUE;
}
