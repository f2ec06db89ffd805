/* The JSON that a ledger keeps in its store. docs/document-stores.md describes it. */
#pragma once

#include "store.h"

/* The position document, but for its marks. */
typedef struct
{
  gint64 epoch;
  gint64 serial;  /* Counts the writes, so that each changes the document. */
  gint64 n_undo;  /* The undo documents of a transaction that has not committed. */
  gint64 n_spent; /* Those of one that has, which are yet to be removed. */
  gint64 n_folds; /* How often all marks were put in a parcel, and out of this document. */
} WeirLedgerHead;

/* @marks is from weir_ledger_append_marks(). */
WeirSpan weir_ledger_format_head (const WeirLedgerHead *head, const char *pipeline,
                                  const char *destination, const char *marks, WeirArena *arena);
/* @marks may be NULL. */
gboolean weir_ledger_parse_head (WeirSpan json, WeirArena *arena, WeirLedgerHead *head,
                                 WeirCheckpoint *marks, GError **error);

void weir_ledger_append_marks (GString *json, const WeirCheckpoint *marks);
gboolean weir_ledger_parse_marks (WeirSpan json, WeirArena *arena, WeirCheckpoint *marks,
                                  GError **error);

/* Undo data is a line for each document: the write that puts it back as it was. */
void weir_ledger_append_undo (GString *lines, const WeirStoredDocument *before);
/* Adds each WeirStoredDocument to @documents. */
gboolean weir_ledger_parse_undo (WeirSpan lines, WeirArena *arena, GPtrArray *documents,
                                 GError **error);

/* Adds the names in a document's "@attachments" to @names. */
gboolean weir_ledger_list_attachments (WeirSpan json, WeirArena *arena, GPtrArray *names,
                                       GError **error);

/* A parcel is a document whose attachments hold bytes of any length, in parts. This turns one that
 * was just loaded into the write that replaces it. It borrows @bytes. */
gboolean weir_ledger_pack (WeirStoredDocument *parcel, WeirSpan bytes, gsize part_size,
                           WeirArena *arena, GError **error);
/* Appends the bytes of one that was just loaded. */
gboolean weir_ledger_unpack (WeirDocumentConnection *connection, const WeirStoredDocument *parcel,
                             GString *bytes, GError **error);
