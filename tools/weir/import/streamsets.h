/* Pipelines that StreamSets Data Collector ("sdc") has exported or stored. */
#pragma once

#include "import.h"

/* Whether @file is one. */
gboolean weir_sdc_check (const WeirValue *file, GError **error);

void weir_sdc_convert (WeirImport *import, const WeirValue *file);
