#include "connection.h"

#include <syslog.h>

/* How long a blocking call may take at first and at last, in milliseconds. */
#define FIRST_PATIENCE 250
#define MAX_PATIENCE 4000

/* Before 2.6.1, librdkafka sends its SCRAM nonce twice. */
#define MENDED_SCRAM_VERSION 0x02060100

typedef struct
{
  rd_kafka_topic_t *topic;
  const rd_kafka_metadata_t *answer;
} Description;

static const char *
find_remedy (rd_kafka_resp_err_t code)
{
  switch (code)
    {
    case RD_KAFKA_RESP_ERR__AUTHENTICATION:
    case RD_KAFKA_RESP_ERR_SASL_AUTHENTICATION_FAILED:
      return "Check \"username\", \"password\" and \"sasl_mechanism\".";
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
      return "Grant this user Describe on the topic, and Read or Write.";
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
      return "Grant this user Read on the group, or name another in \"group\".";
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
      return "Grant this user IdempotentWrite on the cluster.";
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
      return "Raise the topic's max.message.bytes; or lower the property message.max.bytes to "
             "match it, which makes each larger record an error record.";
    case RD_KAFKA_RESP_ERR__QUEUE_FULL:
      return "Raise the property queue.buffering.max.kbytes, which one message exceeds.";
    case RD_KAFKA_RESP_ERR_INVALID_RECORD:
      return "A compacted topic takes only messages with a key. Set \"key\", or use another topic.";
    case RD_KAFKA_RESP_ERR_INVALID_SESSION_TIMEOUT:
      return "Set the property session.timeout.ms to a value that the brokers allow.";
    case RD_KAFKA_RESP_ERR_INCONSISTENT_GROUP_PROTOCOL:
      return "Give all members of the group the same partition.assignment.strategy, or name "
             "another group.";
    case RD_KAFKA_RESP_ERR_FENCED_INSTANCE_ID:
      return "Give each worker a group.instance.id of its own.";
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_COMPRESSION_TYPE:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_FOR_MESSAGE_FORMAT:
      return "Set the property compression.type to none, or upgrade the brokers.";
    case RD_KAFKA_RESP_ERR__BAD_MSG:
    case RD_KAFKA_RESP_ERR__BAD_COMPRESSION:
    case RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED:
      return "librdkafka cannot read what the broker sent. Try the partition with kcat.";
    default:
      return NULL;
    }
}

/* An error with a remedy is one that waiting will not mend. */
gboolean
weir_kafka_fail (const WeirKafkaClient *client, rd_kafka_resp_err_t code, const char *what,
                 GError **error)
{
  const char *remedy = find_remedy (code);
  gboolean is_silence = code == RD_KAFKA_RESP_ERR__TRANSPORT || code == RD_KAFKA_RESP_ERR__TIMED_OUT
                        || code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN;

  weir_fail (error, remedy != NULL ? WEIR_ERROR_FATAL : WEIR_ERROR_PASSING, "%s: %s", what,
             is_silence && client->last_problem != NULL ? client->last_problem
                                                        : rd_kafka_err2str (code));
  if (is_silence)
    remedy = "Check \"brokers\", and whether they need \"tls\" or a \"username\".";
  return remedy != NULL && weir_hint (error, "%s", remedy);
}

/* The code alone will not do. librdkafka gives one TLS failure several, by when it meets it, and
 * calls a connection that is lost while logging in a failure to authenticate. */
static const char *
find_connection_remedy (rd_kafka_resp_err_t code, const char *reason)
{
  if (code == RD_KAFKA_RESP_ERR__AUTHENTICATION
      && (strstr (reason, rd_kafka_err2str (RD_KAFKA_RESP_ERR__TRANSPORT)) != NULL
          || strstr (reason, rd_kafka_err2str (RD_KAFKA_RESP_ERR__TIMED_OUT)) != NULL))
    return NULL;
  if (strstr (reason, "certificate verify failed") != NULL)
    return "Check that \"ca_file\" has the brokers' authority, and that their certificates are "
           "current and have the names they go by.";
  if (g_regex_match_simple ("alert (\\w+ )?certificate|alert (unknown ca|handshake failure)",
                            reason, 0, 0))
    return "Give \"certificate_file\" and \"key_file\" a current certificate from an authority "
           "that the brokers trust.";
  if (strstr (reason, "credentials with SASL mechanism SCRAM") != NULL
      && rd_kafka_version () < MENDED_SCRAM_VERSION)
    return "Check \"username\", \"password\" and \"sasl_mechanism\". Kafka 4 refuses even the "
           "right ones from this librdkafka: use PLAIN over TLS there, or librdkafka 2.6.1 or "
           "later.";
  return find_remedy (code);
}

static void
note_error (rd_kafka_t *handle, int number, const char *reason, void *opaque)
{
  WeirKafkaClient *client = opaque;
  rd_kafka_resp_err_t code = number;
  gboolean is_broken = code == RD_KAFKA_RESP_ERR__FATAL;
  const char *remedy;
  char cause[512];

  if (is_broken)
    {
      code = rd_kafka_fatal_error (handle, cause, sizeof cause);
      reason = cause;
    }
  remedy = find_connection_remedy (code, reason);

  if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN)
    client->is_cut_off = TRUE;
  else
    {
      g_free (client->last_problem);
      client->last_problem = g_strdup (reason);
    }

  if (client->failure != NULL || (remedy == NULL && !is_broken))
    return;
  weir_fail (&client->failure, remedy != NULL ? WEIR_ERROR_FATAL : WEIR_ERROR_PASSING, "%s",
             reason);
  if (remedy != NULL)
    weir_hint (&client->failure, "%s", remedy);
}

/* On librdkafka's threads. Its errors come to note_error() too. That it calls the gapless guarantee
 * experimental is nothing that a user could act on. */
static void
log_line (const rd_kafka_t *handle, int level, const char *facility, const char *text)
{
  const WeirKafkaClient *client = rd_kafka_opaque (handle);

  if (level > LOG_WARNING)
    weir_context_log (client->context, WEIR_LOG_INFO, "%s: %s", facility, text);
  else if (strcmp (facility, "CONFWARN") == 0 && strstr (text, "gapless") == NULL)
    weir_context_log (client->context, WEIR_LOG_WARNING, "%s", text);
}

WeirKafkaClient *
weir_kafka_client_new (WeirContext *context, const WeirKafkaCluster *cluster, rd_kafka_type_t type,
                       rd_kafka_conf_t *settings, GError **error)
{
  WeirKafkaClient *client;
  char problem[512];

  if (settings == NULL)
    return NULL;
  client = g_new (WeirKafkaClient, 1);
  *client = (WeirKafkaClient){ .context = context,
                               .timeout = cluster->timeout > 0 ? cluster->timeout : G_MAXINT64 };
  rd_kafka_conf_set_opaque (settings, client);
  rd_kafka_conf_set_error_cb (settings, note_error);
  rd_kafka_conf_set_log_cb (settings, log_line);
  rd_kafka_conf_set (settings, "log.thread.name", "false", problem, sizeof problem);
  client->handle = rd_kafka_new (type, settings, problem, sizeof problem);
  if (client->handle != NULL)
    return client;

  rd_kafka_conf_destroy (settings);
  g_free (client);
  weir_fail (error, WEIR_ERROR_INVALID, "librdkafka refuses the settings: %s", problem);
  if (g_str_has_prefix (problem, "ssl.") || strstr (problem, "Private key") != NULL)
    weir_hint (
        error,
        "Check that \"ca_file\", \"certificate_file\" and \"key_file\" are PEM files that this "
        "user may read, and that the key goes with the certificate and \"key_password\".");
  return NULL;
}

void
weir_kafka_client_free (WeirKafkaClient *client)
{
  rd_kafka_destroy_flags (client->handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
  g_clear_error (&client->failure);
  g_free (client->last_problem);
  g_free (client);
}

gboolean
weir_kafka_client_serve (WeirKafkaClient *client, int patience, GError **error)
{
  rd_kafka_poll (client->handle, patience);
  if (client->failure != NULL)
    g_propagate_error (error, g_error_copy (client->failure));
  return client->failure == NULL;
}

static gboolean
is_unanswered (rd_kafka_resp_err_t code)
{
  return code == RD_KAFKA_RESP_ERR__TIMED_OUT || code == RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE
         || code == RD_KAFKA_RESP_ERR__TRANSPORT || code == RD_KAFKA_RESP_ERR__WAIT_COORD;
}

gboolean
weir_kafka_ask (WeirKafkaClient *client, const char *what, WeirKafkaQuestion question,
                gpointer data, GError **error)
{
  gint64 start = g_get_monotonic_time ();

  client->is_cut_off = FALSE;
  for (int patience = FIRST_PATIENCE;; patience = MIN (2 * patience, MAX_PATIENCE))
    {
      rd_kafka_resp_err_t code = question (client->handle, data, patience);

      if (code == RD_KAFKA_RESP_ERR_NO_ERROR)
        return TRUE;
      if (!weir_context_wait (client->context, -1, 0, 10 * G_TIME_SPAN_MILLISECOND, NULL, error)
          || !weir_kafka_client_serve (client, 0, error))
        return FALSE;
      if (client->is_cut_off)
        return weir_kafka_fail (client, RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN,
                                "could not reach a broker", error);
      if (!is_unanswered (code) || g_get_monotonic_time () - start > client->timeout)
        return weir_kafka_fail (client, code, what, error);
    }
}

static rd_kafka_resp_err_t
ask_for_description (rd_kafka_t *handle, gpointer data, int patience)
{
  Description *description = data;

  return rd_kafka_metadata (handle, description->topic == NULL, description->topic,
                            &description->answer, patience);
}

rd_kafka_metadata_t *
weir_kafka_describe (WeirKafkaClient *client, rd_kafka_topic_t *topic, GError **error)
{
  Description description = { topic };

  return weir_kafka_ask (client, "could not look up the topics", ask_for_description, &description,
                         error)
             ? (rd_kafka_metadata_t *) description.answer
             : NULL;
}

static rd_kafka_resp_err_t
ask_for_brokers (rd_kafka_t *handle, gpointer data, int patience)
{
  const rd_kafka_metadata_t *answer;
  rd_kafka_resp_err_t code = rd_kafka_metadata (handle, FALSE, NULL, &answer, patience);

  if (code == RD_KAFKA_RESP_ERR_NO_ERROR)
    rd_kafka_metadata_destroy (answer);
  return code;
}

gboolean
weir_kafka_reach (WeirKafkaClient *client, GError **error)
{
  return weir_kafka_ask (client, "could not reach a broker", ask_for_brokers, NULL, error);
}

char *
weir_kafka_identify (WeirKafkaClient *client, GError **error)
{
  char *id, *identity;

  if (!weir_kafka_reach (client, error))
    return NULL;
  id = rd_kafka_clusterid (client->handle, 0);
  identity = g_strconcat ("kafka", id != NULL ? " " : NULL, id, NULL);
  if (id != NULL)
    rd_kafka_mem_free (client->handle, id);
  return identity;
}
