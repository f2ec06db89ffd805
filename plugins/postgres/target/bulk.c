/* Many rows in one statement: COPY for inserts, and a join with arrays for the rest. */
#include "target.h"

#define COPY_PIECE_SIZE ((gsize) 64 * 1024)

/* What follows a backslash for each character that COPY, or an array, must escape. */
static const char copy_escapes[256] = { ['\\'] = '\\', ['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r' };
static const char array_escapes[256] = { ['\\'] = '\\', ['"'] = '"' };

static inline void
append_escaped (GString *out, WeirSpan text, const char escapes[256])
{
  gsize start = 0;

  for (gsize i = 0; i < text.length; i++)
    {
      if (G_LIKELY (escapes[(guint8) text.data[i]] == '\0'))
        continue;
      g_string_append_len (out, text.data + start, (gssize) (i - start));
      g_string_append_c (out, '\\');
      g_string_append_c (out, escapes[(guint8) text.data[i]]);
      start = i + 1;
    }
  g_string_append_len (out, text.data + start, (gssize) (text.length - start));
}

void
weir_pg_append_element (GString *array, const WeirValue *value, WeirArena *arena)
{
  if (value->type == WEIR_TYPE_NULL)
    {
      g_string_append (array, "NULL");
      return;
    }
  g_string_append_c (array, '"');
  append_escaped (array, weir_value_get_text (value, arena), array_escapes);
  g_string_append_c (array, '"');
}

static void
append_names (GString *sql, const WeirSqlSet *set)
{
  for (guint i = 0; i < set->n_columns; i++)
    weir_pg_append_identifier (g_string_append (sql, i == 0 ? " (" : ", "),
                               set->table->columns[set->columns[i]].name);
  g_string_append_c (sql, ')');
}

static gboolean
count_rows (PGresult *result, guint64 *affected)
{
  if (result == NULL)
    return FALSE;
  *affected = g_ascii_strtoull (PQcmdTuples (result), NULL, 10);
  PQclear (result);
  return TRUE;
}

/* Writes rows from *@next on, until the piece is large enough to send. The server refuses a NUL. */
static void
fill_piece (GString *piece, const WeirSqlSet *set, guint *next)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();

  for (g_string_truncate (piece, 0); *next < set->n_rows && piece->len < COPY_PIECE_SIZE; ++*next)
    for (guint i = 0; i < set->n_columns; i++)
      {
        const WeirValue *value = &set->rows[*next][set->columns[i]];

        if (value->type == WEIR_TYPE_NULL)
          g_string_append_len (piece, "\\N", 2);
        else
          append_escaped (piece, weir_value_get_text (value, arena), copy_escapes);
        g_string_append_c (piece, i + 1 < set->n_columns ? '\t' : '\n');
      }
}

static gboolean
copy_in (WeirPgConnection *pg, const WeirSqlSet *set, guint64 *affected, GError **error)
{
  g_autoptr (GString) text = g_string_new ("COPY ");

  append_names (g_string_append (text, set->table->quoted), set);
  if (!weir_pg_execute (pg, g_string_append (text, " FROM STDIN")->str, error))
    return FALSE;

  for (guint next = 0; next < set->n_rows;)
    {
      fill_piece (text, set, &next);
      if (PQputCopyData (pg->conn, text->str, (int) text->len) != 1)
        return weir_pg_fail (pg, NULL, error);
      if (!weir_pg_flush (pg, error))
        return FALSE;
    }
  if (PQputCopyEnd (pg->conn, NULL) != 1)
    return weir_pg_fail (pg, NULL, error);
  return count_rows (weir_pg_finish (pg, error), affected);
}

/* The cast is to a type with no length, since a cast to one with a length cuts values short where
 * an assignment refuses them. */
static void
append_sent (GString *sql, const WeirSqlSet *set, guint column)
{
  g_string_append_printf (sql, "v.c%u::%s", column, set->table->columns[column].base_type);
}

static void
append_table (GString *sql, const char *before, const WeirSqlSet *set)
{
  g_string_append_printf (sql, "%s %s%s t", before, set->table->is_partitioned ? "" : "ONLY ",
                          set->table->quoted);
}

static void
append_arrays (GString *sql, const char *before, const GArray *sent)
{
  g_string_append (sql, before);
  for (guint i = 0; i < sent->len; i++)
    g_string_append_printf (sql, "%sunnest($%u::text[]) c%u", i == 0 ? " (SELECT " : ", ", i + 1,
                            g_array_index (sent, guint, i));
  g_string_append (sql, ") v");
}

static void
append_join (GString *sql, const WeirSqlSet *set)
{
  for (guint i = 0; i < set->n_key; i++)
    {
      weir_pg_append_identifier (g_string_append (sql, i == 0 ? " WHERE t." : " AND t."),
                                 set->table->columns[set->key[i]].name);
      append_sent (g_string_append (sql, " = "), set, set->key[i]);
    }
}

static void
spell (GString *sql, const WeirSqlSet *set, const GArray *sent)
{
  if (set->verb == WEIR_SQL_INSERT_MISSING)
    {
      append_names (g_string_append (g_string_append (sql, "INSERT INTO "), set->table->quoted),
                    set);
      for (guint i = 0; i < set->n_columns; i++)
        append_sent (g_string_append (sql, i == 0 ? " OVERRIDING SYSTEM VALUE SELECT " : ", "), set,
                     set->columns[i]);
      append_arrays (sql, " FROM", sent);
      append_table (sql, " WHERE NOT EXISTS (SELECT FROM", set);
      append_join (sql, set);
      g_string_append_c (sql, ')');
      return;
    }

  append_table (sql,
                set->verb == WEIR_SQL_DELETE ? "DELETE FROM"
                : set->n_columns > 0         ? "UPDATE"
                                             : "SELECT FROM",
                set);
  for (guint i = 0; i < set->n_columns; i++)
    {
      weir_pg_append_identifier (g_string_append (sql, i == 0 ? " SET " : ", "),
                                 set->table->columns[set->columns[i]].name);
      append_sent (g_string_append (sql, " = "), set, set->columns[i]);
    }
  append_arrays (sql,
                 set->verb == WEIR_SQL_DELETE ? " USING"
                 : set->n_columns > 0         ? " FROM"
                                              : ",",
                 sent);
  append_join (sql, set);
}

/* Returns: (transfer full) */
static char *
make_array (const WeirSqlSet *set, guint column, GError **error)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autoptr (GString) array = g_string_new (NULL);

  for (guint i = 0; i < set->n_rows; i++)
    {
      g_string_append_c (array, i == 0 ? '{' : ',');
      weir_pg_append_element (array, &set->rows[i][column], arena);
    }
  g_string_append_c (array, '}');
  return weir_pg_check_text ((WeirSpan){ array->str, array->len }, error)
             ? g_string_free (g_steal_pointer (&array), FALSE)
             : NULL;
}

static gboolean
join_with_arrays (WeirPgConnection *pg, const WeirSqlSet *set, guint64 *affected, GError **error)
{
  g_autoptr (GArray) sent = g_array_new (FALSE, FALSE, sizeof (guint));
  g_autoptr (GPtrArray) arrays = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GString) sql = g_string_new (NULL);

  /* An insert's columns include its key, and an update's do not. */
  g_array_append_vals (sent, set->columns, set->n_columns);
  g_array_append_vals (sent, set->key, set->verb == WEIR_SQL_INSERT_MISSING ? 0 : set->n_key);
  for (guint i = 0; i < sent->len; i++)
    {
      g_ptr_array_add (arrays, make_array (set, g_array_index (sent, guint, i), error));
      if (arrays->pdata[i] == NULL)
        return FALSE;
    }
  g_ptr_array_add (arrays, NULL);

  spell (sql, set, sent);
  return count_rows (weir_pg_query (pg, sql->str, (const char *const *) arrays->pdata, error),
                     affected);
}

gboolean
weir_pg_write_set (WeirSqlConnection *connection, const WeirSqlSet *set, guint64 *affected,
                   GError **error)
{
  return (set->verb == WEIR_SQL_INSERT ? copy_in : join_with_arrays) (
      ((WeirPgTarget *) connection)->pg, set, affected, error);
}
