/* The parts of the format: container files and messages, each read and written. */
#pragma once

#include <weir/weir.h>

typedef struct WeirAvroFileReader WeirAvroFileReader;

WeirAvroFileReader *weir_avro_file_reader_new (const WeirFormatConfig *config);
void weir_avro_file_reader_free (WeirAvroFileReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirAvroFileReader, weir_avro_file_reader_free)
/* These three are as in WeirFormatDescriptor. A block is one item. */
WeirDecoded weir_avro_file_decode (WeirAvroFileReader *reader, const WeirFormatInput *input,
                                   gsize *used, WeirRecord **record, GError **error);
WeirRecord *weir_avro_file_take_more (WeirAvroFileReader *reader);
GError *weir_avro_file_take_fault (WeirAvroFileReader *reader);

typedef struct WeirAvroFileWriter WeirAvroFileWriter;

WeirAvroFileWriter *weir_avro_file_writer_new (const WeirFormatConfig *config, const char *state,
                                               GError **error);
void weir_avro_file_writer_free (WeirAvroFileWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirAvroFileWriter, weir_avro_file_writer_free)
gboolean weir_avro_file_encode (WeirAvroFileWriter *writer, const WeirRecord *record,
                                WeirArena *arena, GString *out, GError **error);
gboolean weir_avro_file_flush (WeirAvroFileWriter *writer, GString *out, GError **error);
void weir_avro_file_end (const WeirAvroFileWriter *writer, GString *out);
char *weir_avro_file_save (const WeirAvroFileWriter *writer);
gboolean weir_avro_file_find_state (const WeirFormatConfig *config, WeirSpan head, WeirSpan tail,
                                    char **state, GError **error);

typedef struct WeirAvroMessageReader WeirAvroMessageReader;

WeirAvroMessageReader *weir_avro_message_reader_new (const WeirFormatConfig *config,
                                                     GError **error);
void weir_avro_message_reader_free (WeirAvroMessageReader *reader);
gboolean weir_avro_message_decode (WeirAvroMessageReader *reader, const WeirMessage *message,
                                   const WeirFormatInput *input, GPtrArray *records,
                                   GError **error);

typedef struct WeirAvroMessageWriter WeirAvroMessageWriter;

WeirAvroMessageWriter *weir_avro_message_writer_new (const WeirFormatConfig *config,
                                                     GError **error);
void weir_avro_message_writer_free (WeirAvroMessageWriter *writer);
gboolean weir_avro_message_encode_key (WeirAvroMessageWriter *writer, const WeirRecord *record,
                                       const char *topic, WeirArena *arena, GString *out,
                                       GError **error);
gboolean weir_avro_message_encode_value (WeirAvroMessageWriter *writer, const WeirRecord *record,
                                         const char *topic, WeirArena *arena, GString *out,
                                         GError **error);
