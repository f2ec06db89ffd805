#include "signature.h"

/* "columns" has [name, type, generated, modifier, not null, xmin] by attnum, with no name for a
 * dropped one. "files" has the relfilenode of the table and of each attachment of a partition.
 * "spellings" has what the text of its values depends on in types that users made, whose OIDs start
 * at 16384. The survey adds "listing", the oldest entry of the table or a partition in the
 * publication. None of this takes a lock on a table. */
const char weir_pg_signatures_sql[] =
    "WITH RECURSIVE uses (root, type) AS ("
    "  SELECT attrelid, atttypid FROM pg_attribute WHERE attnum > 0 AND atttypid >= 16384 "
    "  UNION SELECT root, part FROM uses JOIN pg_type t ON t.oid = type, LATERAL ("
    "    SELECT typbasetype UNION ALL SELECT typelem "
    "    UNION ALL SELECT rngsubtype FROM pg_range WHERE rngtypid = type "
    "    UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = typrelid AND attnum > 0 "
    "  ) AS parts (part) WHERE part >= 16384),"
    "spellings AS ("
    "  SELECT root, jsonb_object_agg(id, hashtext(spelling)) AS spellings FROM uses, LATERAL ("
    "    SELECT oid, enumlabel::text FROM pg_enum WHERE enumtypid = type UNION ALL "
    "    SELECT type, string_agg(attnum::text, ' ' ORDER BY attnum) "
    "    FROM pg_type t JOIN pg_attribute ON attrelid = typrelid "
    "    WHERE t.oid = type AND attnum > 0 AND NOT attisdropped HAVING count(*) > 0 "
    "  ) AS found (id, spelling) GROUP BY root),"
    "files AS ("
    "  SELECT coalesce(pg_partition_root(oid)::oid, oid) AS root,"
    "    jsonb_object_agg(concat(oid, ' ', i.xmin), relfilenode) AS files "
    "  FROM pg_class LEFT JOIN pg_inherits i ON inhrelid = oid AND relispartition "
    "  WHERE relkind IN ('r', 'p') GROUP BY 1) "
    "SELECT root, jsonb_build_object('oid', root, 'files', files,"
    "  'spellings', coalesce(spellings, '{}'), 'columns', ("
    "    SELECT coalesce(jsonb_agg(jsonb_build_array(CASE WHEN NOT attisdropped THEN attname END,"
    "      atttypid, attgenerated, atttypmod, attnotnull, xmin::text) ORDER BY attnum), '[]') "
    "    FROM pg_attribute WHERE attrelid = root AND attnum > 0)) AS signature "
    "FROM files LEFT JOIN spellings USING (root) ";

/* Their values are alike. */
#define TEXT_TYPES "'{text, varchar}'::regtype[]::oid[]"

/* A rewrite alone is TRUNCATE or VACUUM FULL. With a column that was touched, it may have computed
 * new values: the catalog does not tell USING from a plain change of type.
 *
 * ATTACH PARTITION updates each of the partition's columns. So if one is still as the command that
 * made the table left it, the table has always been a partition, and the log has all its rows. */
static const char compare_sql[] =
    "WITH given (old, retired, new) AS (VALUES ($1::jsonb, $2::jsonb, $3::jsonb)),"
    "columns AS ("
    "  SELECT was, now, was ->> 0 AS old_name, now ->> 0 AS name FROM given, ROWS FROM ("
    "    jsonb_array_elements(old -> 'columns'), jsonb_array_elements(new -> 'columns') "
    "  ) AS pairs (was, now)),"
    "files AS ("
    "  SELECT split_part(key, ' ', 1)::oid AS oid, was.value AS was, now.value AS now "
    "  FROM jsonb_each((SELECT old -> 'files' FROM given)) was "
    "    FULL JOIN jsonb_each((SELECT new -> 'files' FROM given)) now USING (key)),"
    "lost (name) AS (SELECT old_name FROM columns WHERE old_name <> '' EXCEPT SELECT name FROM "
    "columns),"
    "reasons (rank, reason) AS ("
    "  SELECT 0, 'another table has taken its name' FROM given WHERE old -> 'oid' <> new -> 'oid' "
    "  UNION ALL SELECT 1, format('its column \"%s\" was renamed', old_name) FROM columns "
    "    WHERE old_name <> name "
    "  UNION ALL SELECT 2, format('its column \"%s\" may have been there before', name) "
    "    FROM columns, given WHERE was IS NULL AND name IS NOT NULL "
    "      AND (retired ?| ARRAY[name, ''] OR name IN (SELECT old_name FROM columns) "
    "           OR EXISTS (SELECT FROM columns WHERE was IS NULL AND name IS NULL)) "
    "  UNION ALL SELECT 3, format('the type of its column \"%s\" changed', name) FROM columns "
    "    WHERE name = old_name AND (was -> 2 <> now -> 2 OR was -> 1 <> now -> 1 "
    "      AND NOT ARRAY[was ->> 1, now ->> 1]::oid[] <@ " TEXT_TYPES ") "
    "  UNION ALL SELECT 4, format('it was rewritten, and its column \"%s\" is new or altered', "
    "name) "
    "    FROM columns WHERE name IS NOT NULL AND was IS DISTINCT FROM now AND now ->> 2 = '' "
    "      AND EXISTS (SELECT FROM files f WHERE f.was <> f.now) "
    "  UNION ALL SELECT 5, 'an enum or composite type that it uses was altered' "
    "    FROM given, jsonb_each(old -> 'spellings') WHERE value <> new -> 'spellings' -> key "
    "  UNION ALL SELECT 6, 'it lost a partition' FROM files WHERE now IS NULL "
    "  UNION ALL SELECT 7, 'a partition with rows was attached to it' FROM files "
    "    WHERE CASE WHEN was IS NULL AND NOT EXISTS ("
    "      SELECT FROM pg_attribute a JOIN pg_attribute b USING (attrelid) "
    "      WHERE attrelid = oid AND a.attnum = -1 AND b.attnum > 0 AND a.xmin = b.xmin "
    "        AND a.cmin = b.cmin "
    "    ) THEN pg_relation_size(oid) > 0 END "
    "  UNION ALL SELECT 8, 'it was left out of the publication for a while "
    "(do two pipelines have this name?)' "
    "    FROM given WHERE old -> 'listing' <> 'null' AND old -> 'listing' <> new -> 'listing') "
    "SELECT (SELECT reason FROM reasons ORDER BY rank LIMIT 1),"
    "  (SELECT string_agg('\"' || name || '\"', ', ' ORDER BY name) FROM lost) AS lost,"
    "  (SELECT coalesce(jsonb_agg(name), '[]') FROM ("
    "     SELECT jsonb_array_elements_text(retired) UNION SELECT name FROM lost "
    "     UNION SELECT '' FROM columns WHERE was IS NULL AND name IS NULL) AS names (name)) AS "
    "retired,"
    "  (SELECT jsonb_agg(b.name) FROM columns a JOIN columns b ON a.old_name = b.name "
    "   WHERE a.was -> 1 <> b.now -> 1 "
    "     AND NOT ARRAY[a.was ->> 1, b.now ->> 1]::oid[] <@ " TEXT_TYPES ") AS retyped,"
    "  EXISTS (SELECT FROM columns WHERE was - 5 IS DISTINCT FROM now - 5) AS changes_columns "
    "FROM given ";

static const char retyped_sql[] =
    "SELECT attname FROM jsonb_array_elements($1::jsonb -> 'columns') AS was, pg_attribute "
    "  JOIN pg_class c ON c.oid = attrelid JOIN pg_namespace n ON n.oid = relnamespace "
    "WHERE nspname = $2 AND relname = $3 AND attname = (was ->> 0)::name "
    "  AND (was ->> 1)::oid <> atttypid AND NOT ARRAY[(was ->> 1)::oid, atttypid] <@ " TEXT_TYPES;

gboolean
weir_pg_check_types (const WeirPgSource *source, const char *signature, const WeirTable *table,
                     GError **error)
{
  g_autoptr (PGresult) found =
      weir_pg_query (source->catalog, retyped_sql,
                     WEIR_TEXTS (signature, table->schema, table->name, NULL), error);

  if (found == NULL || PQntuples (found) == 0)
    return found != NULL;
  return weir_fail (error, WEIR_ERROR_PASSING, "column \"%s\" of table \"%s.%s\" has a new type",
                    PQgetvalue (found, 0, 0), table->schema, table->name);
}

gboolean
weir_pg_compare_signatures (const WeirPgSource *source, const char *before, const char *retired,
                            const char *after, WeirPgAlteration *alteration, GError **error)
{
  PGresult *row = weir_pg_query (source->catalog, compare_sql,
                                 WEIR_TEXTS (before, retired, after, NULL), error);

  if (row == NULL)
    return FALSE;
  *alteration = (WeirPgAlteration){
    .row = row,
    .reason = weir_pg_get_optional (row, 0, "reason"),
    .lost = weir_pg_get_optional (row, 0, "lost"),
    .retired = weir_pg_get_text (row, 0, "retired"),
    .retyped = weir_pg_get_optional (row, 0, "retyped"),
    .changes_columns = weir_pg_get_boolean (row, 0, "changes_columns"),
  };
  return TRUE;
}
