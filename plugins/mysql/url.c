#include "url.h"

#define URL_HINT                                                                                   \
  "Write mysql://USER:PASSWORD@HOST:PORT/DATABASE, with special characters percent-encoded."

static const struct
{
  const char *name;
  gsize offset;
} parameters[] = {
  { "socket", G_STRUCT_OFFSET (WeirMysqlUrl, socket) },
  { "ssl-mode", G_STRUCT_OFFSET (WeirMysqlUrl, ssl_mode) },
  { "ssl-ca", G_STRUCT_OFFSET (WeirMysqlUrl, ssl_ca) },
  { "ssl-cert", G_STRUCT_OFFSET (WeirMysqlUrl, ssl_cert) },
  { "ssl-key", G_STRUCT_OFFSET (WeirMysqlUrl, ssl_key) },
};

/* The client library cannot check a certificate without its name, so VERIFY_CA does both. */
static const struct
{
  const char *name;
  WeirMysqlTls tls;
} modes[] = {
  { "DISABLED", WEIR_MYSQL_TLS_DISABLED },        { "PREFERRED", WEIR_MYSQL_TLS_PREFERRED },
  { "REQUIRED", WEIR_MYSQL_TLS_REQUIRED },        { "VERIFY_CA", WEIR_MYSQL_TLS_VERIFIED },
  { "VERIFY_IDENTITY", WEIR_MYSQL_TLS_VERIFIED },
};

/* A parameter that is not understood might have asked for TLS, so none is ignored. */
static gboolean
set_parameter (WeirMysqlUrl *url, const char *name, const char *value, GError **error)
{
  for (gsize i = 0; i < G_N_ELEMENTS (parameters); i++)
    if (strcmp (name, parameters[i].name) == 0)
      {
        char **place = G_STRUCT_MEMBER_P (url, parameters[i].offset);

        if (*place != NULL)
          return weir_fail (error, WEIR_ERROR_INVALID, "the URL has parameter \"%s\" twice", name);
        *place = g_strdup (value);
        return TRUE;
      }
  weir_fail (error, WEIR_ERROR_INVALID, "a MySQL URL has no parameter \"%s\"", name);
  return weir_hint (error, "The parameters are ssl-mode, ssl-ca, ssl-cert, ssl-key and socket.");
}

static gboolean
parse_query (WeirMysqlUrl *url, const char *query, GError **error)
{
  g_autoptr (GError) cause = NULL;
  GUriParamsIter iter;
  char *name, *value;
  gboolean ok = TRUE;

  g_uri_params_iter_init (&iter, query != NULL ? query : "", -1, "&", G_URI_PARAMS_NONE);
  while (ok && g_uri_params_iter_next (&iter, &name, &value, &cause))
    {
      ok = set_parameter (url, name, value, error);
      g_free (name);
      g_free (value);
    }
  if (cause == NULL)
    return ok;
  weir_fail (error, WEIR_ERROR_INVALID, "the URL's parameters are not NAME=VALUE pairs");
  return weir_hint (error, URL_HINT);
}

static gboolean
choose_tls (WeirMysqlUrl *url, GError **error)
{
  gboolean has_files = url->ssl_ca != NULL || url->ssl_cert != NULL || url->ssl_key != NULL;
  gsize i = 0;

  if (url->ssl_mode == NULL)
    {
      url->tls = url->ssl_ca != NULL ? WEIR_MYSQL_TLS_VERIFIED
                 : has_files         ? WEIR_MYSQL_TLS_REQUIRED
                                     : WEIR_MYSQL_TLS_PREFERRED;
      return TRUE;
    }
  while (i < G_N_ELEMENTS (modes) && g_ascii_strcasecmp (url->ssl_mode, modes[i].name) != 0)
    i++;
  if (i == G_N_ELEMENTS (modes))
    {
      weir_fail (error, WEIR_ERROR_INVALID, "there is no ssl-mode \"%s\"", url->ssl_mode);
      return weir_hint (error,
                        "Write DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY.");
    }
  url->tls = modes[i].tls;
  if (url->tls == WEIR_MYSQL_TLS_VERIFIED
      || (url->ssl_ca == NULL && (!has_files || url->tls == WEIR_MYSQL_TLS_REQUIRED)))
    return TRUE;
  weir_fail (error, WEIR_ERROR_INVALID, "ssl-mode %s might leave the URL's certificates unused",
             url->ssl_mode);
  return weir_hint (error, "Leave ssl-mode out, or set it to VERIFY_IDENTITY.");
}

static char *
decode (const char *text, gboolean *ok)
{
  char *decoded = text != NULL && *text != '\0' ? g_uri_unescape_string (text, NULL) : NULL;

  *ok &= decoded != NULL || text == NULL || *text == '\0';
  return decoded;
}

/* After a password with a raw "@", "/" or "?", its rest would be taken for the host, the database
 * or a parameter, and errors name those. */
static gboolean
has_stray_at (const char *text, GUri *uri)
{
  if (g_uri_get_userinfo (uri) == NULL && g_uri_get_port (uri) >= 0)
    return strchr (text, '@') != NULL;
  return strchr (g_uri_get_host (uri), '@') != NULL || strchr (g_uri_get_path (uri), '@') != NULL;
}

gboolean
weir_mysql_url_parse (const char *text, WeirMysqlUrl *url, GError **error)
{
  g_autoptr (GUri) uri = g_uri_parse (text, G_URI_FLAGS_HAS_PASSWORD | G_URI_FLAGS_ENCODED, NULL);
  gboolean ok = uri != NULL && g_uri_get_host (uri) != NULL && g_uri_get_fragment (uri) == NULL
                && !has_stray_at (text, uri);

  if (ok)
    {
      const char *path = g_uri_get_path (uri);

      url->user = decode (g_uri_get_user (uri), &ok);
      url->password = decode (g_uri_get_password (uri), &ok);
      url->host = decode (g_uri_get_host (uri), &ok);
      url->database = decode (path + (*path == '/'), &ok);
      url->port = (guint) MAX (g_uri_get_port (uri), 0);
    }
  if (ok)
    return parse_query (url, g_uri_get_query (uri), error) && choose_tls (url, error);
  weir_fail (error, WEIR_ERROR_INVALID, "this is not a MySQL URL");
  return weir_hint (error, URL_HINT);
}

void
weir_mysql_url_clear (WeirMysqlUrl *url)
{
  g_free (url->user);
  g_free (url->password);
  g_free (url->host);
  g_free (url->database);
  for (gsize i = 0; i < G_N_ELEMENTS (parameters); i++)
    g_free (G_STRUCT_MEMBER (char *, url, parameters[i].offset));
}
