/* What the origin does outside a run: for `weir validate`, `status` and `reset`. */
#pragma once

#include "source.h"

void weir_pg_origin_check (WeirContext *context);
gconstpointer weir_pg_origin_get_interface (const char *name);
