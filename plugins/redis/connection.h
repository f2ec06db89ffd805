/* A pipelined connection to Redis, whose waits have a limit and end at a stop. */
#pragma once

#include <hiredis.h>
#include <weir/weir.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC (redisReply, freeReplyObject)

typedef struct
{
  WeirContext *context;
  redisContext *redis;
  char *address; /* For messages. */
  guint64 database;
  gint64 timeout;
  GString *out; /* Commands that have not been sent. */
} WeirRedis;

gboolean weir_redis_check_url (const char *url, GError **error);
WeirRedis *weir_redis_connect (WeirContext *context, const char *url, gint64 timeout,
                               GError **error);
void weir_redis_close (WeirRedis *redis);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirRedis, weir_redis_close)

/* A command is its name and then exactly @n_arguments arguments, each of which is only bytes. */
void weir_redis_begin (GString *out, const char *name, gsize n_arguments);
void weir_redis_add (GString *out, WeirSpan argument);

static inline void
weir_redis_add_text (GString *out, const char *argument)
{
  weir_redis_add (out, (WeirSpan){ argument, strlen (argument) });
}

gboolean weir_redis_flush (WeirRedis *redis, GError **error);
/* Flushes, and returns the next reply, which may be an error. Returns: (transfer full) */
redisReply *weir_redis_read (WeirRedis *redis, GError **error);
/* The same, but it fails on an error. */
redisReply *weir_redis_expect (WeirRedis *redis, GError **error);

/* Whether it is an error that is worth waiting out on the same connection. */
gboolean weir_redis_is_busy (const redisReply *reply);
/* Fails with what an error reply means: a record error only for a key of another type. */
gboolean weir_redis_fail (const WeirRedis *redis, const redisReply *reply, GError **error);
/* For a reply that has the wrong form. */
gboolean weir_redis_fail_on_answer (const WeirRedis *redis, GError **error);
