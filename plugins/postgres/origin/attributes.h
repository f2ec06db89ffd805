/* The postgres.cdc attributes. */
#pragma once

#include <weir/weir.h>

/* For a transaction of the log, and for a table's copy. */
extern const WeirOriginAttributes weir_pg_log_attributes, weir_pg_copy_attributes;
