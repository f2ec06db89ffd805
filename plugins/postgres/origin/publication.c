#include "publication.h"

#define LOCK_NOT_AVAILABLE "55P03"
#define UNDEFINED_TABLE "42P01"

static char *
make_comment (const WeirPgSource *source, gboolean with_slot)
{
  return g_strdup_printf ("Made by weir for pipeline \"%s\".%s%s",
                          weir_context_get_pipeline_name (source->context),
                          with_slot ? " So was slot " : "", with_slot ? source->slot : "");
}

gboolean
weir_pg_publication_inspect (WeirPgSource *source, GError **error)
{
  g_autofree char *own = make_comment (source, FALSE), *with_slot = make_comment (source, TRUE);
  g_autoptr (PGresult) found = weir_pg_ask (
      source->catalog,
      "SELECT obj_description(oid, 'pg_publication') FROM pg_publication WHERE pubname = %L",
      WEIR_TEXTS (source->publication), error);

  if (found == NULL)
    return FALSE;
  source->has_publication = PQntuples (found) > 0;
  source->owns_publication = !source->has_publication || source->config->publication == NULL
                             || g_str_has_prefix (PQgetvalue (found, 0, 0), own);
  source->owns_slot |= source->has_publication && strcmp (PQgetvalue (found, 0, 0), with_slot) == 0;
  return TRUE;
}

static gboolean
warn_of_omissions (const WeirPgSource *source, GError **error)
{
  g_autoptr (PGresult) omitted = weir_pg_ask (
      source->catalog,
      "SELECT concat_ws(', ', CASE WHEN NOT pubinsert THEN 'inserts' END,"
      "  CASE WHEN NOT pubupdate THEN 'updates' END, CASE WHEN NOT pubdelete THEN 'deletes' END,"
      "  CASE WHEN NOT pubtruncate THEN 'truncates'"
      "       WHEN pubviaroot THEN 'truncates of single partitions' END) "
      "FROM pg_publication WHERE pubname = %L",
      WEIR_TEXTS (source->publication), error);

  if (omitted != NULL && PQntuples (omitted) > 0 && PQgetlength (omitted, 0, 0) > 0)
    weir_context_log (source->context, WEIR_LOG_WARNING, "publication \"%s\" leaves out %s",
                      source->publication, PQgetvalue (omitted, 0, 0));
  return omitted != NULL;
}

gboolean
weir_pg_publication_prepare (WeirPgSource *source, gboolean makes_slot, GError **error)
{
  g_autofree char *comment = make_comment (source, makes_slot || source->owns_slot);
  const char *const *texts = WEIR_TEXTS (source->publication, source->publication, comment);

  if (!source->owns_publication)
    {
      if (makes_slot && !source->owns_slot)
        weir_context_log (source->context, WEIR_LOG_WARNING,
                          "`weir reset` will not drop slot \"%s\", because the slot and the "
                          "publication are both named in the pipeline",
                          source->slot);
      return warn_of_omissions (source, error);
    }

  source->owns_slot |= makes_slot;
  if (source->has_publication)
    return !makes_slot
           || weir_pg_tell (source->catalog, "COMMENT ON PUBLICATION %I IS %L", texts + 1, error);

  /* Changes are published under each partition's own name. Under the root's, the truncation of one
   * partition would not be sent. */
  source->has_publication =
      weir_pg_tell (source->catalog,
                    "CREATE PUBLICATION %I WITH (publish_via_partition_root = false);"
                    "COMMENT ON PUBLICATION %I IS %L",
                    texts, error);
  return source->has_publication;
}

static void
append_name (GString *list, const char *prefix, const char *name)
{
  g_string_append_printf (list, "%s%s%s", list->len > 0 ? ", " : "", prefix, name);
}

static void
append_alter (GString *sql, const WeirPgSource *source, const char *verb, const GString *tables)
{
  if (tables->len == 0)
    return;
  g_string_append (sql, "ALTER PUBLICATION ");
  weir_pg_append_identifier (sql, source->publication);
  g_string_append_printf (sql, " %s TABLE %s;", verb, tables->str);
}

gboolean
weir_pg_publication_update (const WeirPgSource *source, const WeirPgTable *table, gboolean is_read,
                            WeirPgPublicationChange *change, GError **error)
{
  g_autoptr (GString) added = g_string_new (NULL), dropped = g_string_new (NULL);
  g_autoptr (GString) locked = g_string_new (NULL), sql = g_string_new (NULL);
  g_autoptr (GError) cause = NULL;

  *change = WEIR_PG_PUBLICATION_UNCHANGED;
  for (guint i = 0; source->owns_publication && i < table->members->len; i++)
    {
      const WeirPgMember *member = &g_array_index (table->members, WeirPgMember, i);
      gboolean is_wanted = member->is_wanted && weir_pg_table_is_read (table);

      if (is_wanted != member->is_listed)
        append_name (is_wanted ? added : dropped, "ONLY ", member->sql_name);
      if (is_wanted && !member->is_listed && is_read)
        append_name (locked, table->is_partitioned ? "" : "ONLY ", member->sql_name);
    }
  append_alter (sql, source, "DROP", dropped);
  append_alter (sql, source, "ADD", added);
  if (sql->len == 0)
    return TRUE;

  /* If a transaction writes the table both before and after it is added, servers without the fix
   * of 2025 go on treating it as unpublished. The lock rules that out; writers queue behind it, so
   * it is given up soon. The ALTER holds up no writer, and waits until autovacuum has given way. */
  if (locked->len > 0)
    g_string_append_printf (sql, "SET LOCAL lock_timeout = '100ms'; LOCK %s IN SHARE MODE",
                            locked->str);
  *change = weir_pg_tell (source->catalog, "SET LOCAL lock_timeout = '1500ms'; %s",
                          WEIR_TEXTS (sql->str), &cause)
                ? WEIR_PG_PUBLICATION_CHANGED
                : WEIR_PG_PUBLICATION_BLOCKED;
  if (cause == NULL || weir_pg_has_sqlstate (cause, LOCK_NOT_AVAILABLE)
      || weir_pg_has_sqlstate (cause, UNDEFINED_TABLE))
    return TRUE;
  g_propagate_prefixed_error (error, g_steal_pointer (&cause),
                              "could not publish table %s: ", table->sql_name);
  return FALSE;
}

gboolean
weir_pg_publication_drop (const WeirPgSource *source, GError **error)
{
  return !source->has_publication || !source->owns_publication
         || weir_pg_tell (source->catalog, "DROP PUBLICATION %I", WEIR_TEXTS (source->publication),
                          error);
}
