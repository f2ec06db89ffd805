/* Documents as RavenDB gives them, and the batches that it takes. */
#pragma once

#include "http.h"
#include "store.h"

/* Fills in @document from an item of a reply's "Results", without the metadata that the server
 * keeps for itself. Returns FALSE if the item is neither a document nor null. */
gboolean weir_ravendb_read_document (const WeirValue *result, WeirArena *arena,
                                     WeirStoredDocument *document);

/* Sets @out to the body of a request to bulk_docs, which is empty if no document changes. */
gboolean weir_ravendb_write_batch (GString *out, WeirStoredDocument **documents, guint count,
                                   WeirArena *arena, const char **content_type, GError **error);
