#include "page.h"

void
weir_page_append (GString *out)
{
  g_autofree char *style = g_strconcat ("<style>", weir_page_style, "</style>", NULL);
  g_autofree char *script = g_strconcat ("<script>", weir_page_script, "</script>", NULL);

  g_string_append (out, (const char *) weir_page_markup);
  g_string_replace (out, "<style></style>", style, 1);
  g_string_replace (out, "<script></script>", script, 1);
}

static char *
digest (const unsigned char *text)
{
  g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_SHA256);
  guint8 bytes[32];
  gsize size = sizeof bytes;

  g_checksum_update (checksum, text, -1);
  g_checksum_get_digest (checksum, bytes, &size);
  return g_base64_encode (bytes, size);
}

char *
weir_page_make_policy (void)
{
  g_autofree char *style = digest (weir_page_style), *script = digest (weir_page_script);

  return g_strdup_printf ("default-src 'none'; style-src 'sha256-%s'; script-src 'sha256-%s'; "
                          "img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
                          "frame-ancestors 'none'; require-trusted-types-for 'script'",
                          style, script);
}
