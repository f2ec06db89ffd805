#include "document.h"

WEIR_PLUGIN_DEFINE (&weir_sql_document_store)
