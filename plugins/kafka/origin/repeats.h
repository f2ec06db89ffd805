/* How far each producer has come in one partition of a topic. It is stored in that partition's
 * mark, so it commits with the data and goes with the partition to another worker. */
#pragma once

#include "stamp.h"

typedef struct WeirKafkaRepeats WeirKafkaRepeats;

/* @text is from weir_kafka_repeats_append(). Returns NULL if it is damaged. */
WeirKafkaRepeats *weir_kafka_repeats_new (const char *text);
void weir_kafka_repeats_free (WeirKafkaRepeats *repeats);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirKafkaRepeats, weir_kafka_repeats_free)

/* Whether the message is new. If so, it is not from now on. */
gboolean weir_kafka_repeats_admit (WeirKafkaRepeats *repeats, const WeirKafkaStamp *stamp);

void weir_kafka_repeats_append (const WeirKafkaRepeats *repeats, GString *out);
