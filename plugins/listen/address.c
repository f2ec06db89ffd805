/* From the value of --listen to a listening socket. */
#include "listen.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <unistd.h>

#define DEFAULT_HOST "127.0.0.1"

/* Returns: (transfer full): the host before @colon, or NULL if it is malformed. */
static char *
read_host (const char *text, const char *colon)
{
  gsize length = colon != NULL ? (gsize) (colon - text) : 0;

  if (length == 0)
    return g_strdup (DEFAULT_HOST);
  if (length > 2 && text[0] == '[' && text[length - 1] == ']')
    return g_strndup (text + 1, length - 2);
  return strcspn (text, ":/[]") == length ? g_strndup (text, length) : NULL;
}

gboolean
weir_address_parse (const char *text, WeirAddress *address, GError **error)
{
  const struct addrinfo wanted = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
  const char *colon = strrchr (text, ':');
  const char *port = colon != NULL ? colon + 1 : text;
  struct addrinfo *found;
  int failure;

  address->host = read_host (text, colon);
  if (address->host == NULL || !g_ascii_string_to_unsigned (port, 10, 0, G_MAXUINT16, NULL, NULL))
    {
      weir_fail (error, WEIR_ERROR_INVALID, "cannot listen on \"%s\", which is not an address",
                 text);
      return weir_hint (error, "Write PORT or HOST:PORT, with a port up to 65535 and an IPv6 host "
                               "in brackets: 9090, 0.0.0.0:9090 or [::1]:9090.");
    }

  failure = getaddrinfo (address->host, port, &wanted, &found);
  if (failure != 0)
    {
      weir_fail (error, WEIR_ERROR_INVALID, "could not look up host \"%s\" to listen on: %s",
                 address->host, gai_strerror (failure));
      return weir_hint (error, "Give a name or an address of this machine, or only the port.");
    }
  address->socket_size = found->ai_addrlen;
  memcpy (&address->socket, found->ai_addr, found->ai_addrlen);
  freeaddrinfo (found);
  return TRUE;
}

gboolean
weir_address_is_loopback (const WeirAddress *address)
{
  const struct sockaddr_in *v4 = (const struct sockaddr_in *) &address->socket;
  const struct sockaddr_in6 *v6 = (const struct sockaddr_in6 *) &address->socket;

  if (address->socket.ss_family == AF_INET6)
    return IN6_IS_ADDR_LOOPBACK (&v6->sin6_addr);
  return ntohl (v4->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

char *
weir_address_to_url (const WeirAddress *address)
{
  char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";

  getnameinfo ((const struct sockaddr *) &address->socket, address->socket_size, host, sizeof host,
               port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
  return g_strdup_printf (address->socket.ss_family == AF_INET6 ? "http://[%s]:%s" : "http://%s:%s",
                          host, port);
}

int
weir_address_listen (WeirAddress *address, GError **error)
{
  g_autofree char *url = weir_address_to_url (address);
  struct sockaddr *name = (struct sockaddr *) &address->socket;
  int fd = socket (name->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

  /* A restart must not wait for the last run's connections to time out. */
  if (fd >= 0 && setsockopt (fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof (int)) == 0
      && bind (fd, name, address->socket_size) == 0 && listen (fd, SOMAXCONN) == 0
      && getsockname (fd, name, &address->socket_size) == 0)
    return fd;

  weir_fail (error, WEIR_ERROR_FATAL, "could not listen on %s: %s", url, g_strerror (errno));
  weir_hint (error, "Give --listen an address of this machine and a free port from 1024 up, or "
                    "port 0 to have one picked.");
  if (fd >= 0)
    close (fd);
  return -1;
}
