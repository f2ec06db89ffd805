#pragma once

#include <weir/weir.h>

extern const WeirStageDescriptor weir_postgres_origin;
