#include "formats.h"
#include "fuzz.h"

/* What a decoder makes of @text when it is given @piece more bytes each time that it asks. */
static char *
transcribe (const WeirFormatDescriptor *format, const WeirFormatConfig *config, WeirSpan text,
            gsize piece, gsize max_record_size)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  GString *transcript = g_string_new (NULL);
  gpointer decoder = format->decoder_new (config, NULL);
  gsize start = 0, end = MIN (piece, text.length);

  for (gboolean is_done = FALSE; !is_done;)
    {
      WeirFormatInput input = { .data = text.data + start,
                                .length = end - start,
                                .at_end = end == text.length,
                                .max_record_size = max_record_size,
                                .arena = arena };
      g_autoptr (GError) error = NULL;
      WeirRecord *record = NULL;
      gsize used = 0;
      WeirDecoded decoded = format->decode (decoder, &input, &used, &record, &error);

      g_assert_true ((error != NULL)
                     == (decoded == WEIR_DECODED_MALFORMED || decoded == WEIR_DECODED_FAILED));
      if (decoded == WEIR_DECODED_NEED_MORE)
        {
          is_done = input.at_end;
          end = MIN (end + piece, text.length);
          continue;
        }
      is_done = decoded == WEIR_DECODED_FAILED;
      g_assert_true (is_done || used <= input.length);
      start += used;
      if (decoded == WEIR_DECODED_RECORD)
        weir_changes_append (transcript, record, arena);
      else if (error != NULL)
        g_string_append (transcript, is_done ? "failed" : "malformed");
    }
  format->decoder_free (decoder);
  g_assert_true (g_utf8_validate (transcript->str, (gssize) transcript->len, NULL));
  return g_string_free (transcript, FALSE);
}

void
fuzz_decoder (const char *name, const WeirFormatConfig *config, WeirSpan text)
{
  static const gsize limits[] = { 1 << 20, 32 };
  const WeirFormatDescriptor *format = weir_format_find (name, NULL, NULL);

  for (guint i = 0; i < G_N_ELEMENTS (limits); i++)
    {
      g_autofree char *whole = transcribe (format, config, text, text.length, limits[i]);
      g_autofree char *pieces = transcribe (format, config, text, 1 + text.length / 128, limits[i]);

      g_assert_cmpstr (pieces, ==, whole);
    }
}
