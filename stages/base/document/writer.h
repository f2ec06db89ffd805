/* The callbacks of a destination that keeps documents. Its config is a WeirDocumentConfig, and its
 * state a pointer. */
#pragma once

#include "mapping.h"

void weir_documents_check (WeirContext *context);
gboolean weir_documents_open (WeirContext *context, GError **error);
void weir_documents_close (WeirContext *context);
gboolean weir_documents_recover (WeirContext *context, WeirCheckpoint *stored, GError **error);
gboolean weir_documents_write (WeirContext *context, const WeirBatch *batch, GError **error);
gboolean weir_documents_commit (WeirContext *context, const WeirCheckpoint *moved, GError **error);
gboolean weir_documents_tick (WeirContext *context, GError **error);
gboolean weir_documents_conclude (WeirContext *context, GError **error);
gconstpointer weir_documents_get_interface (const char *name);
