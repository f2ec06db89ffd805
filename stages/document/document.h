#pragma once

#include "store.h"

extern const WeirDocumentStore weir_sql_document_store;
