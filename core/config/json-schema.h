#pragma once

#include <weir/value.h>

/* A JSON Schema (draft 7) for pipeline files that use the installed stages. */
WeirValue weir_json_schema_build (WeirArena *arena);
