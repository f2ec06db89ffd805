/* Decodes the replication stream: its frames, and in them pgoutput's protocol 1 with text values.
 */
#pragma once

#include <weir/weir.h>

#define WEIR_PG_MAX_COLUMNS 1664

/* From 1970 to PostgreSQL's epoch, in microseconds. */
#define WEIR_PG_EPOCH (G_GINT64_CONSTANT (946684800) * G_USEC_PER_SEC)

typedef enum
{
  WEIR_PG_KEEPALIVE = 'k',
  WEIR_PG_BEGIN = 'B',
  WEIR_PG_COMMIT = 'C',
  WEIR_PG_ORIGIN = 'O',
  WEIR_PG_TYPE = 'Y',
  WEIR_PG_RELATION = 'R',
  WEIR_PG_INSERT = 'I',
  WEIR_PG_UPDATE = 'U',
  WEIR_PG_DELETE = 'D',
  WEIR_PG_TRUNCATE = 'T',
} WeirPgMessageKind;

typedef struct
{
  const char *name;
  guint32 type;
  gint32 modifier;
  gboolean is_identity; /* Part of the replica identity. */
} WeirPgColumn;

typedef struct
{
  guint32 oid;
  const char *schema, *name;
  gboolean has_full_identity;
  guint n_columns;
  WeirPgColumn *columns;
} WeirPgRelation;

typedef struct
{
  WeirPgMessageKind kind;
  gint64 send_time; /* By the server's clock. Times are in microseconds since 1970. */
  union
  {
    struct
    {
      guint64 lsn; /* Every transaction that commits before this has been sent. */
      gboolean wants_reply;
    } keepalive;
    struct
    {
      guint64 commit_lsn; /* Where the commit record starts. */
      gint64 time;
      guint32 xid;
    } begin;
    struct
    {
      guint64 end_lsn; /* Where the commit record ends. */
    } commit;
    WeirPgRelation relation;
    struct
    {
      guint32 oid;
      WeirSpan tuples;
    } change;
    struct
    {
      guint count;
      guint32 *oids;
    } truncate;
  };
} WeirPgMessage;

/* @message points into @frame, and for a relation or a truncate into @arena. */
gboolean weir_pg_decode_message (WeirSpan frame, WeirArena *arena, WeirPgMessage *message,
                                 GError **error);

/* The same for a message without its frame, as a query gives it. */
gboolean weir_pg_decode_payload (WeirSpan payload, WeirArena *arena, WeirPgMessage *message,
                                 GError **error);

/* Makes the record of an insert, update or delete; it no longer needs the frame. @places has, for
 * each column in the order of the relation message, its index in @table. */
WeirRecord *weir_pg_decode_change (const WeirPgMessage *message, const WeirTable *table,
                                   const guint *places, WeirArena *arena, GError **error);
