#include "sql-tables.h"

#define ATTACHMENTS_TABLE WEIR_OWN_COLLECTIONS "attachments"

#define N_HASH_DIGITS 16

/* Well within a value of SQLite and a JSONB of PostgreSQL, however much of it must be escaped. */
#define MAX_SIZE ((gsize) 128 * 1024 * 1024)

/* The GLOB spares most documents a parse. */
static const WeirSqlStoreFlavour sqlite = {
  .text_type = "TEXT",
  .json_type = "JSON",
  .bytes_type = "BLOB",
  .expiry = "json_extract(doc, '$.\"@metadata\".\"@expires\"')",
  .may_expire = "doc GLOB '*@expires*'",
  .load_head = "SELECT j.key, t.doc FROM json_each(?1) j CROSS JOIN ",
  .load_tail = " t ON t.id = j.value",
  .peek_tail = " t ON t.id = j.value",
  .reserved_prefix = "sqlite_",
  .max_id = G_MAXSIZE,
  .limits = { MAX_SIZE, MAX_SIZE },
};

/* An index entry holds 2,704 bytes, and an attachment's has its name too. */
static const WeirSqlStoreFlavour postgres = {
  .text_type = "text COLLATE \"C\"",
  .json_type = "jsonb",
  .bytes_type = "bytea",
  .expiry = "((doc -> '@metadata' ->> '@expires') COLLATE \"C\")",
  .may_expire = "doc -> '@metadata' ->> '@expires' IS NOT NULL",
  .load_head = "SELECT j.n - 1, t.doc FROM json_array_elements_text($1::json) WITH ORDINALITY "
               "j (id, n), LATERAL (SELECT doc FROM ",
  .load_tail = " WHERE id = j.id FOR NO KEY UPDATE) t",
  .peek_tail = " WHERE id = j.id OFFSET 0) t",
  .max_id = 2048,
  .limits = { MAX_SIZE, MAX_SIZE, .refuses_nul = TRUE, .max_attachment_name = 512,
              .max_digits = 16383 },
};

typedef struct
{
  guint n_key, n_columns;
  struct
  {
    const char *name;
    WeirType type;
  } columns[4];
} Layout;

static const Layout document_layout = { 1,
                                        2,
                                        { { "id", WEIR_TYPE_STRING }, { "doc", WEIR_TYPE_JSON } } };
static const Layout attachment_layout = { 2,
                                          4,
                                          { { "id", WEIR_TYPE_STRING },
                                            { "name", WEIR_TYPE_STRING },
                                            { "content_type", WEIR_TYPE_STRING },
                                            { "content", WEIR_TYPE_BYTES } } };

void
weir_document_tables_init (WeirDocumentTables *tables, WeirSqlSession *session)
{
  *tables = (WeirDocumentTables){
    .session = session,
    .flavour = session->dialect->lexicon == WEIR_SQL_LEXICON_POSTGRES ? &postgres : &sqlite,
    .arena = weir_arena_new (),
    .known = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL),
  };
}

void
weir_document_tables_clear (WeirDocumentTables *tables)
{
  g_hash_table_unref (tables->known);
  weir_arena_unref (tables->arena);
}

static gboolean
is_missing (gpointer name, gpointer table, gpointer data)
{
  return table == NULL;
}

void
weir_document_tables_forget_missing (WeirDocumentTables *tables)
{
  g_hash_table_foreach_remove (tables->known, is_missing, NULL);
}

static const char *
define (const WeirSqlStoreFlavour *flavour, const Layout *layout, WeirArena *arena)
{
  const char *text = flavour->text_type;

  if (layout == &document_layout)
    return weir_arena_printf (arena, "id %s PRIMARY KEY, doc %s NOT NULL", text,
                              flavour->json_type);
  return weir_arena_printf (
      arena, "id %s, name %s, content_type %s, content %s NOT NULL, PRIMARY KEY (id, name)", text,
      text, text, flavour->bytes_type);
}

/* A name that is @name's alone, whatever the database makes of case and length. */
static const char *
derive_name (const WeirDocumentTables *tables, const char *prefix, const char *name,
             WeirArena *arena)
{
  g_autofree char *hash = g_compute_checksum_for_string (G_CHECKSUM_SHA256, name, -1);
  gsize room = tables->session->dialect->max_name_length - strlen (prefix) - 1 - N_HASH_DIGITS;
  const char *end;

  g_utf8_validate_len (name, MIN (strlen (name), room), &end);
  return weir_arena_printf (arena, "%s%.*s_%.*s", prefix, (int) (end - name), name, N_HASH_DIGITS,
                            hash);
}

/* Where names differ by case, a table in another case is someone else's. */
static gboolean
describe (WeirDocumentTables *tables, const char *name, WeirArena *arena, WeirSqlTable **table,
          GError **error)
{
  WeirSqlSession *session = tables->session;

  if (!weir_sql_describe (session, session->connection->default_schema, name, arena, table, error))
    return FALSE;
  if (*table != NULL && !session->dialect->ignores_case && strcmp ((*table)->name, name) != 0)
    *table = NULL;
  return TRUE;
}

/* Returns the @table's column for one of the layout, or NULL if it has none that fits. */
static const WeirSqlColumn *
find_column (const WeirSqlTable *table, const Layout *layout, guint index)
{
  const WeirSqlUnique *key = weir_sql_get_primary_key (table);

  for (guint i = 0; key != NULL && key->n_columns == layout->n_key && i < table->n_columns; i++)
    {
      const WeirSqlColumn *column = &table->columns[i];

      if (strcmp (column->name, layout->columns[index].name) == 0
          && column->type == layout->columns[index].type && !column->is_generated
          && (index >= layout->n_key
              || (weir_sql_unique_has (key, i) && column->equality == WEIR_SQL_EQUALITY_TEXT)))
        return column;
    }
  return NULL;
}

/* A table may have further columns, if they fill themselves. */
static gboolean
check_shape (const WeirDocumentTables *tables, const WeirSqlTable *table, const Layout *layout,
             WeirArena *arena, GError **error)
{
  gboolean fits = TRUE;
  guint n_demanding = 0;

  for (guint i = 0; i < table->n_columns; i++)
    n_demanding += table->columns[i].is_required && !table->columns[i].has_default;
  for (guint i = 0; fits && i < layout->n_columns; i++)
    {
      const WeirSqlColumn *column = find_column (table, layout, i);

      fits = column != NULL;
      n_demanding -= fits && column->is_required && !column->has_default;
    }
  if (fits && n_demanding == 0)
    return TRUE;

  weir_fail (error, WEIR_ERROR_FATAL, "table %s exists, and has not the shape to hold %s",
             table->quoted, layout == &document_layout ? "documents" : "attachments");
  return weir_hint (error, "Rename the table%s, or give it the columns (%s).",
                    layout == &document_layout ? " or the collection" : "",
                    define (tables->flavour, layout, arena));
}

/* Sets the @name that a collection's table has or is to have, and @table if it exists. */
static gboolean
locate (WeirDocumentTables *tables, const char *collection, WeirArena *arena, const char **name,
        WeirSqlTable **table, GError **error)
{
  const WeirSqlDialect *dialect = tables->session->dialect;
  const char *reserved = tables->flavour->reserved_prefix;
  gboolean is_usable =
      strlen (collection) <= dialect->max_name_length
      && (reserved == NULL || g_ascii_strncasecmp (collection, reserved, strlen (reserved)) != 0);

  /* The derived name goes first, since the table that once took the plain one may be gone. */
  *name = derive_name (tables, "_", collection, arena);
  *table = NULL;
  if ((!is_usable || dialect->ignores_case) && !describe (tables, *name, arena, table, error))
    return FALSE;
  if (!is_usable || *table != NULL)
    return TRUE;

  if (!describe (tables, collection, arena, table, error))
    return FALSE;
  if (*table == NULL || strcmp ((*table)->name, collection) == 0)
    {
      *name = collection;
      return TRUE;
    }
  return check_shape (tables, g_steal_pointer (table), &document_layout, arena, error);
}

static gboolean
create (WeirDocumentTables *tables, const char *name, const Layout *layout, WeirArena *arena,
        GError **error)
{
  WeirSqlSession *session = tables->session;
  const char *schema = session->connection->default_schema;
  const char *quoted = weir_sql_quote_table (session, schema, name, arena);
  const char *index = weir_sql_quote_table (
      session, NULL, derive_name (tables, WEIR_OWN_COLLECTIONS "expiry_", name, arena), arena);

  /* A table that was renamed has kept its index, and the name of that. */
  const char *index_sql = weir_arena_printf (
      arena, "DROP INDEX IF EXISTS %s; CREATE INDEX %s ON %s (%s, id) WHERE %s", index, index,
      quoted, tables->flavour->expiry, tables->flavour->may_expire);

  return (weir_sql_session_create_table (session, schema, quoted,
                                         define (tables->flavour, layout, arena), TRUE, error)
          && (layout != &document_layout
              || session->driver->execute (session->connection, index_sql, error)))
         || weir_sql_escalate (error, "could not make table %s", quoted);
}

static const WeirSqlTable *
keep (WeirDocumentTables *tables, const WeirSqlTable *found, const Layout *layout)
{
  WeirSqlTable *table = weir_arena_alloc (tables->arena, sizeof *table);

  *table = (WeirSqlTable){
    .quoted = weir_arena_strdup (tables->arena, found->quoted),
    .n_columns = layout->n_columns,
    .columns = weir_arena_alloc (tables->arena, layout->n_columns * sizeof *table->columns),
    .is_partitioned = found->is_partitioned,
    .has_checks = found->n_uniques > 1,
  };
  for (guint i = 0; i < layout->n_columns; i++)
    table->columns[i] = (WeirSqlColumn){
      .name = layout->columns[i].name,
      .base_type = weir_arena_strdup (tables->arena, find_column (found, layout, i)->base_type),
    };
  return table;
}

gboolean
weir_document_tables_find (WeirDocumentTables *tables, const char *collection, gboolean may_create,
                           const WeirSqlTable **table, GError **error)
{
  const Layout *layout = collection != NULL ? &document_layout : &attachment_layout;
  const char *key = collection != NULL ? collection : "/", *name = ATTACHMENTS_TABLE;
  g_autoptr (WeirArena) arena = NULL;
  WeirSqlTable *found = NULL;

  *table = g_hash_table_lookup (tables->known, key);
  if (*table != NULL || (!may_create && g_hash_table_contains (tables->known, key)))
    return TRUE;

  arena = weir_arena_new ();
  if (collection != NULL ? !locate (tables, collection, arena, &name, &found, error)
                         : !describe (tables, name, arena, &found, error))
    return FALSE;
  if (found == NULL && may_create)
    {
      if (!create (tables, name, layout, arena, error)
          || !describe (tables, name, arena, &found, error))
        return FALSE;
      if (collection != NULL && name != collection)
        weir_context_log (tables->session->context, WEIR_LOG_INFO,
                          "collection \"%s\" goes to table \"%s\", as no table can have its name",
                          collection, name);
    }
  if (found != NULL && !check_shape (tables, found, layout, arena, error))
    return FALSE;

  *table = found != NULL ? keep (tables, found, layout) : NULL;
  g_hash_table_insert (tables->known, g_strdup (key), (gpointer) *table);
  return TRUE;
}
