#pragma once

#include "store.h"

extern const WeirStageDescriptor weir_mongodb_destination;
extern const WeirDocumentStore weir_mongodb_store;
