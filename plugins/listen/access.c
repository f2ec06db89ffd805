/* Who may ask for more than the probes. */
#include "listen.h"

#define BEARER "Bearer "

/* A web page can have a name of its own resolve to this machine, and then read from it as its own
 * origin. It cannot do that with an address. The port may be any, as it is often forwarded. */
gboolean
weir_access_knows_host (const char *host, const char *own_name, const char *const *names)
{
  g_autofree char *name = NULL;

  if (host == NULL)
    return FALSE;
  name = *host == '[' ? g_strndup (host + 1, strcspn (host + 1, "]"))
                      : g_strndup (host, strcspn (host, ":"));
  for (; names != NULL && *names != NULL; names++)
    if (g_ascii_strcasecmp (name, *names) == 0)
      return TRUE;
  return g_hostname_is_ip_address (name) || g_ascii_strcasecmp (name, "localhost") == 0
         || g_ascii_strcasecmp (name, own_name) == 0;
}

/* Only browsers send one. The scheme is https behind a proxy. */
gboolean
weir_access_is_own_origin (const char *origin, const char *host)
{
  if (origin == NULL)
    return TRUE;
  return host != NULL
         && (g_str_has_prefix (origin, "http://") || g_str_has_prefix (origin, "https://"))
         && g_ascii_strcasecmp (strstr (origin, "//") + 2, host) == 0;
}

/* Digests have one length, so the time tells neither the token's nor how much of it was right. */
gboolean
weir_access_has_token (const char *authorization, const char *token)
{
  g_autofree char *given = NULL, *wanted = NULL;
  volatile int difference = 0;

  if (authorization == NULL || g_ascii_strncasecmp (authorization, BEARER, strlen (BEARER)) != 0)
    return FALSE;
  given = g_compute_checksum_for_string (G_CHECKSUM_SHA256, authorization + strlen (BEARER), -1);
  wanted = g_compute_checksum_for_string (G_CHECKSUM_SHA256, token, -1);
  for (gsize i = 0; wanted[i] != '\0'; i++)
    difference |= given[i] ^ wanted[i];
  return difference == 0;
}
