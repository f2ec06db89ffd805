#include "connection.h"

WEIR_PLUGIN_DEFINE (NULL)
