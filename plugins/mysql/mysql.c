#include "origin/origin.h"
#include "target/dialect.h"
#include "target/target.h"

WEIR_PLUGIN_DEFINE (&weir_mysql_origin, &weir_mysql_driver, &weir_mysql_dialect,
                    &weir_singlestore_dialect)
