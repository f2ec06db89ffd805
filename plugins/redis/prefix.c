/* All the keys of a target. */
#include "redis.h"

#define SCAN_COUNT "1000"

/* Of a command that answers with a number of keys, which is added to @count. */
static gboolean
finish_command (WeirRedis *redis, gint64 *count, GError **error)
{
  g_autoptr (redisReply) reply = weir_redis_expect (redis, error);

  *count += reply != NULL ? reply->integer : 0;
  return reply != NULL;
}

static const char *
make_pattern (WeirSpan prefix, GString *pattern)
{
  g_string_truncate (pattern, 0);
  for (gsize i = 0; i < prefix.length; i++)
    g_string_append_c (g_string_append_c (pattern, '\\'), prefix.data[i]);
  return g_string_append_c (pattern, '*')->str;
}

static gboolean
visit_page (WeirRedis *redis, const char *command, const char *pattern, GString *cursor,
            gint64 *count, GError **error)
{
  const char *const arguments[] = { cursor->str, "MATCH", pattern, "COUNT", SCAN_COUNT };
  g_autoptr (redisReply) page = NULL;
  const redisReply *keys;

  weir_redis_begin (redis->out, "SCAN", G_N_ELEMENTS (arguments));
  for (gsize i = 0; i < G_N_ELEMENTS (arguments); i++)
    weir_redis_add_text (redis->out, arguments[i]);
  page = weir_redis_expect (redis, error);
  if (page == NULL)
    return FALSE;
  if (page->elements != 2 || page->element[0]->type != REDIS_REPLY_STRING)
    return weir_redis_fail_on_answer (redis, error);

  g_string_assign (cursor, page->element[0]->str);
  keys = page->element[1];
  if (keys->elements == 0)
    return TRUE;
  weir_redis_begin (redis->out, command, keys->elements);
  for (gsize i = 0; i < keys->elements; i++)
    weir_redis_add (redis->out, (WeirSpan){ keys->element[i]->str, keys->element[i]->len });
  return finish_command (redis, count, error);
}

/* Runs @command on the keys that @clear stands for, until it has found @enough. */
static gboolean
visit (WeirRedisStage *stage, const WeirKeyedItem *clear, const char *command, gint64 enough,
       gint64 *count, WeirArena *arena, GError **error)
{
  const char *pattern = make_pattern (weir_redis_make_key (clear, arena), stage->scratch);
  g_autoptr (GString) cursor = g_string_new ("0");
  WeirRedis *redis = stage->connection;

  do
    if (!visit_page (redis, command, pattern, cursor, count, error))
      return FALSE;
  while (strcmp (cursor->str, "0") != 0 && *count < enough);

  /* Rows with no key are gathered under the prefix itself. */
  if (clear->outlet->kind != WEIR_KEYED_ENTRIES || clear->key->count > 0
      || weir_record_get_table (clear->record)->n_key > 0)
    return TRUE;
  weir_redis_begin (redis->out, command, 1);
  weir_redis_add_text (redis->out, clear->name);
  return finish_command (redis, count, error);
}

gboolean
weir_redis_clear (WeirRedisStage *stage, WeirKeyedItem *clear, WeirArena *arena, GError **error)
{
  clear->outcome = WEIR_KEYED_DONE;
  return visit (stage, clear, "DEL", G_MAXINT64, &(gint64){ 0 }, arena, error);
}

/* A database that was empty holds only what weir wrote, and need not be walked for each table. */
gboolean
weir_redis_has_rows (WeirContext *context, const WeirKeyedItem *clear, gboolean *has_rows,
                     WeirArena *arena, GError **error)
{
  WeirRedisStage *stage = weir_context_get_state (context);
  gint64 size = 0, count = 0;

  if (!stage->was_empty)
    {
      weir_redis_begin (stage->connection->out, "DBSIZE", 0);
      if (!finish_command (stage->connection, &size, error)
          || !visit (stage, clear, "EXISTS", 1, &count, arena, error))
        return FALSE;
    }
  stage->was_empty = size == 0;
  *has_rows = count > 0;
  return TRUE;
}
