#pragma once

#include <weir/weir.h>

extern const WeirStageDescriptor weir_mysql_origin;
