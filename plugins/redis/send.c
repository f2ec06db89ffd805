/* A request takes two round trips at most. The first looks at the keys whose writes depend on what
 * they hold. The second writes, in one MULTI: no reader sees half a row, and a server that is out
 * of memory takes all of it or none. */
#include "redis.h"

/* The server reads so much while more is being made. */
#define PIECE_SIZE ((gsize) 32 * 1024)

typedef struct
{
  WeirSpan key;
  gboolean has_looked;
  guint n_commands;
} Task;

typedef struct
{
  WeirRedisStage *stage;
  WeirRedis *redis;
  WeirKeyedItem *items;
  Task *tasks;
  guint count;
  WeirArena *arena;
  GError *busy; /* Why nothing more can be done for now. */
} Request;

static gboolean
has_condition (const WeirKeyedItem *item)
{
  return item->outlet->kind == WEIR_KEYED_DOCUMENTS && item->id.data != NULL
         && (item->action == WEIR_KEYED_CREATE || item->action == WEIR_KEYED_UPDATE);
}

/* Returns NULL if the item can be written unseen. PEXPIRE would also hit a key of another type. */
static const char *
choose_look (const WeirKeyedItem *item)
{
  const WeirRedisMapping *mapping = item->outlet->data;
  gboolean overwrites = weir_redis_overwrites (item);

  if (item->action == WEIR_KEYED_FETCH)
    return mapping->type == WEIR_REDIS_HASH ? "HGETALL" : "GET";
  if (mapping->type == WEIR_REDIS_STRING && !overwrites)
    return "GET";
  return (has_condition (item) && !item->may_converge) || (mapping->ttl > 0 && !overwrites) ? "TYPE"
                                                                                            : NULL;
}

static void
refuse_type (WeirKeyedItem *item, WeirSpan key)
{
  const WeirRedisMapping *mapping = item->outlet->data;
  WeirValue name = weir_value_text (WEIR_TYPE_STRING, key.data, key.length);
  g_autofree char *quoted = weir_value_describe (&name);

  item->outcome = WEIR_KEYED_REFUSED;
  weir_fail_record (&item->error, "wrong_type", "key %s holds something other than a %s", quoted,
                    weir_redis_types[mapping->type]);
  weir_hint (&item->error, "Delete that key, or choose another \"prefix\".");
}

/* Takes an error reply. @item is NULL if it is about no one item. */
static gboolean
take_refusal (Request *request, const redisReply *reply, WeirKeyedItem *item, GError **error)
{
  if (item != NULL && g_str_has_prefix (reply->str, "WRONGTYPE "))
    {
      if (item->outcome != WEIR_KEYED_REFUSED)
        refuse_type (item, request->tasks[item - request->items].key);
      return TRUE;
    }
  if (!weir_redis_is_busy (reply))
    return weir_redis_fail (request->redis, reply, error);
  if (request->busy == NULL)
    weir_redis_fail (request->redis, reply, &request->busy);
  return TRUE;
}

static void
take_look (Request *request, WeirKeyedItem *item, WeirSpan key, const redisReply *reply)
{
  const WeirRedisMapping *mapping = item->outlet->data;
  gboolean is_type = reply->type == REDIS_REPLY_STATUS;
  gboolean exists = is_type ? strcmp (reply->str, "none") != 0
                            : reply->type == REDIS_REPLY_STRING || reply->elements > 0;

  if (exists && !is_type)
    item->base = weir_redis_make_base (reply, request->stage->scratch, request->arena);
  if (item->action == WEIR_KEYED_FETCH)
    item->outcome = exists ? WEIR_KEYED_DONE : WEIR_KEYED_CONFLICT;
  else if (has_condition (item) && exists == (item->action == WEIR_KEYED_CREATE))
    item->outcome = WEIR_KEYED_CONFLICT;
  else if (exists && is_type && strcmp (reply->str, weir_redis_types[mapping->type]) != 0)
    refuse_type (item, key);
}

static gboolean
look (Request *request, GError **error)
{
  for (guint i = 0; i < request->count; i++)
    {
      const char *command = choose_look (&request->items[i]);

      request->tasks[i] =
          (Task){ weir_redis_make_key (&request->items[i], request->arena), command != NULL };
      if (command == NULL)
        continue;
      weir_redis_begin (request->redis->out, command, 1);
      weir_redis_add (request->redis->out, request->tasks[i].key);
    }

  for (guint i = 0; i < request->count; i++)
    {
      g_autoptr (redisReply) reply = NULL;

      if (!request->tasks[i].has_looked)
        continue;
      reply = weir_redis_read (request->redis, error);
      if (reply == NULL)
        return FALSE;
      if (reply->type != REDIS_REPLY_ERROR)
        take_look (request, &request->items[i], request->tasks[i].key, reply);
      else if (!take_refusal (request, reply, &request->items[i], error))
        return FALSE;
    }
  return TRUE;
}

/* Where a conflict is still to be noticed, the first command tells whether the key existed. */
static void
append_item (Request *request, WeirKeyedItem *item, Task *task)
{
  const WeirRedisMapping *mapping = item->outlet->data;
  GString *out = request->redis->out;
  gsize start = out->len;

  if (has_condition (item) && !task->has_looked
      && !(mapping->type == WEIR_REDIS_HASH && weir_redis_overwrites (item)))
    {
      weir_redis_begin (out, "EXISTS", 1);
      weir_redis_add (out, task->key);
      task->n_commands++;
    }
  if (weir_redis_append_item (request->stage, item, task->key, request->arena, &task->n_commands,
                              &item->error))
    return;
  item->outcome = WEIR_KEYED_REFUSED;
  task->n_commands = 0;
  g_string_truncate (out, start);
}

static gboolean
take_results (Request *request, redisReply *const *results, GError **error)
{
  for (guint i = 0; i < request->count; results += request->tasks[i++].n_commands)
    {
      WeirKeyedItem *item = &request->items[i];
      const Task *task = &request->tasks[i];

      if (item->outcome != WEIR_KEYED_RETRY)
        continue;
      item->outcome = WEIR_KEYED_DONE;
      if (item->action == WEIR_KEYED_DELETE && results[0]->integer == 0)
        item->outcome = WEIR_KEYED_CONFLICT;
      if (has_condition (item) && !task->has_looked
          && (results[0]->integer > 0) == (item->action == WEIR_KEYED_CREATE))
        item->outcome = WEIR_KEYED_CONVERGED;

      for (guint j = 0; j < task->n_commands; j++)
        if (results[j]->type == REDIS_REPLY_ERROR
            && !take_refusal (request, results[j], item, error))
          return FALSE;
    }

  /* Some of it was applied, so it cannot simply be sent again. */
  if (request->busy != NULL)
    g_propagate_error (error, g_steal_pointer (&request->busy));
  return *error == NULL;
}

static gboolean
execute (Request *request, guint n_commands, GError **error)
{
  g_autoptr (redisReply) opened = weir_redis_expect (request->redis, error);
  g_autoptr (redisReply) results = NULL;

  if (opened == NULL)
    return FALSE;
  for (guint i = 0; i < n_commands; i++)
    {
      g_autoptr (redisReply) queued = weir_redis_read (request->redis, error);

      if (queued == NULL
          || (queued->type == REDIS_REPLY_ERROR && !take_refusal (request, queued, NULL, error)))
        return FALSE;
    }

  results = weir_redis_read (request->redis, error);
  if (results == NULL)
    return FALSE;
  if (results->type == REDIS_REPLY_ERROR)
    return request->busy != NULL || take_refusal (request, results, NULL, error);
  if (results->type != REDIS_REPLY_ARRAY || results->elements != n_commands)
    return weir_redis_fail_on_answer (request->redis, error);
  return take_results (request, results->element, error);
}

static gboolean
write_items (Request *request, GError **error)
{
  WeirRedis *redis = request->redis;
  guint n_commands = 0;

  weir_redis_begin (redis->out, "MULTI", 0);
  for (guint i = 0; i < request->count; i++)
    {
      if (request->items[i].outcome == WEIR_KEYED_RETRY)
        append_item (request, &request->items[i], &request->tasks[i]);
      n_commands += request->tasks[i].n_commands;
      if (redis->out->len >= PIECE_SIZE && !weir_redis_flush (redis, error))
        return FALSE;
    }
  weir_redis_begin (redis->out, "EXEC", 0);
  return execute (request, n_commands, error);
}

gboolean
weir_redis_send (WeirContext *context, WeirKeyedItem *items, guint count, WeirArena *arena,
                 GError **error)
{
  WeirRedisStage *stage = weir_context_get_state (context);
  Request request = { stage, stage->connection,
                      items, weir_arena_alloc (arena, count * sizeof (Task)),
                      count, arena };
  gboolean succeeded;

  if (items[0].action == WEIR_KEYED_CLEAR)
    return weir_redis_clear (stage, items, arena, error);

  succeeded = look (&request, error) && (request.busy != NULL || write_items (&request, error));
  for (guint i = 0; request.busy != NULL && i < count; i++)
    if (items[i].outcome == WEIR_KEYED_RETRY)
      items[i].error = g_steal_pointer (&request.busy);
  g_clear_error (&request.busy);
  return succeeded;
}
