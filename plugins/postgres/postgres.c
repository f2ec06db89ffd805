#include "origin/origin.h"

WEIR_PLUGIN_DEFINE (&weir_postgres_origin)
