/* The parts of a type as PostgreSQL or MySQL spells it. */
#pragma once

#include <weir/value.h>

typedef struct
{
  WeirSpan word;    /* The first, without its schema: "timestamp". */
  int size, scale;  /* The numbers in brackets; -1 and 0 if there are none. */
  const char *rest; /* What follows those: " without time zone[]". */
  gboolean is_unsigned;
  const char **labels; /* Of an ENUM or a SET, in @arena. */
  guint n_labels;
} WeirNativeType;

/* Any text gives something. NULL gives no word. */
WeirNativeType weir_native_type_parse (const char *text, WeirArena *arena);
