#pragma once

#include "fit.h"

typedef struct
{
  const WeirRecord *record;
  WeirArena *arena;
  gboolean is_chosen;
  gboolean in_default; /* Defaults are in Avro's JSON encoding. */
} WeirAvroFit;

/* Where a value is in the row: under @name, or else at @index. The row itself has no place. */
typedef struct WeirAvroPlace
{
  const struct WeirAvroPlace *outer;
  const char *name;
  guint index;
} WeirAvroPlace;

const char *weir_avro_place_spell (const WeirAvroPlace *place, WeirArena *arena);

/* @problem ends a sentence about the value. */
gboolean weir_avro_fail_misfit (const WeirAvroFit *fit, const WeirAvroType *type,
                                const WeirValue *value, const WeirAvroPlace *place,
                                const char *problem, GError **error);

/* For any @type but a record, an array, a map and a union. */
gboolean weir_avro_fit_scalar (const WeirAvroFit *fit, const WeirAvroType *type, WeirValue value,
                               const WeirAvroPlace *place, avro_value_t *datum, GError **error);
