#pragma once

#include "ledger-format.h"

typedef struct
{
  WeirDocumentConnection base;
  WeirDocumentStore store;
  WeirDocumentConnection *inner;
  const char *pipeline, *destination;
  char *key;
  WeirLedgerHead head;
  WeirCheckpoint *marks, *recent; /* All, and those since the last fold. */
} Ledger;

/* One atomic write to the store. */
typedef struct
{
  WeirArena *arena;
  GPtrArray *documents;
  GString *bytes; /* Of the parcel that it reads or writes. */
  WeirStoredDocument *position;
} Write;

static inline void
write_clear (Write *write)
{
  weir_arena_unref (write->arena);
  g_ptr_array_unref (write->documents);
  g_string_free (write->bytes, TRUE);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Write, write_clear)

static inline Write
write_new (void)
{
  return (Write){ weir_arena_new (), g_ptr_array_new (), g_string_new (NULL) };
}

/* --- ledger.c --- */

/* Names the document that a fatal error is about. Returns FALSE. */
gboolean weir_ledger_blame (const WeirStoredDocument *document, GError **error);
/* Adds one to the write as it is stored, or returns NULL. */
WeirStoredDocument *weir_ledger_load_own (Ledger *ledger, Write *write, const char *collection,
                                          const char *suffix, GError **error);
/* Makes @parcel hold the write's bytes. It is NULL if its load has failed. */
gboolean weir_ledger_fill_parcel (Ledger *ledger, Write *write, WeirStoredDocument *parcel,
                                  GError **error);
/* Loads the position, and fails if it is another writer's by now. */
gboolean weir_ledger_begin (Ledger *ledger, Write *write, GError **error);
/* Sends the write with the new position. After a failure, the ledger is of no more use: its head
 * may be ahead of the store's. */
gboolean weir_ledger_finish (Ledger *ledger, Write *write, GError **error);

/* --- ledger-undo.c --- */

/* Adds a copy of @document to the write, with the store's own note. */
void weir_ledger_add_document (Write *write, const WeirStoredDocument *document);
gboolean weir_ledger_load (WeirDocumentConnection *base, WeirStoredDocument **documents,
                           guint count, gsize max_bytes, WeirArena *arena, gboolean *is_cut_short,
                           GError **error);
/* How many of the first @documents one write takes. */
guint weir_ledger_count_fitting (const Ledger *ledger, WeirStoredDocument **documents, guint count);
gboolean weir_ledger_write (WeirDocumentConnection *base, WeirStoredDocument **documents,
                            guint count, GError **error);
/* Leaves the store with just what has committed. A crash may come between any two steps. */
gboolean weir_ledger_settle (Ledger *ledger, GError **error);
