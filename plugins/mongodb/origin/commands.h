/* `weir validate` and `weir status`. */
#pragma once

#include <weir/weir.h>

void weir_mongodb_cdc_check (WeirContext *context);
void weir_mongodb_oplog_check (WeirContext *context);
gconstpointer weir_mongodb_cdc_get_interface (const char *name);
gconstpointer weir_mongodb_oplog_get_interface (const char *name);
