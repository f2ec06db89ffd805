/* PostgreSQL as a SQL destination. */
#pragma once

#include "connection.h"
#include "sql-dialect.h"

typedef struct
{
  WeirSqlConnection base;
  WeirPgConnection *pg;
  guint64 n_prepared;
  PGresult *row;       /* The open cursor's latest result. */
  gboolean row_is_new; /* The cursor has not given it yet. */
} WeirPgTarget;

/* In WeirSqlColumn.storage. */
typedef enum
{
  WEIR_PG_SCALAR,
  WEIR_PG_ARRAY
} WeirPgStorage;

extern const WeirSqlDriver weir_pg_driver;
extern const WeirSqlDialect weir_pg_dialect;

/* What the driver and the dialect share. The first is for a connection with pinned settings. */
gboolean weir_pg_start_session (WeirSqlConnection *connection, GError **error);
gboolean weir_pg_set_up (WeirSqlConnection *connection, gboolean may_create, GError **error);
gboolean weir_pg_bypass_rules (WeirSqlConnection *connection, gboolean bypass, GError **error);
gboolean weir_pg_classify_any (const char *sqlstate, int number, const char *message,
                               GError **error);

gboolean weir_pg_check_rights (WeirSqlConnection *connection, const char *quoted, gboolean exists,
                               GError **error);
gboolean weir_pg_seize (WeirSqlConnection *connection, gint64 number, gboolean *has_it,
                        GError **error);
gboolean weir_pg_describe_target (WeirSqlConnection *connection, const char *schema,
                                  const char *name, WeirArena *arena, WeirSqlTable **table,
                                  GError **error);
gboolean weir_pg_plan_mends (WeirSqlConnection *connection, const WeirSqlTable *table,
                             const char *definitions, WeirSqlLag lag, WeirArena *arena,
                             GArray *steps, GError **error);
gboolean weir_pg_try_mend (WeirSqlConnection *connection, const char *sql, GError **obstacle,
                           GError **error);
gboolean weir_pg_check_refusal (WeirSqlConnection *connection, const WeirSqlTable *table,
                                const WeirValue *row, const GError *cause, GError **error);
gboolean weir_pg_write_set (WeirSqlConnection *connection, WeirSqlSet *set, guint64 *affected,
                            GError **error);

gboolean weir_pg_open_cursor (WeirSqlConnection *connection, const char *sql, WeirSqlCursor *cursor,
                              GError **error);
gboolean weir_pg_next_row (WeirSqlConnection *connection, WeirSqlCursor *cursor, GError **error);
gboolean weir_pg_drop_cursor (WeirSqlConnection *connection, GError **error);

/* Returns NULL on an error. */
const char **weir_pg_spell_parameters (const WeirValue *values, guint count, WeirArena *arena,
                                       GError **error);
/* Appends an element of an array's text. */
void weir_pg_append_element (GString *array, const WeirValue *value, WeirArena *arena);
/* Fails with a record error if @text holds NUL, at which libpq would cut a parameter short. */
gboolean weir_pg_check_text (WeirSpan text, GError **error);
