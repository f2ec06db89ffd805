#include "target/target.h"

WEIR_PLUGIN_DEFINE (&weir_mongodb_store)
