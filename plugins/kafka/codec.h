/* Any format as one of messages. */
#pragma once

#include "registry.h"

#include <weir/weir.h>

typedef struct
{
  WeirFormatConfig format;
  WeirKafkaRegistryConfig *registry;
} WeirKafkaCodecConfig;

/* Groups that fill one. */
extern const WeirOption weir_kafka_read_options[], weir_kafka_write_options[];

typedef struct
{
  const WeirFormatDescriptor *format;
  WeirFormatConfig config;
  gpointer decoder, encoder;
} WeirKafkaCodec;

WeirKafkaCodec *weir_kafka_codec_new (WeirContext *context, const WeirKafkaCodecConfig *config,
                                      gboolean writes, GError **error);
void weir_kafka_codec_free (WeirKafkaCodec *codec);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirKafkaCodec, weir_kafka_codec_free)

/* Reports what is wrong with the options, and with the registry if it may connect. */
void weir_kafka_check_codec (WeirContext *context, const WeirKafkaCodecConfig *config,
                             gboolean writes);

/* As a format's decode_message, encode_key and encode_value. */
gboolean weir_kafka_decode (WeirKafkaCodec *codec, const WeirMessage *message,
                            const WeirFormatInput *input, GPtrArray *records, GError **error);
gboolean weir_kafka_encode_key (WeirKafkaCodec *codec, const WeirRecord *record, const char *topic,
                                WeirArena *arena, GString *out, GError **error);
gboolean weir_kafka_encode_value (WeirKafkaCodec *codec, const WeirRecord *record,
                                  const char *topic, WeirArena *arena, GString *out,
                                  GError **error);

/* A key or a header as text: itself if it is that, or else \x and hex digits. And back. */
const char *weir_kafka_show_bytes (WeirSpan bytes, WeirArena *arena);
WeirSpan weir_kafka_read_bytes (const char *shown, WeirArena *arena);
