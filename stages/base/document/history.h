/* What in a collection depends on more than the source's present rows. */
#pragma once

#include "mapping.h"

/* Has `weir verify` leave out what the mapping's patches and deletes make of the past. */
void weir_leave_out_history (WeirScan *scan, WeirScanTable *table, const WeirMapping *mapping);
/* The same for the fields of @record that a processor sets otherwise each time. */
void weir_leave_out_changing (WeirScan *scan, WeirScanTable *table, const WeirMapping *mapping,
                              const WeirRecord *record);
