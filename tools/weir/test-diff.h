/* Holds what a test got against what it expects. */
#pragma once

#include <weir/value.h>

typedef enum
{
  WEIR_DIFF_ROWS,    /* In any order. A column that is left out is null. */
  WEIR_DIFF_RECORDS, /* In order. A member or an attribute that is left out may be anything. */
  WEIR_DIFF_ERRORS,  /* The same but in any order, and a message need only be part of the real one.
                      */
} WeirDiffKind;

/* Both are lists of maps. If they differ, this appends @heading and a line for each item. */
void weir_diff_append (GString *out, const char *heading, WeirDiffKind kind,
                       const WeirValue *expected, const WeirValue *actual);
