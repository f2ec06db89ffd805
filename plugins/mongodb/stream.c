#include "stream.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

/* Not one of the library's own kinds. */
#define STREAM_TYPE 0x77

typedef struct
{
  mongoc_stream_t base;
  WeirMongodbConnection *connection;
  int fd;
  int failure; /* The errno of the last transfer. */
} Stream;

/* Returns 0 once @fd is ready, or else an errno. As in the library, 0 milliseconds is no wait and a
 * negative number no limit. */
static int
await (WeirMongodbConnection *connection, int fd, short events, gint32 milliseconds)
{
  gboolean ready = FALSE;

  if (milliseconds == 0)
    return EAGAIN;
  if (connection->is_closing || connection->interruption != NULL
      || !weir_context_wait (connection->context, fd, events,
                             milliseconds > 0 ? milliseconds * G_TIME_SPAN_MILLISECOND : -1, &ready,
                             &connection->interruption))
    return ECANCELED;
  return ready ? 0 : ETIMEDOUT;
}

/* One send or receive of at least a byte. Returns 0 with `failure` set if there was none. */
static gsize
move_some (Stream *stream, short direction, struct iovec *parts, gsize count, gint32 milliseconds)
{
  struct msghdr message = { .msg_iov = parts, .msg_iovlen = MIN (count, IOV_MAX) };

  for (stream->failure = 0; stream->failure == 0;)
    {
      gssize moved = direction == POLLIN ? recvmsg (stream->fd, &message, 0)
                                         : sendmsg (stream->fd, &message, MSG_NOSIGNAL);

      if (moved > 0)
        return (gsize) moved;
      stream->failure = moved == 0 ? ECONNRESET : errno;
      if (stream->failure == EAGAIN || stream->failure == EINTR)
        stream->failure = await (stream->connection, stream->fd, direction, milliseconds);
    }
  return 0;
}

/* Until @enough bytes have moved, or all. */
static ssize_t
move (Stream *stream, short direction, const mongoc_iovec_t *given, gsize count, gsize enough,
      gint32 milliseconds)
{
  g_autofree struct iovec *parts = g_memdup2 (given, count * sizeof *given);
  gsize total = 0, moved = 0, at = 0;

  for (;;)
    {
      for (; at < count && moved >= parts[at].iov_len; at++)
        moved -= parts[at].iov_len;
      if (at == count || total >= enough)
        return (ssize_t) total;
      parts[at].iov_base = (char *) parts[at].iov_base + moved;
      parts[at].iov_len -= moved;

      moved = move_some (stream, direction, parts + at, count - at, milliseconds);
      total += moved;
      if (moved > 0)
        continue;
      errno = stream->failure;
      return stream->failure == EAGAIN && total > 0 ? (ssize_t) total : -1;
    }
}

static ssize_t
stream_write (mongoc_stream_t *stream, mongoc_iovec_t *parts, size_t count, int32_t milliseconds)
{
  return move ((Stream *) stream, POLLOUT, parts, count, G_MAXSIZE, milliseconds);
}

static ssize_t
stream_read (mongoc_stream_t *stream, mongoc_iovec_t *parts, size_t count, size_t least,
             int32_t milliseconds)
{
  return move ((Stream *) stream, POLLIN, parts, count, MAX (least, 1), milliseconds);
}

/* The library asks all the members of a replica set at once. It would poll again after an error, so
 * a wait that is cut short makes every stream fail. */
static ssize_t
stream_poll (mongoc_stream_poll_t *streams, size_t count, int32_t milliseconds)
{
  g_autofree struct pollfd *watched = g_new (struct pollfd, count);
  int any = epoll_create1 (EPOLL_CLOEXEC), failure, n_ready;

  for (gsize i = 0; i < count; i++)
    {
      watched[i] = (struct pollfd){ ((Stream *) streams[i].stream)->fd, (short) streams[i].events };
      epoll_ctl (any, EPOLL_CTL_ADD, watched[i].fd,
                 &(struct epoll_event){ .events = (guint32) streams[i].events });
    }
  failure = await (((Stream *) streams[0].stream)->connection, any, POLLIN, milliseconds);
  close (any);

  n_ready = poll (watched, count, 0);
  for (gsize i = 0; i < count; i++)
    streams[i].revents = failure == ECANCELED ? POLLERR : watched[i].revents;
  return failure == ECANCELED ? (ssize_t) count : n_ready;
}

static bool
stream_is_closed (mongoc_stream_t *stream)
{
  char byte;
  gssize found = recv (((Stream *) stream)->fd, &byte, 1, MSG_PEEK);

  return found == 0 || (found < 0 && errno != EAGAIN);
}

static bool
stream_timed_out (mongoc_stream_t *stream)
{
  return ((Stream *) stream)->failure == ETIMEDOUT;
}

static bool
stream_should_retry (mongoc_stream_t *stream)
{
  return ((Stream *) stream)->failure == EAGAIN;
}

static int
stream_shut_down (mongoc_stream_t *stream)
{
  shutdown (((Stream *) stream)->fd, SHUT_RDWR);
  return 0;
}

static int
stream_flush (mongoc_stream_t *stream)
{
  return 0;
}

static void
stream_free (mongoc_stream_t *stream)
{
  close (((Stream *) stream)->fd);
  g_free (stream);
}

/* Returns the socket, or else minus an errno. */
static int
reach_address (WeirMongodbConnection *connection, const struct sockaddr *address, socklen_t length,
               gint32 milliseconds)
{
  int fd = socket (address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  int failure = fd >= 0 && connect (fd, address, length) == 0 ? 0 : errno, yes = 1;

  if (failure == EINPROGRESS)
    {
      failure = await (connection, fd, POLLOUT, milliseconds);
      if (failure == 0)
        getsockopt (fd, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){ sizeof failure });
    }
  if (failure != 0)
    {
      if (fd >= 0)
        close (fd);
      return -failure;
    }
  setsockopt (fd, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
  setsockopt (fd, SOL_SOCKET, SO_KEEPALIVE, &yes, sizeof yes);
  return fd;
}

static int
reach_host (WeirMongodbConnection *connection, const mongoc_host_list_t *host, gint32 milliseconds,
            bson_error_t *problem)
{
  struct addrinfo wanted = { .ai_family = host->family, .ai_socktype = SOCK_STREAM }, *found = NULL;
  struct sockaddr_un path = { .sun_family = AF_UNIX };
  g_autofree char *port = g_strdup_printf ("%u", host->port);
  int fd = -ECANCELED, unresolved = 0;

  if (host->family == AF_UNIX)
    {
      g_strlcpy (path.sun_path, host->host, sizeof path.sun_path);
      fd = reach_address (connection, (struct sockaddr *) &path, sizeof path, milliseconds);
    }
  else if (!connection->is_closing && connection->interruption == NULL)
    unresolved = getaddrinfo (host->host, port, &wanted, &found);

  for (const struct addrinfo *each = found; each != NULL && fd < 0; each = each->ai_next)
    fd = reach_address (connection, each->ai_addr, each->ai_addrlen, milliseconds);
  g_clear_pointer (&found, freeaddrinfo);
  if (fd < 0)
    bson_set_error (problem, MONGOC_ERROR_STREAM, MONGOC_ERROR_STREAM_CONNECT, "%s: %s",
                    host->host_and_port,
                    unresolved != 0 ? gai_strerror (unresolved) : g_strerror (-fd));
  return fd;
}

/* Takes @plain. */
static mongoc_stream_t *
start_tls (mongoc_stream_t *plain, const mongoc_uri_t *uri, const char *host, gint32 milliseconds,
           bson_error_t *problem)
{
  bool is_insecure = mongoc_uri_get_option_as_bool (uri, MONGOC_URI_TLSINSECURE, false);
  mongoc_ssl_opt_t options = {
    .pem_file = mongoc_uri_get_option_as_utf8 (uri, MONGOC_URI_TLSCERTIFICATEKEYFILE, NULL),
    .pem_pwd = mongoc_uri_get_option_as_utf8 (uri, MONGOC_URI_TLSCERTIFICATEKEYFILEPASSWORD, NULL),
    .ca_file = mongoc_uri_get_option_as_utf8 (uri, MONGOC_URI_TLSCAFILE, NULL),
    .weak_cert_validation =
        mongoc_uri_get_option_as_bool (uri, MONGOC_URI_TLSALLOWINVALIDCERTIFICATES, is_insecure),
    .allow_invalid_hostname =
        mongoc_uri_get_option_as_bool (uri, MONGOC_URI_TLSALLOWINVALIDHOSTNAMES, is_insecure),
  };
  mongoc_stream_t *secure = mongoc_stream_tls_new_with_hostname (plain, host, &options, TRUE);

  if (secure == NULL)
    bson_set_error (problem, MONGOC_ERROR_STREAM, MONGOC_ERROR_STREAM_SOCKET,
                    "a certificate file that the URL names cannot be used");
  else if (mongoc_stream_tls_handshake_block (secure, host, milliseconds, problem))
    return secure;
  mongoc_stream_destroy (secure != NULL ? secure : plain);
  return NULL;
}

static mongoc_stream_t *
wrap_socket (WeirMongodbConnection *connection, int fd)
{
  Stream *stream = g_new (Stream, 1);

  *stream = (Stream){
    .base = { .type = STREAM_TYPE,
              .destroy = stream_free,
              .failed = stream_free,
              .close = stream_shut_down,
              .flush = stream_flush,
              .writev = stream_write,
              .readv = stream_read,
              .poll = stream_poll,
              .check_closed = stream_is_closed,
              .timed_out = stream_timed_out,
              .should_retry = stream_should_retry },
    .connection = connection,
    .fd = fd,
  };
  return &stream->base;
}

/* The library deadlocks if this fails while it handles another member's answer. So a host that
 * cannot be reached gets a socket with no peer, which fails when it is used. */
mongoc_stream_t *
weir_mongodb_open_stream (const mongoc_uri_t *uri, const mongoc_host_list_t *host, void *data,
                          bson_error_t *unused)
{
  WeirMongodbConnection *connection = data;
  gint32 milliseconds = mongoc_uri_get_option_as_int32 (uri, MONGOC_URI_CONNECTTIMEOUTMS,
                                                        MONGOC_DEFAULT_CONNECTTIMEOUTMS);
  int fd = reach_host (connection, host, milliseconds, &connection->unreachable);
  mongoc_stream_t *stream = fd >= 0 ? wrap_socket (connection, fd) : NULL;

  if (stream != NULL && mongoc_uri_get_tls (uri))
    stream = start_tls (stream, uri, host->host, milliseconds, &connection->unreachable);
  return stream != NULL
             ? stream
             : wrap_socket (connection,
                            socket (AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}
