/* The compression of a container's blocks. */
#pragma once

#include <weir/weir.h>

typedef struct
{
  const char *name; /* As in a header. */
  /* Each replaces what @out holds. Unpacking stops once that is more than @limit, and fails if the
   * bytes are damaged. Both are NULL where there is no compression. */
  gboolean (*pack) (WeirSpan bytes, GString *out);
  gboolean (*unpack) (WeirSpan bytes, gsize limit, GString *out, gboolean *is_too_large);
} WeirAvroCodec;

/* Fails with a record error. */
const WeirAvroCodec *weir_avro_codec_find (WeirSpan name, GError **error);
/* The one that the options give. */
const WeirAvroCodec *weir_avro_codec_choose (const WeirFormatConfig *config, GError **error);
