/* Reads Avro's binary encoding. libavro's reader allocates whatever a length or a count asks for;
 * this one checks each against the input, and its values point into that. */
#pragma once

#include "schema.h"

/* The memory that any input's values may take. A longer one is allowed more. */
#define WEIR_AVRO_BASE_ALLOWANCE ((gsize) 4 * 1024 * 1024)

typedef struct
{
  const char *at, *end;
  gboolean is_cut_short; /* A read failed only for want of more bytes. */
} WeirAvroCursor;

gboolean weir_avro_read_long (WeirAvroCursor *cursor, gint64 *number);
gboolean weir_avro_read_fixed (WeirAvroCursor *cursor, guint64 size, WeirSpan *bytes);
gboolean weir_avro_read_bytes (WeirAvroCursor *cursor, WeirSpan *bytes);
/* The count of the next items of an array or a map, which is 0 after the last. */
gboolean weir_avro_read_count (WeirAvroCursor *cursor, gint64 *count);

typedef struct
{
  WeirAvroCursor cursor;
  WeirArena *arena;
  gsize ceiling; /* Of the arena's use. Few bytes can stand for very many values. */
  gboolean ignores_logical_types;

  /* About the first value that was sound Avro, but that weir cannot hold as its type. It is left
   * as a number or as bytes. The caller takes this. */
  GError *fault;
  const char *field; /* The one being read. */
} WeirAvroReader;

WeirAvroReader weir_avro_reader_start (WeirSpan bytes, const WeirFormatInput *input);
/* Fails with a record error, after which the rest cannot be read. */
gboolean weir_avro_read_datum (WeirAvroReader *reader, const WeirAvroType *type, WeirValue *value,
                               GError **error);
/* Fails unless all has been read. */
gboolean weir_avro_reader_finish (const WeirAvroReader *reader, GError **error);

/* Sets the error for @what, which takes more than max_record_size allows. */
gboolean weir_avro_fail_too_large (const char *what, GError **error);
