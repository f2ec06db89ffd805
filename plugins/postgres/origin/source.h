/* The database that the origin reads, which all its parts share. */
#pragma once

#include "../connection.h"
#include "capture.h"

typedef enum
{
  WEIR_PG_BACKLOG_QUERY,
  WEIR_PG_BACKLOG_STREAM,
} WeirPgBacklogMode;

typedef struct
{
  char *url, *slot, *publication;
  WeirPgBacklogMode backlog;
  WeirCapture capture;
} WeirPgConfig;

typedef struct
{
  WeirContext *context;
  WeirPgConfig *config;      /* Its own copy. In a trial, it only copies. */
  WeirPgConnection *catalog; /* For short statements, each its own transaction. */
  char *default_schema, *identity;
  char *slot, *publication;
  guint64 opened_at; /* Where the log ended before the catalog was first read. */
  gboolean has_publication;
  gboolean owns_publication, owns_slot; /* weir made it, or is to. */
} WeirPgSource;

/* Connects and settles the names. It changes nothing. */
gboolean weir_pg_source_open (WeirPgSource *source, WeirContext *context, GError **error);
gboolean weir_pg_source_open_within (WeirPgSource *source, WeirContext *context, gint64 patience,
                                     GError **error);
void weir_pg_source_close (WeirPgSource *source);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (WeirPgSource, weir_pg_source_close)

WeirPgConnection *weir_pg_source_connect (const WeirPgSource *source, gboolean replication,
                                          GError **error);

/* Finds a point after every commit so far, which the stream is sure to reach. */
gboolean weir_pg_source_make_point (const WeirPgSource *source, guint64 *point, GError **error);

/* The query `tree`, for WITH RECURSIVE: the table whose OID is the %s, and its partitions.
 * pg_partition_tree() would lock those. Asking a leaf for its own could cost a scan each. */
#define WEIR_PG_TREE                                                                               \
  " tree (member, kind) AS (SELECT oid, relkind FROM pg_class WHERE oid = %s UNION ALL"            \
  "   SELECT inhrelid, (SELECT relkind FROM pg_class WHERE oid = inhrelid)"                        \
  "   FROM tree JOIN pg_inherits ON inhparent = member WHERE kind = 'p') "

/* Each %I is the next of @texts as an identifier, each %L as a literal and each %s as it is.
 * Replication connections take no parameters. Returns: (transfer full) */
char *weir_pg_spell_sql (const char *sql, const char *const *texts);
/* Both run such SQL. */
PGresult *weir_pg_ask (WeirPgConnection *connection, const char *sql, const char *const *texts,
                       GError **error);
gboolean weir_pg_tell (WeirPgConnection *connection, const char *sql, const char *const *texts,
                       GError **error);
#define WEIR_TEXTS(...) ((const char *const[]){ __VA_ARGS__ })

/* The cell of @result under the heading @name. NULL reads as "", FALSE and 0. */
const char *weir_pg_get_text (const PGresult *result, int row, const char *name);
const char *weir_pg_get_optional (const PGresult *result, int row, const char *name); /* Or NULL. */
gboolean weir_pg_get_boolean (const PGresult *result, int row, const char *name);
gint64 weir_pg_get_number (const PGresult *result, int row, const char *name);
guint64 weir_pg_get_lsn (const PGresult *result, int row, const char *name);

/* A number or an LSN as PostgreSQL spells it. The text lasts as long as the struct. */
typedef struct
{
  char text[24];
} WeirPgDigits;

WeirPgDigits weir_pg_spell_number (gint64 number);
WeirPgDigits weir_pg_spell_lsn (guint64 lsn);
guint64 weir_pg_parse_lsn (const char *text);

gboolean weir_pg_has_sqlstate (const GError *error, const char *sqlstate);

/* What PQgetCopyData() gives. */
typedef char WeirPgCopyData;
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirPgCopyData, PQfreemem)
