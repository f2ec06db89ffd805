/* mysql://USER:PASSWORD@HOST:PORT/DATABASE?NAME=VALUE */
#pragma once

#include <weir/weir.h>

typedef enum
{
  WEIR_MYSQL_TLS_DISABLED,
  WEIR_MYSQL_TLS_PREFERRED,
  WEIR_MYSQL_TLS_REQUIRED,
  WEIR_MYSQL_TLS_VERIFIED, /* The certificate and the name in it. */
} WeirMysqlTls;

/* Any string may be NULL. */
typedef struct
{
  char *user, *password, *host, *database;
  guint port;
  WeirMysqlTls tls;
  char *socket, *ssl_mode, *ssl_ca, *ssl_cert, *ssl_key;
} WeirMysqlUrl;

gboolean weir_mysql_url_parse (const char *text, WeirMysqlUrl *url, GError **error);
void weir_mysql_url_clear (WeirMysqlUrl *url);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (WeirMysqlUrl, weir_mysql_url_clear)
