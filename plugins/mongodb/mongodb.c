#include "origin/origin.h"
#include "target/target.h"

WEIR_PLUGIN_DEFINE (&weir_mongodb_cdc_origin, &weir_mongodb_oplog_origin, &weir_mongodb_destination,
                    &weir_mongodb_store)
