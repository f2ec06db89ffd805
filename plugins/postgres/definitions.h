/* What a table's rows need besides its columns: the members of its enum and composite types, and
 * its partitions. The origin and the target read theirs alike, so that the two compare. */
#pragma once

#include "connection.h"

/* A query for the types that `type`, whose row of pg_type is at hand, is made of. */
#define WEIR_PG_TYPE_PARTS                                                                         \
  " SELECT typbasetype UNION ALL SELECT typelem"                                                   \
  " UNION ALL SELECT rngsubtype FROM pg_range WHERE rngtypid = type"                               \
  " UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = typrelid AND attnum > 0 "

/* An enum's label or a composite type's field. */
typedef struct
{
  const char *type; /* As SQL, like @field_type. */
  const char *name;
  const char *field_type;  /* NULL for a label. */
  const char *hash;        /* Of @name. */
  const char *former_hash; /* Of the name that a label had before; or NULL. */
} WeirPgTypeMember;

typedef struct
{
  const char *oid, *parent;
  const char *schema, *name;
  const char *bound; /* "FOR VALUES IN (1)" or "DEFAULT". */
  const char *key;   /* "LIST (k)", if it has partitions itself; else NULL. */
} WeirPgPartition;

typedef struct
{
  guint n_members, n_partitions, n_lost;
  WeirPgTypeMember *members;   /* Type by type, each in its order. */
  WeirPgPartition *partitions; /* If it is partitioned: the table, then level after level. */
  WeirPgPartition *lost;       /* Only names, and an OID if the table still exists. */
} WeirPgDefinitions;

/* Sets @json to the text for WeirTable.definitions, or to NULL if there are none. @table is its OID
 * or its quoted name. With @former, an older signature, it also tells what has changed since.
 * search_path must be empty. */
gboolean weir_pg_read_definitions (WeirPgConnection *connection, const char *table,
                                   const char *former, char **json, GError **error);
/* The query behind that, which gives one cell or none. Returns: (transfer full) */
char *weir_pg_spell_definitions_query (const char *table, const char *former);

/* @json may be NULL. */
WeirPgDefinitions weir_pg_parse_definitions (const char *json, WeirArena *arena);
