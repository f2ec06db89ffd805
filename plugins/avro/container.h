/* The layout of an object container file: a header, then blocks. Each ends with the marker. */
#pragma once

#include "codec.h"

#define WEIR_AVRO_MAGIC "Obj\001"
#define WEIR_AVRO_MAGIC_SIZE 4
#define WEIR_AVRO_MARKER_SIZE 16

typedef struct
{
  const WeirAvroCodec *codec;
  char marker[WEIR_AVRO_MARKER_SIZE];
} WeirAvroContainer;

typedef enum
{
  WEIR_AVRO_WHOLE,
  WEIR_AVRO_CUT_SHORT,
  WEIR_AVRO_DAMAGED,
} WeirAvroFraming;

gboolean weir_avro_is_container (WeirSpan bytes);

/* With a marker of its own. */
WeirAvroContainer weir_avro_container_make (const WeirAvroCodec *codec);

/* Each reads from the start of @bytes, and takes off what it has read if that is whole. Only a
 * damaged header sets @error, to a record error. */
WeirAvroFraming weir_avro_read_header (WeirSpan *bytes, WeirAvroContainer *container,
                                       WeirSpan *schema, GError **error);
WeirAvroFraming weir_avro_read_block (WeirSpan *bytes, const WeirAvroContainer *container,
                                      gint64 *count, WeirSpan *packed);

/* Makes a block's bytes its datums, which last as long as @input's arena. */
gboolean weir_avro_unpack_block (const WeirAvroContainer *container, const WeirFormatInput *input,
                                 WeirSpan *bytes, GError **error);

void weir_avro_append_header (GString *out, const WeirAvroContainer *container, const char *schema);
gboolean weir_avro_append_block (GString *out, const WeirAvroContainer *container, gint64 count,
                                 const GString *datums, GError **error);
