/* Puts a row's values into a datum of libavro's, converting those that lose nothing by it. */
#pragma once

#include "schema.h"

#include <avro.h>

/* Fails with a record error that names the field. */
gboolean weir_avro_fit_row (const WeirAvroType *type, gboolean is_chosen, const WeirRecord *record,
                            const WeirMap *row, WeirArena *arena, avro_value_t *datum,
                            GError **error);

/* Makes a fatal error of a @status from libavro, unless that is 0. */
static inline gboolean
weir_avro_check (int status, GError **error)
{
  if (status != 0)
    weir_fail (error, WEIR_ERROR_FATAL, "libavro could not encode a record: %s",
               g_strerror (status));
  return status == 0;
}
