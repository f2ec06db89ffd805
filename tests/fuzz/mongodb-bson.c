#include "bson-values.h"
#include "formats.h"
#include "fuzz.h"

/* Whether each array names its items 0, 1, 2 and so on, as they are written again. */
static gboolean
has_usual_arrays (const bson_t *document, gboolean is_array)
{
  bson_iter_t iter;
  bson_t child;

  if (!bson_iter_init (&iter, document))
    return FALSE;
  for (guint i = 0; bson_iter_next (&iter); i++)
    {
      g_autofree char *usual = g_strdup_printf ("%u", i);

      if ((is_array && strcmp (usual, bson_iter_key (&iter)) != 0)
          || (weir_bson_iter_get_document (&iter, &child)
              && !has_usual_arrays (&child, BSON_ITER_HOLDS_ARRAY (&iter))))
        return FALSE;
    }
  return TRUE;
}

static void
assert_written_as (const WeirMap *row, const bson_t *document, WeirArena *arena)
{
  g_auto (bson_t) written = BSON_INITIALIZER;
  g_autoptr (GError) error = NULL;

  if (!weir_bson_append_fields (&written, row, arena, &error))
    {
      g_assert_true (weir_error_has_code (error, "too_deep"));
      return;
    }
  g_assert_cmpmem (bson_get_data (&written), written.len, bson_get_data (document), document->len);
}

/* The input is a document's elements, without its length and its last byte. */
int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autoptr (WeirJsonReader) json = weir_json_reader_new ();
  g_autoptr (GString) line = g_string_new (NULL);
  g_autoptr (GError) error = NULL;
  g_autofree guint8 *bytes = g_malloc0 (size + 5);
  const WeirRecord *record;
  const WeirMap *row;
  bson_t document;

  memcpy (bytes, &(guint32){ GUINT32_TO_LE (size + 5) }, 4);
  if (size > 0)
    memcpy (bytes + 4, data, size);
  g_assert_true (bson_init_static (&document, bytes, size + 5));
  row = weir_bson_to_map (&document, arena, &error);
  g_assert_true ((row == NULL) == g_error_matches (error, WEIR_ERROR, WEIR_ERROR_RECORD));
  if (row == NULL || !has_usual_arrays (&document, FALSE))
    return 0;
  assert_written_as (row, &document, arena);

  weir_changes_append (line, weir_record_new (arena, NULL, WEIR_OPERATION_INSERT, row), arena);
  record = weir_changes_parse (json, (WeirSpan){ line->str, line->len }, NULL, arena, &error);
  g_assert_no_error (error);
  assert_written_as (weir_record_get_row (record), &document, arena);
  return 0;
}
