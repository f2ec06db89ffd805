/* What `weir validate` and `weir status` ask of the origin. */
#pragma once

#include <weir/weir.h>

void weir_mysql_origin_check (WeirContext *context);
gconstpointer weir_mysql_origin_get_interface (const char *name);
