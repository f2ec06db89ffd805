#include "pgoutput.h"

#include "types.h"

/* Reading past the end gives zeros and is remembered, so that one check serves a whole message. */
typedef struct
{
  const char *next, *end;
  gboolean is_malformed;
} Cursor;

static const char *
take (Cursor *cursor, gsize size)
{
  if (size > (gsize) (cursor->end - cursor->next))
    {
      cursor->is_malformed = TRUE;
      cursor->next = cursor->end;
      return NULL;
    }
  cursor->next += size;
  return cursor->next - size;
}

static inline guint64
take_number (Cursor *cursor, gsize size)
{
  const char *bytes = take (cursor, size);
  guint64 number = 0;

  if (bytes != NULL)
    memcpy ((char *) &number + sizeof number - size, bytes, size);
  return GUINT64_FROM_BE (number);
}

static gint64
take_time (Cursor *cursor)
{
  return (gint64) (take_number (cursor, 8) + WEIR_PG_EPOCH);
}

static const char *
take_string (Cursor *cursor)
{
  return take (cursor, strnlen (cursor->next, (gsize) (cursor->end - cursor->next)) + 1);
}

static gboolean
finish (const Cursor *cursor, WeirPgMessageKind kind, GError **error)
{
  return (!cursor->is_malformed && cursor->next == cursor->end)
         || weir_fail (error, WEIR_ERROR_FATAL,
                       "cannot decode a replication message of kind 0x%02x", kind);
}

static void
take_relation (Cursor *cursor, WeirArena *arena, WeirPgRelation *relation)
{
  relation->oid = (guint32) take_number (cursor, 4);
  relation->schema = take_string (cursor);
  relation->name = take_string (cursor);
  relation->has_full_identity = take_number (cursor, 1) == 'f';
  relation->n_columns = (guint) take_number (cursor, 2);
  cursor->is_malformed |= relation->n_columns > WEIR_PG_MAX_COLUMNS;
  if (cursor->is_malformed)
    return;

  relation->columns = weir_arena_alloc (arena, relation->n_columns * sizeof (WeirPgColumn));
  for (guint i = 0; i < relation->n_columns; i++)
    {
      WeirPgColumn *column = &relation->columns[i];

      column->is_identity = (take_number (cursor, 1) & 1) != 0;
      column->name = take_string (cursor);
      column->type = (guint32) take_number (cursor, 4);
      column->modifier = (gint32) take_number (cursor, 4);
    }
}

static void
take_truncate (Cursor *cursor, WeirArena *arena, WeirPgMessage *message)
{
  guint count = (guint) take_number (cursor, 4);

  take (cursor, 1); /* CASCADE and RESTART IDENTITY */
  cursor->is_malformed |= count > (gsize) (cursor->end - cursor->next) / 4;
  if (cursor->is_malformed)
    return;

  message->truncate.count = count;
  message->truncate.oids = weir_arena_alloc (arena, count * sizeof (guint32));
  for (guint i = 0; i < count; i++)
    message->truncate.oids[i] = (guint32) take_number (cursor, 4);
}

static WeirSpan
take_rest (Cursor *cursor)
{
  gsize length = (gsize) (cursor->end - cursor->next);

  return (WeirSpan){ take (cursor, length), length };
}

static void
take_payload (Cursor *cursor, WeirArena *arena, WeirPgMessage *message)
{
  message->kind = (WeirPgMessageKind) take_number (cursor, 1);

  switch (message->kind)
    {
    case WEIR_PG_BEGIN:
      message->begin.commit_lsn = take_number (cursor, 8);
      message->begin.time = take_time (cursor);
      message->begin.xid = (guint32) take_number (cursor, 4);
      break;
    case WEIR_PG_COMMIT:
      take (cursor, 1 + 8); /* Flags, and the LSN that BEGIN had. */
      message->commit.end_lsn = take_number (cursor, 8);
      take_time (cursor);
      break;
    case WEIR_PG_RELATION:
      take_relation (cursor, arena, &message->relation);
      break;
    case WEIR_PG_INSERT:
    case WEIR_PG_UPDATE:
    case WEIR_PG_DELETE:
      message->change.oid = (guint32) take_number (cursor, 4);
      message->change.tuples = take_rest (cursor);
      break;
    case WEIR_PG_TRUNCATE:
      take_truncate (cursor, arena, message);
      break;
    case WEIR_PG_ORIGIN:
    case WEIR_PG_TYPE:
      take_rest (cursor);
      break;
    default:
      cursor->is_malformed = TRUE;
    }
}

gboolean
weir_pg_decode_message (WeirSpan frame, WeirArena *arena, WeirPgMessage *message, GError **error)
{
  Cursor cursor = { frame.data, frame.data + frame.length };
  guint64 tag = take_number (&cursor, 1);

  message->kind = (WeirPgMessageKind) tag;
  if (tag == 'w')
    {
      take (&cursor, 16); /* Two LSNs that are not in commit order. */
      message->send_time = take_time (&cursor);
      take_payload (&cursor, arena, message);
    }
  else if (tag == WEIR_PG_KEEPALIVE)
    {
      message->keepalive.lsn = take_number (&cursor, 8);
      message->send_time = take_time (&cursor);
      message->keepalive.wants_reply = take_number (&cursor, 1) != 0;
    }
  else
    cursor.is_malformed = TRUE;
  return finish (&cursor, message->kind, error);
}

gboolean
weir_pg_decode_payload (WeirSpan payload, WeirArena *arena, WeirPgMessage *message, GError **error)
{
  Cursor cursor = { payload.data, payload.data + payload.length };

  message->send_time = 0;
  take_payload (&cursor, arena, message);
  return finish (&cursor, message->kind, error);
}

/* Returns NULL unless a tuple tagged @tag comes next. @old, if any, has the values that the tuple
 * leaves out because they are large and did not change. */
static WeirMap *
take_tuple (Cursor *cursor, char tag, const WeirTable *table, const guint *places,
            const WeirMap *old, WeirArena *arena)
{
  WeirMap *row;

  if (cursor->next == cursor->end || *cursor->next != tag)
    return NULL;
  cursor->next++;
  row = weir_map_new (arena, table->shape);
  cursor->is_malformed |= take_number (cursor, 2) != table->n_columns;

  for (guint i = 0; i < table->n_columns && !cursor->is_malformed; i++)
    {
      guint place = places[i];
      guint64 form = take_number (cursor, 1);

      if (form == 't')
        {
          gsize length = take_number (cursor, 4);
          const char *text = take (cursor, length);

          if (text != NULL)
            row->values[place] = weir_pg_value (table->columns[place].type, text, length);
        }
      /* A key is never null, so the nulls of a key tuple are the columns that it lacks. */
      else if (form == 'n' && tag != 'K')
        row->values[place] = weir_value_null ();
      else if (form == 'u' && old != NULL)
        row->values[place] = old->values[place];
      else
        cursor->is_malformed |= form != 'n' && form != 'u';
    }
  return row;
}

WeirRecord *
weir_pg_decode_change (const WeirPgMessage *message, const WeirTable *table, const guint *places,
                       WeirArena *arena, GError **error)
{
  WeirSpan tuples = message->change.tuples;
  const char *copy = weir_arena_copy (arena, tuples.data, tuples.length);
  Cursor cursor = { copy, copy + tuples.length };
  WeirOperation operation = message->kind == WEIR_PG_INSERT   ? WEIR_OPERATION_INSERT
                            : message->kind == WEIR_PG_UPDATE ? WEIR_OPERATION_UPDATE
                                                              : WEIR_OPERATION_DELETE;
  const WeirMap *old = NULL, *row;
  WeirRecord *record;

  if (operation != WEIR_OPERATION_INSERT)
    old = take_tuple (&cursor, *copy == 'K' ? 'K' : 'O', table, places, NULL, arena);
  row = operation == WEIR_OPERATION_DELETE ? g_steal_pointer (&old)
                                           : take_tuple (&cursor, 'N', table, places, old, arena);
  cursor.is_malformed |= row == NULL;
  if (!finish (&cursor, message->kind, error))
    return NULL;

  record = weir_record_new (arena, table, operation, row);
  weir_record_set_old (record, old);
  weir_record_set_flags (record, WEIR_RECORD_FROM_LOG);
  return record;
}
