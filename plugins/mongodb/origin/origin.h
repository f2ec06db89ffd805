#pragma once

#include <weir/weir.h>

extern const WeirStageDescriptor weir_mongodb_cdc_origin, weir_mongodb_oplog_origin;
