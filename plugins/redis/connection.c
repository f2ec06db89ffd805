#include "connection.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#define DEFAULT_PORT 6379
#define URL_HINT "Write redis://HOST[:PORT][/DATABASE], with any [USER]:PASSWORD@ before the host."
#define CLUSTER_HINT "weir does not write to Redis Cluster. Use a single server."
#define LOGIN_HINT "Check the user and the password in the URL. " URL_HINT

static const struct
{
  const char *start;
  WeirErrorClass error_class;
  gboolean is_busy;
  const char *hint;
} refusals[] = {
  { "LOADING ", WEIR_ERROR_PASSING, TRUE },
  { "BUSY ", WEIR_ERROR_PASSING, TRUE },
  { "NOREPLICAS ", WEIR_ERROR_PASSING, TRUE },
  { "MISCONF ", WEIR_ERROR_PASSING, TRUE },
  { "OOM ", WEIR_ERROR_PASSING, TRUE, "Raise maxmemory, or delete keys." },
  /* After a failover, a new connection may reach the new primary. */
  { "READONLY ", WEIR_ERROR_PASSING, FALSE, "Point the URL at the primary." },
  { "MASTERDOWN ", WEIR_ERROR_PASSING, FALSE, "Point the URL at the primary." },
  { "ERR max number of clients", WEIR_ERROR_PASSING },
  { "MOVED ", WEIR_ERROR_FATAL, FALSE, CLUSTER_HINT },
  { "ASK ", WEIR_ERROR_FATAL, FALSE, CLUSTER_HINT },
  { "CROSSSLOT ", WEIR_ERROR_FATAL, FALSE, CLUSTER_HINT },
  { "CLUSTERDOWN ", WEIR_ERROR_FATAL, FALSE, CLUSTER_HINT },
  { "NOAUTH ", WEIR_ERROR_FATAL, FALSE, LOGIN_HINT },
  { "WRONGPASS ", WEIR_ERROR_FATAL, FALSE, LOGIN_HINT },
  { "NOPERM ", WEIR_ERROR_FATAL, FALSE, "Grant the user that right with ACL SETUSER." },
  { "WRONGTYPE ", WEIR_ERROR_RECORD },
  { "", WEIR_ERROR_FATAL },
};

static const char *
get_reason (const redisReply *reply)
{
  static const char aborted[] = "EXECABORT Transaction discarded because of: ";

  return g_str_has_prefix (reply->str, aborted) ? reply->str + strlen (aborted) : reply->str;
}

static gsize
find_refusal (const redisReply *reply)
{
  gsize i = 0;

  while (!g_str_has_prefix (get_reason (reply), refusals[i].start))
    i++;
  return i;
}

gboolean
weir_redis_is_busy (const redisReply *reply)
{
  return reply->type == REDIS_REPLY_ERROR && refusals[find_refusal (reply)].is_busy;
}

gboolean
weir_redis_fail (const WeirRedis *redis, const redisReply *reply, GError **error)
{
  gsize i = find_refusal (reply);
  g_autofree char *reason = g_utf8_make_valid (get_reason (reply), -1);

  weir_fail (error, refusals[i].error_class, "Redis at %s answered: %s", redis->address, reason);
  return refusals[i].hint != NULL && weir_hint (error, "%s", refusals[i].hint);
}

gboolean
weir_redis_fail_on_answer (const WeirRedis *redis, GError **error)
{
  return weir_fail (error, WEIR_ERROR_FATAL, "the server at %s does not answer as Redis does",
                    redis->address);
}

static const char *
get_database (GUri *uri)
{
  const char *path = g_uri_get_path (uri);

  return *path == '/' ? path + 1 : path;
}

static const char *
find_flaw (GUri *uri)
{
  if (uri == NULL || strcmp (g_uri_get_scheme (uri), "redis") != 0)
    return "is not one of Redis";
  if (g_uri_get_host (uri) == NULL || *g_uri_get_host (uri) == '\0')
    return "names no host";
  if (g_uri_get_query (uri) != NULL || g_uri_get_fragment (uri) != NULL)
    return "has a \"?\" or a \"#\", which in a password is written %3F or %23";
  if (g_uri_get_user (uri) != NULL && g_uri_get_password (uri) == NULL)
    return "has a user but no password";
  return get_database (uri)[strspn (get_database (uri), "0123456789")] != '\0'
             ? "has a database that is not a number"
             : NULL;
}

/* Returns: (transfer full) */
static GUri *
parse_url (const char *url, GError **error)
{
  g_autoptr (GUri) uri = g_uri_parse (url, G_URI_FLAGS_HAS_PASSWORD, NULL);

  if (g_strcmp0 (g_uri_peek_scheme (url), "rediss") == 0)
    {
      weir_fail (error, WEIR_ERROR_INVALID, "cannot connect to Redis with TLS");
      weir_hint (error, "Run a tunnel such as stunnel on this machine, and give its redis:// URL.");
      return NULL;
    }
  if (find_flaw (uri) == NULL)
    return g_steal_pointer (&uri);
  weir_fail (error, WEIR_ERROR_INVALID, "the URL %s", find_flaw (uri));
  weir_hint (error, URL_HINT);
  return NULL;
}

gboolean
weir_redis_check_url (const char *url, GError **error)
{
  g_autoptr (GUri) uri = parse_url (url, error);

  return uri != NULL;
}

/* This is most of the work of writing a row, and printf() would triple it. */
static void
add_sized (GString *out, char mark, gsize number, const WeirSpan *bytes)
{
  char digits[24], *start = digits + sizeof digits, *at;
  gsize n_digits, end = out->len;

  do
    *--start = (char) ('0' + number % 10);
  while ((number /= 10) > 0);
  n_digits = (gsize) (digits + sizeof digits - start);

  g_string_set_size (out, end + n_digits + 3 + (bytes != NULL ? bytes->length + 2 : 0));
  out->str[end] = mark;
  at = mempcpy (mempcpy (out->str + end + 1, start, n_digits), "\r\n", 2);
  if (bytes != NULL)
    mempcpy (bytes->length > 0 ? mempcpy (at, bytes->data, bytes->length) : at, "\r\n", 2);
}

void
weir_redis_add (GString *out, WeirSpan argument)
{
  add_sized (out, '$', argument.length, &argument);
}

void
weir_redis_begin (GString *out, const char *name, gsize n_arguments)
{
  add_sized (out, '*', n_arguments + 1, NULL);
  weir_redis_add_text (out, name);
}

static gboolean
fail_on_socket (const WeirRedis *redis, const char *reason, GError **error)
{
  return weir_fail (error, WEIR_ERROR_PASSING, "could not talk to Redis at %s: %s", redis->address,
                    reason);
}

static gboolean
await (WeirRedis *redis, short events, GError **error)
{
  gboolean is_ready;

  return weir_context_wait (redis->context, redis->redis->fd, events, redis->timeout, &is_ready,
                            error)
         && (is_ready || fail_on_socket (redis, "it did not answer in time", error));
}

/* hiredis's own buffer moves all that is left after each write. Redis never stops reading to wait
 * for its replies to be taken, so they can wait. */
gboolean
weir_redis_flush (WeirRedis *redis, GError **error)
{
  for (gsize done = 0; done < redis->out->len;)
    {
      gssize sent =
          send (redis->redis->fd, redis->out->str + done, redis->out->len - done, MSG_NOSIGNAL);

      if (sent >= 0)
        done += (gsize) sent;
      else if (errno != EAGAIN && errno != EINTR)
        return fail_on_socket (redis, g_strerror (errno), error);
      else if (!await (redis, POLLOUT, error))
        return FALSE;
    }
  g_string_truncate (redis->out, 0);
  return TRUE;
}

redisReply *
weir_redis_read (WeirRedis *redis, GError **error)
{
  gpointer reply = NULL;

  if (redis->out->len > 0 && !weir_redis_flush (redis, error))
    return NULL;
  while (redisGetReplyFromReader (redis->redis, &reply) == REDIS_OK)
    {
      if (reply != NULL || !await (redis, POLLIN, error))
        return reply;
      if (redisBufferRead (redis->redis) != REDIS_OK)
        break;
    }
  if (redis->redis->err == REDIS_ERR_PROTOCOL)
    weir_redis_fail_on_answer (redis, error);
  else
    fail_on_socket (redis, redis->redis->errstr, error);
  return NULL;
}

redisReply *
weir_redis_expect (WeirRedis *redis, GError **error)
{
  g_autoptr (redisReply) reply = weir_redis_read (redis, error);

  if (reply == NULL || reply->type != REDIS_REPLY_ERROR)
    return g_steal_pointer (&reply);
  weir_redis_fail (redis, reply, error);
  return NULL;
}

static gboolean
run (WeirRedis *redis, const char *command, const char *first, const char *second, GError **error)
{
  g_autoptr (redisReply) reply = NULL;

  weir_redis_begin (redis->out, command, (first != NULL) + (second != NULL));
  if (first != NULL)
    weir_redis_add_text (redis->out, first);
  if (second != NULL)
    weir_redis_add_text (redis->out, second);
  reply = weir_redis_expect (redis, error);
  return reply != NULL;
}

static gboolean
greet (WeirRedis *redis, GUri *uri, GError **error)
{
  const char *user = g_strcmp0 (g_uri_get_user (uri), "") != 0 ? g_uri_get_user (uri) : NULL;
  const char *password = g_uri_get_password (uri), *database = get_database (uri);

  return (password == NULL || run (redis, "AUTH", user, password, error))
         && (*database == '\0' || run (redis, "SELECT", database, NULL, error))
         && run (redis, "PING", NULL, NULL, error);
}

WeirRedis *
weir_redis_connect (WeirContext *context, const char *url, gint64 timeout, GError **error)
{
  g_autoptr (GUri) uri = parse_url (url, error);
  g_autoptr (WeirRedis) redis = NULL;
  int port;

  if (uri == NULL)
    return NULL;
  port = g_uri_get_port (uri) >= 0 ? g_uri_get_port (uri) : DEFAULT_PORT;
  redis = g_new (WeirRedis, 1);
  *redis = (WeirRedis){
    .context = context,
    .redis = redisConnectNonBlock (g_uri_get_host (uri), port),
    .address = g_strdup_printf ("%s:%d", g_uri_get_host (uri), port),
    .database = g_ascii_strtoull (get_database (uri), NULL, 10),
    .timeout = timeout,
    .out = g_string_new (NULL),
  };
  if (redis->redis == NULL || redis->redis->err != 0)
    {
      fail_on_socket (redis, redis->redis != NULL ? redis->redis->errstr : "out of memory", error);
      return NULL;
    }
  return await (redis, POLLOUT, error) && greet (redis, uri, error) ? g_steal_pointer (&redis)
                                                                    : NULL;
}

void
weir_redis_close (WeirRedis *redis)
{
  redisFree (redis->redis);
  g_string_free (redis->out, TRUE);
  g_free (redis->address);
  g_free (redis);
}
