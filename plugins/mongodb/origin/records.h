/* Events and copied documents as records, in either layout. */
#pragma once

#include "source.h"

/* Begins a transaction of the log, or a piece of one. */
void weir_mongodb_begin_change (const WeirMongodbSource *source, WeirBatch *batch,
                                const char *partition, guint64 time, gint64 wall_time);
void weir_mongodb_begin_copy (const WeirMongodbSource *source, WeirBatch *batch,
                              const WeirTable *table, guint64 number);

void weir_mongodb_add_event (WeirBatch *batch, const WeirTable *table, WeirEvent event);
/* A document that weir cannot hold makes an error record. */
gboolean weir_mongodb_add_change (const WeirMongodbSource *source, WeirBatch *batch,
                                  const WeirMongodbEvent *event, GError **error);
gboolean weir_mongodb_add_copy (const WeirMongodbSource *source, WeirBatch *batch,
                                const WeirTable *table, WeirSpan document, guint64 time,
                                GError **error);
