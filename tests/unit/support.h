/* What the unit tests share. JSON is written here with ' for ", to spare the backslashes. */
#pragma once

#include "text.h"

#include <weir/weir.h>

/* An arena that lasts as long as the test program. */
WeirArena *test_arena (void);

WeirValue test_value (const char *json);
const WeirMap *test_row (const char *json);
/* From a line of `changes`. */
WeirRecord *test_record (const char *json);
/* From "PARTITION=POSITION ...". Returns: (transfer full) */
WeirCheckpoint *test_checkpoint (const char *marks);
const char *test_json (WeirValue value);

#define assert_json(value, expected) g_assert_cmpstr (test_json (value), ==, expected)
#define assert_row(row, expected) assert_json (weir_value_map (row), expected)
