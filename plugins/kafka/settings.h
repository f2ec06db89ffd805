/* The options that both stages have for reaching a cluster, as librdkafka's properties. */
#pragma once

#include <librdkafka/rdkafka.h>
#include <weir/weir.h>

typedef struct
{
  GPtrArray *brokers, *properties;
  gboolean tls;
  char *ca_file, *certificate_file, *key_file, *key_password;
  char *sasl_mechanism, *username, *password;
  gint64 timeout;
} WeirKafkaCluster;

extern const WeirOption weir_kafka_cluster_options[];

/* A list of these ends with { 0 }. */
typedef struct
{
  const char *name, *value; /* A NULL value is left out. */
  const char *reason;       /* Why users may not change it, in full sentences. NULL if they may. */
} WeirKafkaProperty;

/* As a reason: the stage reads the user's value itself, and the client is not to have it. */
#define WEIR_KAFKA_READ_BY_WEIR ""

G_DEFINE_AUTOPTR_CLEANUP_FUNC (rd_kafka_conf_t, rd_kafka_conf_destroy)

rd_kafka_conf_t *weir_kafka_configure (WeirContext *context, const WeirKafkaCluster *cluster,
                                       const WeirKafkaProperty *own, GError **error);

/* Reports what is wrong with the options, and returns whether they are sound. */
gboolean weir_kafka_check_cluster (WeirContext *context, const WeirKafkaCluster *cluster,
                                   const WeirKafkaProperty *own);

/* The user's value, or NULL. */
const char *weir_kafka_find_property (const WeirKafkaCluster *cluster, const char *name);
gint64 weir_kafka_find_number (const WeirKafkaCluster *cluster, const char *name, gint64 fallback);
gsize weir_kafka_get_max_message_size (const WeirKafkaCluster *cluster);

#define WEIR_KAFKA_TOPIC_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-"

/* Fails with a record error. */
gboolean weir_kafka_check_topic_name (const char *name, GError **error);
