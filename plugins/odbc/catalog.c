#include "catalog.h"

typedef enum
{
  TYPES,
  TABLES,
  COLUMNS,
  INDEXES,
  PRIMARY_KEY,
  KEYS_FROM,
  KEYS_TO,
} Subject;

/* Each text may be NULL. For tables and columns, the schema and the name are patterns. */
typedef struct
{
  Subject subject;
  const char *catalog, *schema, *name;
} Question;

/* The columns of the results, from 0, by their names in the standard. */
enum
{
  TABLE_SCHEM = 1,
  TABLE_NAME = 2,
  TABLE_TYPE = 3,

  COLUMN_NAME = 3,
  DATA_TYPE = 4,
  TYPE_NAME = 5,
  NULLABLE = 10,
  COLUMN_DEF = 12,

  NON_UNIQUE = 3,
  INDEX_NAME = 5,
  INDEX_POSITION = 7,
  INDEX_COLUMN_NAME = 8,
  FILTER_CONDITION = 12,

  PK_NAME = 5,
};

#define TEXT_ARGUMENT(text) (SQLCHAR *) (text), (text) != NULL ? SQL_NTS : 0
#define NO_TABLE NULL, 0, NULL, 0, NULL, 0

static guint
get_short_info (const WeirOdbcJob *job, SQLUSMALLINT what)
{
  SQLUSMALLINT value = 0;

  SQLGetInfo (job->connection->handle, what, &value, sizeof value, NULL);
  return value;
}

static gboolean
read_facts (WeirOdbcJob *job, GError **error)
{
  guint column = get_short_info (job, SQL_MAX_COLUMN_NAME_LEN);
  guint table = get_short_info (job, SQL_MAX_TABLE_NAME_LEN);
  SQLUINTEGER schemas = 0, catalogs = 0;

  SQLGetInfo (job->connection->handle, SQL_SCHEMA_USAGE, &schemas, sizeof schemas, NULL);
  SQLGetInfo (job->connection->handle, SQL_CATALOG_USAGE, &catalogs, sizeof catalogs, NULL);
  *(WeirOdbcFacts *) job->data = (WeirOdbcFacts){
    .quote = weir_odbc_get_info (job, SQL_IDENTIFIER_QUOTE_CHAR),
    .escape = weir_odbc_get_info (job, SQL_SEARCH_PATTERN_ESCAPE),
    .catalog = catalogs != 0 ? weir_odbc_get_info (job, SQL_DATABASE_NAME) : NULL,
    .user = weir_odbc_get_info (job, SQL_USER_NAME),
    .max_name_length = column == 0 || table == 0 ? MAX (column, table) : MIN (column, table),
    .has_schemas = (schemas & SQL_SU_DML_STATEMENTS) != 0,
    /* Drivers call quoted names sensitive too readily; those that fold bare names mean it. */
    .ignores_case = get_short_info (job, SQL_QUOTED_IDENTIFIER_CASE) != SQL_IC_SENSITIVE
                    || get_short_info (job, SQL_IDENTIFIER_CASE) > SQL_IC_LOWER,
    .ddl_commits = get_short_info (job, SQL_TXN_CAPABLE) != SQL_TC_ALL,
  };
  return TRUE;
}

const WeirOdbcFacts *
weir_odbc_get_facts (WeirSqlConnection *base, GError **error)
{
  WeirOdbcConnection *connection = (WeirOdbcConnection *) base;
  g_autoptr (WeirOdbcJob) job = NULL;
  WeirOdbcFacts *facts;

  if (connection->facts != NULL)
    return connection->facts;
  job = weir_odbc_job_new (base, read_facts, 0);
  job->data = facts = weir_arena_alloc (connection->arena, sizeof *facts);
  if (!weir_odbc_job_run (&job, error))
    return NULL;

  facts->quote = weir_arena_strdup (connection->arena, facts->quote);
  facts->escape = weir_arena_strdup (connection->arena, facts->escape);
  facts->catalog = weir_arena_strdup (connection->arena, facts->catalog);
  facts->user = weir_arena_strdup (connection->arena, facts->user);
  connection->facts = facts;
  return facts;
}

static SQLRETURN
call_catalog (SQLHSTMT handle, const Question *question)
{
#define THE_TABLE                                                                                  \
  TEXT_ARGUMENT (question->catalog), TEXT_ARGUMENT (question->schema),                             \
      TEXT_ARGUMENT (question->name)

  switch (question->subject)
    {
    case TYPES:
      return SQLGetTypeInfo (handle, SQL_ALL_TYPES);
    case TABLES:
      return SQLTables (handle, THE_TABLE, NULL, 0);
    case COLUMNS:
      return SQLColumns (handle, THE_TABLE, (SQLCHAR *) "%", SQL_NTS);
    case INDEXES:
      return SQLStatistics (handle, THE_TABLE, SQL_INDEX_UNIQUE, SQL_QUICK);
    case PRIMARY_KEY:
      return SQLPrimaryKeys (handle, THE_TABLE);
    case KEYS_FROM:
      return SQLForeignKeys (handle, NO_TABLE, THE_TABLE);
    default:
      return SQLForeignKeys (handle, THE_TABLE, NO_TABLE);
    }
}

/* A driver need not know of keys and indexes. */
static gboolean
answer (WeirOdbcJob *job, GError **error)
{
  WeirOdbcConnection *connection = job->connection;
  const Question *question = job->data;
  g_autoptr (GError) cause = NULL;
  SQLHSTMT handle = NULL;
  guint64 n_rows = 0;

  if (!weir_odbc_check (connection, NULL,
                        SQLAllocHandle (SQL_HANDLE_STMT, connection->handle, &handle), error))
    return FALSE;
  if (weir_odbc_watch (job, handle, &cause)
      && weir_odbc_check (connection, handle, call_catalog (handle, question), &cause))
    weir_odbc_read_rows (job, handle, &n_rows, &cause);
  weir_odbc_watch (job, NULL, NULL);
  SQLFreeHandle (SQL_HANDLE_STMT, handle);

  if (cause == NULL
      || (question->subject >= INDEXES
          && (g_strcmp0 (weir_error_get_sqlstate (cause), "HYC00") == 0
              || g_strcmp0 (weir_error_get_sqlstate (cause), "IM001") == 0)))
    return TRUE;
  g_propagate_error (error, g_steal_pointer (&cause));
  return FALSE;
}

static const char *
copy_argument (const char *text, const char *escape, WeirArena *arena)
{
  g_autoptr (GString) copy = g_string_new (NULL);

  if (text == NULL)
    return NULL;
  for (; *text != '\0'; text++)
    {
      if (*text == '_' || *text == '%' || *text == *escape)
        g_string_append (copy, escape);
      g_string_append_c (copy, *text);
    }
  return weir_arena_strdup (arena, copy->str);
}

/* A NULL @name stands for every table. Names are taken as they are, never as patterns. */
static gboolean
ask (WeirSqlConnection *connection, Subject subject, const char *schema, const char *name,
     WeirArena *arena, WeirSqlRows *rows, GError **error)
{
  const WeirOdbcFacts *facts = weir_odbc_get_facts (connection, error);
  g_autoptr (WeirOdbcJob) job = weir_odbc_job_new (connection, answer, 0);
  Question *question = job->data = weir_arena_alloc (job->arena, sizeof *question);
  const char *escape;

  if (facts == NULL)
    return FALSE;
  escape = subject <= COLUMNS ? facts->escape : "";
  *question = (Question){
    subject,
    facts->catalog != NULL && *facts->catalog != '\0' ? facts->catalog : NULL,
    facts->has_schemas && schema == NULL ? "%" : copy_argument (schema, escape, job->arena),
    name != NULL ? copy_argument (name, escape, job->arena) : "%",
  };
  return weir_odbc_job_get_rows (&job, arena, rows, error);
}

const char *
weir_odbc_get_text (const WeirSqlRows *rows, guint row, guint column)
{
  const char *cell = column < rows->n_columns ? weir_sql_cell (rows, row, column) : NULL;

  return cell != NULL ? cell : "";
}

int
weir_odbc_get_number (const WeirSqlRows *rows, guint row, guint column)
{
  return (int) g_ascii_strtoll (weir_odbc_get_text (rows, row, column), NULL, 10);
}

gboolean
weir_odbc_list_types (WeirSqlConnection *connection, WeirArena *arena, WeirSqlRows *rows,
                      GError **error)
{
  return ask (connection, TYPES, NULL, NULL, arena, rows, error);
}

gboolean
weir_odbc_list_tables (WeirSqlConnection *connection, WeirArena *arena, WeirSqlRows *rows,
                       GError **error)
{
  WeirSqlRows all;

  if (!ask (connection, TABLES, NULL, NULL, arena, &all, error))
    return FALSE;
  *rows = (WeirSqlRows){ .n_columns = 2,
                         .cells = weir_sql_alloc0 (arena, all.n_rows, 2 * sizeof (char *)) };
  for (guint i = 0; i < all.n_rows; i++)
    {
      const char **row = rows->cells + (gsize) rows->n_rows * 2;

      row[0] = *weir_odbc_get_text (&all, i, TABLE_SCHEM) != '\0'
                   ? weir_odbc_get_text (&all, i, TABLE_SCHEM)
                   : NULL;
      row[1] = weir_odbc_get_text (&all, i, TABLE_NAME);
      rows->n_rows += strcmp (weir_odbc_get_text (&all, i, TABLE_TYPE), "TABLE") == 0;
    }
  return TRUE;
}

/* Drivers differ in whether a pattern heeds case, and some cannot escape one. So rows are checked.
 * With no @schema, the user's own is preferred, since it is the default on most databases. */
static int
choose_table (const WeirSqlRows *rows, const char *schema, const char *name, const char *user)
{
  int best = -1, best_rank = 0;

  for (guint i = 0; i < rows->n_rows; i++)
    {
      const char *its_schema = weir_odbc_get_text (rows, i, TABLE_SCHEM);
      int rank = 1 + (strcmp (weir_odbc_get_text (rows, i, TABLE_NAME), name) == 0)
                 + 2 * (g_ascii_strcasecmp (its_schema, user) == 0);

      if (rank <= best_rank
          || g_ascii_strcasecmp (weir_odbc_get_text (rows, i, TABLE_NAME), name) != 0
          || (schema != NULL && g_ascii_strcasecmp (its_schema, schema) != 0))
        continue;
      best = (int) i;
      best_rank = rank;
    }
  return best;
}

/* Leaves the table's name NULL if there is none. */
static gboolean
find_table (WeirSqlConnection *connection, const char *schema, const char *name, WeirArena *arena,
            WeirSqlTable *table, GError **error)
{
  const WeirOdbcFacts *facts = weir_odbc_get_facts (connection, error);
  g_autofree char *lower = g_ascii_strdown (name, -1), *upper = g_ascii_strup (name, -1);
  const char *const spellings[] = { name, lower, upper };

  for (gsize i = 0; facts != NULL && i < G_N_ELEMENTS (spellings) && table->name == NULL; i++)
    {
      WeirSqlRows rows;
      int row;

      if (i > 0 && strcmp (spellings[i], name) == 0)
        continue;
      if (!ask (connection, TABLES, schema, spellings[i], arena, &rows, error))
        return FALSE;
      row = choose_table (&rows, schema, name, facts->user);
      if (row < 0)
        continue;
      table->schema =
          facts->has_schemas ? weir_odbc_get_text (&rows, (guint) row, TABLE_SCHEM) : NULL;
      table->name = weir_odbc_get_text (&rows, (guint) row, TABLE_NAME);
    }
  return facts != NULL;
}

/* Only integers are known to be equal just when they are spelt alike. A column whose values come
 * from the database has no mark of that, and need not show a default. */
static gboolean
read_columns (WeirSqlConnection *connection, WeirSqlTable *table, WeirArena *arena, GError **error)
{
  WeirSqlRows rows;

  if (!ask (connection, COLUMNS, table->schema, table->name, arena, &rows, error))
    return FALSE;
  table->columns = weir_sql_alloc0 (arena, rows.n_rows, sizeof *table->columns);
  for (guint i = 0; i < rows.n_rows; i++)
    {
      const char *fallback = weir_odbc_get_text (&rows, i, COLUMN_DEF);
      const char *type_name = weir_odbc_get_text (&rows, i, TYPE_NAME);
      WeirType type = weir_odbc_map_type (weir_odbc_get_number (&rows, i, DATA_TYPE), type_name);
      gboolean has_default = *fallback != '\0' && g_ascii_strcasecmp (fallback, "NULL") != 0;

      if (strcmp (weir_odbc_get_text (&rows, i, TABLE_NAME), table->name) != 0
          || (table->schema != NULL
              && strcmp (weir_odbc_get_text (&rows, i, TABLE_SCHEM), table->schema) != 0))
        continue;
      table->columns[table->n_columns++] = (WeirSqlColumn){
        .name = weir_odbc_get_text (&rows, i, COLUMN_NAME),
        .type = type,
        .native_type = type_name,
        .base_type = type_name,
        .reset_sql = has_default ? "DEFAULT" : "NULL",
        .equality = type == WEIR_TYPE_INTEGER ? WEIR_SQL_EQUALITY_INTEGER : WEIR_SQL_EQUALITY_LOOSE,
        .is_required = strcmp (weir_odbc_get_text (&rows, i, NULLABLE), "0") == 0,
        .has_default = has_default,
        .storage = weir_odbc_get_number (&rows, i, DATA_TYPE),
      };
    }
  return TRUE;
}

/* SQLite has no SET ... = DEFAULT, and its driver takes the quotes off a default. */
static gboolean
read_sqlite_defaults (WeirSqlConnection *connection, WeirSqlTable *table, WeirArena *arena,
                      GError **error)
{
  WeirSqlRows rows;

  if (!weir_sql_ask (connection, "SELECT dflt_value FROM pragma_table_info(?1) ORDER BY cid",
                     table->name, arena, &rows, error))
    return FALSE;
  for (guint i = 0; i < MIN (rows.n_rows, table->n_columns); i++)
    if (rows.cells[i] != NULL)
      table->columns[i].reset_sql = weir_arena_printf (arena, "(%s)", rows.cells[i]);
  return TRUE;
}

/* Returns FALSE for an expression. */
static gboolean
add_to_unique (const WeirSqlTable *table, WeirSqlUnique *unique, const char *name)
{
  for (guint i = 0; i < table->n_columns && unique->n_columns < table->n_columns; i++)
    if (strcmp (table->columns[i].name, name) == 0)
      {
        unique->columns[unique->n_columns++] = i;
        return TRUE;
      }
  return FALSE;
}

static WeirSqlUnique *
start_unique (WeirSqlTable *table, const char *name, WeirArena *arena)
{
  table->uniques[table->n_uniques] = (WeirSqlUnique){
    .columns = weir_sql_alloc0 (arena, table->n_columns, sizeof (guint)),
    .name = *name != '\0' ? name : NULL,
  };
  return &table->uniques[table->n_uniques++];
}

static void
take_indexes (WeirSqlTable *table, const WeirSqlRows *rows, WeirArena *arena)
{
  WeirSqlUnique *unique = NULL;
  gboolean is_plain = TRUE;

  for (guint i = 0; i < rows->n_rows; i++)
    {
      const char *name = weir_odbc_get_text (rows, i, INDEX_NAME);

      if (strcmp (weir_odbc_get_text (rows, i, NON_UNIQUE), "0") != 0)
        continue;
      if (unique == NULL || weir_odbc_get_number (rows, i, INDEX_POSITION) <= 1)
        {
          unique = start_unique (table, name, arena);
          is_plain = *weir_odbc_get_text (rows, i, FILTER_CONDITION) == '\0';
        }
      is_plain = is_plain
                 && add_to_unique (table, unique, weir_odbc_get_text (rows, i, INDEX_COLUMN_NAME));
      if (!is_plain)
        unique->n_columns = 0;
    }
}

/* Drivers list a primary key in the wrong order, or not at all, so its index is preferred. MySQL's
 * is known by its name. */
static void
take_primary_key (WeirSqlTable *table, const WeirSqlRows *rows, WeirArena *arena)
{
  WeirSqlUnique *listed =
      start_unique (table, rows->n_rows > 0 ? weir_odbc_get_text (rows, 0, PK_NAME) : "", arena);

  for (guint i = 0; i < rows->n_rows; i++)
    add_to_unique (table, listed, weir_odbc_get_text (rows, i, COLUMN_NAME));
  for (WeirSqlUnique *index = table->uniques; index < listed; index++)
    {
      gboolean is_same = listed->n_columns > 0 && index->n_columns == listed->n_columns;

      for (guint i = 0; i < index->n_columns; i++)
        is_same &= weir_sql_unique_has (listed, index->columns[i]);
      if (!is_same && (listed->n_columns > 0 || g_strcmp0 (index->name, "PRIMARY") != 0))
        continue;
      index->is_primary = TRUE;
      table->n_uniques--;
      return;
    }
  listed->is_primary = TRUE;
  table->n_uniques -= listed->n_columns == 0;
}

gboolean
weir_odbc_describe (WeirSqlConnection *connection, const char *schema, const char *name,
                    WeirArena *arena, WeirSqlTable **table, GError **error)
{
  WeirSqlTable *made = weir_sql_alloc0 (arena, 1, sizeof *made);
  WeirSqlRows indexes, primary, from, to;

  *table = NULL;
  if (!find_table (connection, schema, name, arena, made, error))
    return FALSE;
  if (made->name == NULL)
    return TRUE;
  if (!read_columns (connection, made, arena, error)
      || (((WeirOdbcConnection *) connection)->source.family == WEIR_ODBC_SQLITE
          && !read_sqlite_defaults (connection, made, arena, error))
      || !ask (connection, INDEXES, made->schema, made->name, arena, &indexes, error)
      || !ask (connection, PRIMARY_KEY, made->schema, made->name, arena, &primary, error)
      || !ask (connection, KEYS_FROM, made->schema, made->name, arena, &from, error)
      || !ask (connection, KEYS_TO, made->schema, made->name, arena, &to, error))
    return FALSE;

  made->uniques = weir_sql_alloc0 (arena, indexes.n_rows + 1, sizeof *made->uniques);
  take_indexes (made, &indexes, arena);
  take_primary_key (made, &primary, arena);
  made->has_rules = from.n_rows + to.n_rows > 0;
  made->has_checks = made->may_hide_rules = TRUE;
  *table = made;
  return TRUE;
}
