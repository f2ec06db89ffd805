#include "saved.h"

/* A GVariant as text: the version, then the members in their order. */
#define SAVED_TYPE "(ussttbms)"
#define SAVED_VERSION 1

void
weir_file_saved_clear (WeirFileSaved *saved)
{
  g_free (saved->name);
  g_free (saved->format);
  g_free (saved->encoder);
}

gboolean
weir_file_saved_load (const WeirContext *context, WeirFileSaved *saved, GError **error)
{
  const char *text = weir_context_get_saved_state (context);
  g_autoptr (GVariant) state = NULL;
  guint32 version = 0;

  if (text == NULL)
    return TRUE;
  state = g_variant_parse (G_VARIANT_TYPE (SAVED_TYPE), text, NULL, NULL, NULL);
  if (state != NULL)
    g_variant_get (state, SAVED_TYPE, &version, &saved->name, &saved->format, &saved->length,
                   &saved->fingerprint, &saved->was_reset, &saved->encoder);
  if (version == SAVED_VERSION)
    return TRUE;
  weir_fail (error, WEIR_ERROR_FATAL, "cannot read the stage's stored state");
  return weir_hint (error, "Use the weir that stored it, or start over with `weir reset`.");
}

void
weir_file_saved_store (WeirContext *context, const WeirFileSaved *saved)
{
  g_autoptr (GVariant) state = g_variant_ref_sink (
      g_variant_new (SAVED_TYPE, SAVED_VERSION, saved->name, saved->format, saved->length,
                     saved->fingerprint, saved->was_reset, saved->encoder));
  g_autofree char *text = g_variant_print (state, FALSE);

  weir_context_set_saved_state (context, text);
}
