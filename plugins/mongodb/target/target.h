#pragma once

#include "store.h"

extern const WeirDocumentStore weir_mongodb_store;
