/* Where the types and partitions of a target table lag behind the source's, and what mends that. */
#include "definitions.h"
#include "target.h"

static const char namesake_sql[] =
    "SELECT to_regnamespace(quote_ident($1)) IS NULL, relkind IN ('r', 'p') AND NOT relispartition,"
    "  obj_description(c.oid, 'pg_class') LIKE '" WEIR_SQL_MADE_MARK "%' "
    "FROM to_regclass(format('%I.%I', $1::text, $2::text)) AS named"
    "  LEFT JOIN pg_class c ON c.oid = named";

typedef struct
{
  WeirSqlConnection *connection;
  WeirArena *arena;
  WeirPgDefinitions wanted, found;
  GHashTable *index; /* Of both: see put(). */
  GArray *steps;
} Plan;

/* @kind says what @a and @b are. */
static void
put (Plan *plan, const char *kind, const char *a, const char *b, gconstpointer value)
{
  g_hash_table_insert (plan->index, g_strdup_printf ("%s %zu %s%s", kind, strlen (a), a, b),
                       (gpointer) value);
}

static gconstpointer
get (const Plan *plan, const char *kind, const char *a, const char *b)
{
  g_autofree char *key = g_strdup_printf ("%s %zu %s%s", kind, strlen (a), a, b);

  return g_hash_table_lookup (plan->index, key);
}

static const char *
quote (const Plan *plan, const char *text, char mark)
{
  g_autoptr (GString) quoted = g_string_new (NULL);

  (mark == '"' ? weir_pg_append_identifier : weir_pg_append_literal) (quoted, text);
  return weir_arena_strdup (plan->arena, quoted->str);
}

static const char *
quote_table (const Plan *plan, const WeirPgPartition *table)
{
  return weir_arena_printf (plan->arena, "%s.%s", quote (plan, table->schema, '"'),
                            quote (plan, table->name, '"'));
}

G_GNUC_PRINTF (2, 3)
static WeirSqlMend *
add_step (Plan *plan, const char *format, ...)
{
  g_autofree char *sql = NULL;
  va_list arguments;

  va_start (arguments, format);
  sql = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  g_array_append_vals (plan->steps, &(WeirSqlMend){ weir_arena_strdup (plan->arena, sql) }, 1);
  return &g_array_index (plan->steps, WeirSqlMend, plan->steps->len - 1);
}

/* What the target calls a label of the source's, or NULL if it lacks it. */
static const char *
find_label (const Plan *plan, const WeirPgTypeMember *label)
{
  const WeirPgTypeMember *found = get (plan, "member", label->type, label->name);

  if (found == NULL && label->former_hash != NULL)
    {
      found = get (plan, "hash", label->type, label->former_hash);
      if (found != NULL && get (plan, "wanted", label->type, found->name) != NULL)
        return NULL;
    }
  return found != NULL ? found->name : NULL;
}

static void
plan_labels (Plan *plan, const WeirPgTypeMember *labels, guint count)
{
  const char *first = NULL;

  for (guint i = 0; first == NULL && i < count; i++)
    first = find_label (plan, &labels[i]);
  for (guint i = 0; i < count; i++)
    {
      const char *found = find_label (plan, &labels[i]);
      const char *name = quote (plan, labels[i].name, '\'');
      const char *neighbour = i > 0 ? labels[i - 1].name : first;

      if (found == NULL)
        add_step (plan, "ALTER TYPE %s ADD VALUE IF NOT EXISTS %s%s%s", labels->type, name,
                  neighbour == NULL ? ""
                  : i > 0           ? " AFTER "
                                    : " BEFORE ",
                  neighbour != NULL ? quote (plan, neighbour, '\'') : "");
      else if (strcmp (found, labels[i].name) != 0)
        add_step (plan, "ALTER TYPE %s RENAME VALUE %s TO %s", labels->type,
                  quote (plan, found, '\''), name);
    }
}

static guint
count_members (const WeirPgTypeMember *first, const WeirPgDefinitions *all)
{
  const WeirPgTypeMember *end = first;

  while (end < all->members + all->n_members && strcmp (end->type, first->type) == 0)
    end++;
  return (guint) (end - first);
}

/* A value's text has its fields by position, so only those at the end can be added. */
static void
plan_fields (Plan *plan, const WeirPgTypeMember *fields, guint count, const WeirPgTypeMember *found)
{
  guint n_found = count_members (found, &plan->found);

  for (guint i = 0; i < count; i++)
    {
      if (i >= n_found)
        add_step (plan, "ALTER TYPE %s ADD ATTRIBUTE %s %s", fields->type,
                  quote (plan, fields[i].name, '"'), fields[i].field_type);
      else if (strcmp (fields[i].name, found[i].name) != 0)
        return;
    }
}

static void
plan_types (Plan *plan)
{
  for (guint i = plan->found.n_members; i-- > 0;)
    {
      const WeirPgTypeMember *member = &plan->found.members[i];

      put (plan, "type", member->type, "", member);
      put (plan, "member", member->type, member->name, member);
      put (plan, "hash", member->type, member->hash, member);
    }
  for (guint i = 0; i < plan->wanted.n_members; i++)
    put (plan, "wanted", plan->wanted.members[i].type, plan->wanted.members[i].name, plan);

  for (guint i = 0, count; i < plan->wanted.n_members; i += count)
    {
      const WeirPgTypeMember *members = &plan->wanted.members[i];
      const WeirPgTypeMember *found = get (plan, "type", members->type, "");

      count = count_members (members, &plan->wanted);
      if (found != NULL && found->field_type == NULL && members->field_type == NULL)
        plan_labels (plan, members, count);
      else if (found != NULL && found->field_type != NULL && members->field_type != NULL)
        plan_fields (plan, members, count, found);
    }
}

/* Partitions that share their root's schema do so in the target too, whatever it is called. */
static WeirPgPartition
map_partition (const Plan *plan, const WeirPgPartition *wanted)
{
  WeirPgPartition mapped = *wanted;

  if (strcmp (wanted->schema, plan->wanted.partitions->schema) == 0)
    mapped.schema = plan->found.partitions->schema;
  return mapped;
}

/* Only those that the source had: any other partition is the user's own. */
static void
plan_losses (Plan *plan)
{
  for (guint i = 1; i < plan->wanted.n_partitions; i++)
    {
      WeirPgPartition wanted = map_partition (plan, &plan->wanted.partitions[i]);

      put (plan, "wanted", wanted.schema, wanted.name, &plan->wanted.partitions[i]);
    }
  for (guint i = 0; i < plan->wanted.n_lost; i++)
    {
      WeirPgPartition lost = map_partition (plan, &plan->wanted.lost[i]);
      const WeirPgPartition *found = get (plan, "name", lost.schema, lost.name);
      const WeirPgPartition *again = get (plan, "wanted", lost.schema, lost.name);
      const char *quoted = quote_table (plan, &lost);
      WeirSqlMend *step;

      if (found == NULL
          || (again != NULL && strcmp (again->bound, found->bound) == 0
              && g_strcmp0 (again->key, found->key) == 0))
        continue;
      step = add_step (plan, "ALTER TABLE %s DETACH PARTITION %s%s%s",
                       quote_table (plan, get (plan, "oid", found->parent, "")), quoted,
                       lost.oid == NULL ? "; DROP TABLE " : "", lost.oid == NULL ? quoted : "");
      step->schema = lost.schema;
      step->name = lost.name;
    }
}

/* Sets @is_made unless the partition's own partitions are still to be looked at. A table that weir
 * made lacks the checks and generated columns that it would need to be attached. */
static gboolean
plan_partition (Plan *plan, const WeirPgPartition *parent, const WeirPgPartition *wanted,
                gboolean *is_made, GError **error)
{
  const char *quoted = quote_table (plan, wanted), *before = "";
  gboolean exists;
  WeirSqlMend *step;
  WeirSqlRows namesake;

  if (!plan->connection->driver->query (plan->connection, namesake_sql,
                                        (const char *const[]){ wanted->schema, wanted->name, NULL },
                                        plan->arena, &namesake, error))
    return FALSE;
  exists = g_strcmp0 (namesake.cells[1], "t") == 0;
  *is_made = !exists || g_strcmp0 (namesake.cells[2], "t") == 0;
  if (g_strcmp0 (namesake.cells[0], "t") == 0)
    before = weir_arena_printf (plan->arena, "CREATE SCHEMA IF NOT EXISTS %s; ",
                                quote (plan, wanted->schema, '"'));
  else if (exists)
    before = weir_arena_printf (plan->arena, "DROP TABLE %s; ", quoted);

  step = *is_made ? add_step (plan, "%sCREATE TABLE %s PARTITION OF %s %s%s%s", before, quoted,
                              quote_table (plan, parent), wanted->bound,
                              wanted->key != NULL ? " PARTITION BY " : "",
                              wanted->key != NULL ? wanted->key : "")
                  : add_step (plan, "ALTER TABLE %s ATTACH PARTITION %s %s",
                              quote_table (plan, parent), quoted, wanted->bound);
  step->schema = wanted->schema;
  step->name = exists ? wanted->name : NULL;
  return TRUE;
}

/* A partition is there if its parent has one with its bounds, or else with its name. */
static gboolean
plan_partitions (Plan *plan, GError **error)
{
  put (plan, "twin", plan->wanted.partitions->oid, "", plan->found.partitions);
  for (guint i = 1; i < plan->wanted.n_partitions; i++)
    {
      WeirPgPartition wanted = map_partition (plan, &plan->wanted.partitions[i]);
      const WeirPgPartition *parent = get (plan, "twin", wanted.parent, ""), *twin = NULL;
      gboolean is_made = FALSE;

      if (parent == NULL)
        continue;
      if (parent->oid != NULL)
        twin = get (plan, "bound", parent->oid, wanted.bound);
      if (twin == NULL)
        twin = get (plan, "name", wanted.schema, wanted.name);
      if (twin == NULL && !plan_partition (plan, parent, &wanted, &is_made, error))
        return FALSE;
      if (is_made)
        twin = memcpy (
            weir_arena_alloc (plan->arena, sizeof wanted),
            &(WeirPgPartition){ .schema = wanted.schema, .name = wanted.name, .key = wanted.key },
            sizeof wanted);
      if (twin != NULL && g_strcmp0 (twin->key, wanted.key) == 0)
        put (plan, "twin", wanted.oid, "", twin);
    }
  return TRUE;
}

gboolean
weir_pg_plan_mends (WeirSqlConnection *connection, const WeirSqlTable *table,
                    const char *definitions, WeirSqlLag lag, WeirArena *arena, GArray *steps,
                    GError **error)
{
  g_autoptr (GHashTable) index = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  Plan plan = { connection, arena, weir_pg_parse_definitions (definitions, arena), .index = index,
                .steps = steps };
  g_autofree char *sql = NULL;
  WeirSqlRows found;

  if (lag == WEIR_SQL_LAG_TYPES
          ? plan.wanted.n_members == 0
          : !table->is_partitioned
                || (lag == WEIR_SQL_LAG_LOSSES ? plan.wanted.n_lost : plan.wanted.n_partitions)
                       == 0)
    return TRUE;
  sql = weir_pg_spell_definitions_query (table->quoted, NULL);
  if (!connection->driver->execute (connection, "SET search_path = ''", error)
      || !weir_sql_ask (connection, sql, NULL, arena, &found, error)
      || !connection->driver->execute (connection, "RESET search_path", error))
    return FALSE;
  plan.found = weir_pg_parse_definitions (found.n_rows > 0 ? found.cells[0] : NULL, arena);
  if (lag == WEIR_SQL_LAG_TYPES)
    {
      plan_types (&plan);
      return TRUE;
    }

  if (plan.found.n_partitions == 0
      || g_strcmp0 (plan.found.partitions->key, plan.wanted.partitions->key) != 0)
    return TRUE;
  put (&plan, "oid", plan.found.partitions->oid, "", plan.found.partitions);
  for (guint i = 1; i < plan.found.n_partitions; i++)
    {
      const WeirPgPartition *partition = &plan.found.partitions[i];

      put (&plan, "oid", partition->oid, "", partition);
      put (&plan, "name", partition->schema, partition->name, partition);
      put (&plan, "bound", partition->parent, partition->bound, partition);
    }
  if (lag == WEIR_SQL_LAG_PARTITIONS)
    return plan_partitions (&plan, error);
  plan_losses (&plan);
  return TRUE;
}

/* In turn: other bounds overlap, the default partition has such rows, the name is taken, the
 * parent was not made, something depends on the table, and a deferred check waits on it. */
gboolean
weir_pg_try_mend (WeirSqlConnection *connection, const char *sql, GError **obstacle, GError **error)
{
  static const char *const obstacles[] = { "42P17", "23514", "42P07", "42P01",
                                           "2BP01", "55006", NULL };
  g_autofree char *guarded = g_strconcat ("SAVEPOINT weir_mend;", sql, "; RELEASE weir_mend", NULL);
  g_autoptr (GError) cause = NULL;
  const char *sqlstate;

  if (connection->driver->execute (connection, guarded, &cause))
    return TRUE;
  sqlstate = weir_error_get_sqlstate (cause);
  if (sqlstate == NULL || !g_strv_contains (obstacles, sqlstate))
    {
      g_propagate_error (error, g_steal_pointer (&cause));
      return FALSE;
    }
  g_propagate_error (obstacle, g_steal_pointer (&cause));
  return connection->driver->execute (connection, "ROLLBACK TO weir_mend; RELEASE weir_mend",
                                      error);
}

static gboolean
check_value (WeirSqlConnection *connection, const WeirSqlColumn *column, const WeirValue *value,
             GError **error)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autoptr (GError) refusal = NULL;
  g_autofree char *shown = weir_value_describe (value);
  g_autofree char *type =
      g_strndup (column->base_type,
                 strlen (column->base_type) - (g_str_has_suffix (column->base_type, "[]") ? 2 : 0));
  WeirSpan text = weir_value_get_text (value, arena);
  WeirSqlRows cast;

  if (!connection->driver->execute (connection, "SAVEPOINT weir_value", error))
    return FALSE;
  weir_sql_ask (connection, weir_arena_printf (arena, "SELECT $1::%s", column->base_type),
                weir_arena_copy (arena, text.data, text.length), arena, &cast, &refusal);
  if (!connection->driver->execute (connection, "ROLLBACK TO weir_value; RELEASE weir_value",
                                    error))
    return FALSE;
  if (refusal == NULL)
    return TRUE;
  weir_fail (error, WEIR_ERROR_FATAL,
             "type %s differs from the source's, so column \"%s\" cannot hold %s: %s", type,
             column->name, shown, refusal->message);
  return weir_hint (error, "Alter it as at the source, and run again.");
}

/* Only users' types have a schema. */
gboolean
weir_pg_check_refusal (WeirSqlConnection *connection, const WeirSqlTable *table,
                       const WeirValue *row, const GError *cause, GError **error)
{
  const char *sqlstate = weir_error_get_sqlstate (cause);

  if (weir_error_has_code (cause, "no_partition"))
    {
      weir_fail (error, WEIR_ERROR_FATAL, "table %s lacks a partition: %s", table->quoted,
                 cause->message);
      return weir_hint (error, "Give it one that takes this row, and run again.");
    }
  for (guint i = 0; g_strcmp0 (sqlstate, "22P02") == 0 && i < table->n_columns; i++)
    if (row[i].type > WEIR_TYPE_NULL && strchr (table->columns[i].base_type, '.') != NULL
        && !check_value (connection, &table->columns[i], &row[i], error))
      return FALSE;
  return TRUE;
}
