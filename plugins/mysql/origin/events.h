/* The events around the rows. Nothing here does I/O, and any bytes are safe to pass in. */
#pragma once

#include "gtids.h"

#define WEIR_MYSQL_HEADER_SIZE 19

typedef enum
{
  WEIR_MYSQL_END_OF_LOG = 0, /* Not an event. */
  WEIR_MYSQL_QUERY_EVENT = 2,
  WEIR_MYSQL_ROTATE_EVENT = 4,
  WEIR_MYSQL_FORMAT_EVENT = 15,
  WEIR_MYSQL_XID_EVENT = 16,
  WEIR_MYSQL_LOAD_QUERY_EVENT = 18,
  WEIR_MYSQL_TABLE_MAP_EVENT = 19,
  WEIR_MYSQL_INCIDENT_EVENT = 26,
  WEIR_MYSQL_HEARTBEAT_EVENT = 27,
  WEIR_MYSQL_GTID_EVENT = 33,
  WEIR_MYSQL_ANONYMOUS_GTID_EVENT = 34,
  WEIR_MYSQL_XA_PREPARE_EVENT = 38,
  WEIR_MYSQL_PAYLOAD_EVENT = 40,
  WEIR_MYSQL_NEW_HEARTBEAT_EVENT = 41,
  WEIR_MYSQL_TAGGED_GTID_EVENT = 42,
  WEIR_MARIADB_GTID_EVENT = 162,
  WEIR_MARIADB_COMPRESSED_QUERY_EVENT = 165,
} WeirMysqlEventType;

typedef struct
{
  guint8 type;
  guint32 time, server_id;
  guint32 size, end; /* @end is 0 for one that the server made up for this connection. */
  guint32 sum;       /* Its last four bytes. */
  gboolean is_ignorable;
  WeirSpan body;
} WeirMysqlEvent;

/* Verifies the checksum. A format event sets @has_checksum for those after it. */
gboolean weir_mysql_event_parse (WeirSpan bytes, gboolean *has_checksum, WeirMysqlEvent *event,
                                 GError **error);

/* Whether it is known to change nothing, or says so itself. */
gboolean weir_mysql_event_is_idle (const WeirMysqlEvent *event);

/* @file is interned. */
gboolean weir_mysql_rotate_parse (WeirSpan body, const char **file, guint64 *offset,
                                  GError **error);

/* What any of the four GTID events says. */
typedef struct
{
  WeirMysqlGtid gtid;
  gint64 time;
  gboolean begins; /* No BEGIN follows, though a COMMIT does. */
} WeirMysqlOpening;

gboolean weir_mysql_is_gtid_event (guint8 type);
gboolean weir_mysql_opening_parse (const WeirMysqlEvent *event, WeirMysqlOpening *opening,
                                   GError **error);

typedef struct
{
  const char *database; /* NULL if there is none. */
  WeirSpan text;
  guint64 sql_mode;
  guint collation; /* Of the text. */
  gboolean has_explicit_timestamps;
  gboolean is_void; /* MariaDB's notice of an ALTER that has only started, or was rolled back. */
} WeirMysqlQuery;

gboolean weir_mysql_is_query_event (guint8 type);
/* @query points into @body, or into @scratch if MariaDB compressed it. */
gboolean weir_mysql_query_parse (guint8 type, WeirSpan body, gboolean is_mariadb,
                                 GByteArray *scratch, WeirMysqlQuery *query, GError **error);

/* Returns: (transfer full): the id as in WeirMysqlStatement. */
char *weir_mysql_xa_prepare_parse (WeirSpan body, gboolean *is_one_phase, GError **error);

/* The start of a table map or a rows event. */
gboolean weir_mysql_peek_table_id (WeirSpan body, guint64 *id, GError **error);
/* Both point into @body. */
gboolean weir_mysql_peek_table_names (WeirSpan body, const char **database, const char **table,
                                      GError **error);

/* MySQL's compressed transactions, which are unpacked an event at a time. */
typedef struct WeirMysqlPayload WeirMysqlPayload;

WeirMysqlPayload *weir_mysql_payload_new (void);
void weir_mysql_payload_free (WeirMysqlPayload *payload);
/* @body must last until its events have been read. */
gboolean weir_mysql_payload_open (WeirMysqlPayload *payload, WeirSpan body, GError **error);
/* After the last event, it gives WEIR_MYSQL_END_OF_LOG. */
gboolean weir_mysql_payload_next (WeirMysqlPayload *payload, WeirMysqlEvent *event, GError **error);
