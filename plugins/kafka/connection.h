/* One librdkafka client, and what its errors mean to a pipeline. */
#pragma once

#include "settings.h"

typedef struct
{
  WeirContext *context;
  rd_kafka_t *handle;
  gint64 timeout;
  gpointer owner; /* For the callbacks that were set in its settings, whose opaque is this. */

  GError *failure; /* The first fatal one. */
  char *last_problem;
  gboolean is_cut_off; /* Since this was last cleared, no broker could be reached. */

  guint n_commits; /* Of offsets, that have had no answer. */
  rd_kafka_resp_err_t commit_error;
} WeirKafkaClient;

G_DEFINE_AUTOPTR_CLEANUP_FUNC (rd_kafka_metadata_t, rd_kafka_metadata_destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (rd_kafka_message_t, rd_kafka_message_destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (rd_kafka_queue_t, rd_kafka_queue_destroy)

typedef rd_kafka_topic_partition_list_t WeirKafkaList;
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirKafkaList, rd_kafka_topic_partition_list_destroy)

/* Takes @settings. If they are NULL, it fails and leaves @error as it is. */
WeirKafkaClient *weir_kafka_client_new (WeirContext *context, const WeirKafkaCluster *cluster,
                                        rd_kafka_type_t type, rd_kafka_conf_t *settings,
                                        GError **error);
/* Drops whatever it has yet to send. */
void weir_kafka_client_free (WeirKafkaClient *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirKafkaClient, weir_kafka_client_free)

/* Runs the callbacks that are due, or waits up to @patience milliseconds for one. Fails once the
 * client has had a fatal error. */
gboolean weir_kafka_client_serve (WeirKafkaClient *client, int patience, GError **error);

/* Sets the error for @code, fatal or passing, after the words @what. Returns FALSE. */
gboolean weir_kafka_fail (const WeirKafkaClient *client, rd_kafka_resp_err_t code, const char *what,
                          GError **error);

typedef rd_kafka_resp_err_t (*WeirKafkaQuestion) (rd_kafka_t *handle, gpointer data, int patience);

/* Repeats a blocking call, which so can be cancelled, until it is answered. */
gboolean weir_kafka_ask (WeirKafkaClient *client, const char *what, WeirKafkaQuestion question,
                         gpointer data, GError **error);

/* Of one topic, which a broker may then create, or of all if it is NULL. */
rd_kafka_metadata_t *weir_kafka_describe (WeirKafkaClient *client, rd_kafka_topic_t *topic,
                                          GError **error);

/* Fails unless a broker answers. */
gboolean weir_kafka_reach (WeirKafkaClient *client, GError **error);
/* Returns: (transfer full): what tells this cluster from others. */
char *weir_kafka_identify (WeirKafkaClient *client, GError **error);
