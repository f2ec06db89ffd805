/* The tables of the SQL store: one for each collection, and one for all attachments. */
#pragma once

#include "session.h"
#include "store.h"

/* What the two databases spell differently, and a dialect does not know. */
typedef struct
{
  const char *text_type, *json_type, *bytes_type;
  const char *expiry, *may_expire; /* An expression, and the condition of its index. */
  /* With the table's name between them, a query for the place, from 0, and the document of each
   * id in a JSON list. It keeps others from changing those. */
  const char *load_head, *load_tail;
  const char *peek_tail;       /* The same with no lock. */
  const char *reserved_prefix; /* Of tables' names; or NULL. */
  gsize max_id;                /* In bytes. */
  WeirDocumentLimits limits;
} WeirSqlStoreFlavour;

typedef struct
{
  WeirSqlSession *session;
  const WeirSqlStoreFlavour *flavour;
  WeirArena *arena;
  GHashTable *known; /* From a collection's name to its table, or to NULL if it has none. */
} WeirDocumentTables;

void weir_document_tables_init (WeirDocumentTables *tables, WeirSqlSession *session);
void weir_document_tables_clear (WeirDocumentTables *tables);

/* Sets @table to a collection's, with just the columns id and doc; or to NULL if there is none and
 * it @may_create none. If @collection is NULL, it is the table of attachments, with the columns id,
 * name, content_type and content. */
gboolean weir_document_tables_find (WeirDocumentTables *tables, const char *collection,
                                    gboolean may_create, const WeirSqlTable **table,
                                    GError **error);

/* At the end of a transaction, since someone else may make them. */
void weir_document_tables_forget_missing (WeirDocumentTables *tables);
