/* The `mongodb` destination in `weir verify`. */
#pragma once

#include "items.h"

typedef struct WeirMongodbScan WeirMongodbScan;

WeirMongodbScan *weir_mongodb_scan_new (WeirScan *scan, WeirMongodbConnection *connection,
                                        gboolean matches_fields);
void weir_mongodb_scan_free (WeirMongodbScan *scan);

/* A WeirKeyedForesight. */
gboolean weir_mongodb_scan_expect (const WeirKeyedItem *item, const WeirMap *scope, gpointer scan,
                                   WeirArena *arena, GError **error);
gboolean weir_mongodb_scan_read (WeirMongodbScan *scan, WeirScanTable *table, GError **error);
