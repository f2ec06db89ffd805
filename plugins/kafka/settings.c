#include "settings.h"

#define MAX_TOPIC_LENGTH 249
#define DEFAULT_MESSAGE_SIZE 1000000

#define TEXT_OPTION(member, option_flags, text)                                                    \
  {                                                                                                \
    .name = #member, .type = WEIR_OPTION_STRING, .flags = (option_flags),                          \
    .offset = G_STRUCT_OFFSET (WeirKafkaCluster, member), .summary = (text)                        \
  }

const WeirOption weir_kafka_cluster_options[] = {
  TEXT_OPTION (brokers, WEIR_OPTION_REQUIRED | WEIR_OPTION_LIST | WEIR_OPTION_NOT_EMPTY,
               "Some of the cluster's brokers, each `HOST:PORT`. An item may hold several, with "
               "commas between."),
  { .name = "tls",
    .type = WEIR_OPTION_BOOLEAN,
    .default_value = "false",
    .offset = G_STRUCT_OFFSET (WeirKafkaCluster, tls),
    .summary = "Whether to use TLS, and verify the brokers' certificates. `ca_file` and "
               "`certificate_file` imply it." },
  TEXT_OPTION (ca_file, 0, "A PEM file of the authorities to trust, in place of the system's."),
  TEXT_OPTION (certificate_file, 0, "A PEM file with the certificate to show to the brokers."),
  TEXT_OPTION (key_file, 0, "A PEM file with that certificate's key, unless its own file has it."),
  TEXT_OPTION (key_password, WEIR_OPTION_SECRET, "The password of that key."),
  TEXT_OPTION (sasl_mechanism, 0,
               "`PLAIN`, `SCRAM-SHA-256`, `SCRAM-SHA-512`, `GSSAPI` or `OAUTHBEARER`. With a "
               "`username` the default is `PLAIN`."),
  TEXT_OPTION (username, 0, "The user, for SASL."),
  TEXT_OPTION (password, WEIR_OPTION_SECRET, "That user's password."),
  TEXT_OPTION (properties, WEIR_OPTION_MAP,
               "librdkafka's properties, which go before the other options and weir's defaults."),
  { .name = "timeout",
    .type = WEIR_OPTION_DURATION,
    .default_value = "60s",
    .offset = G_STRUCT_OFFSET (WeirKafkaCluster, timeout),
    .summary = "How long the cluster may stay silent before weir connects again; 0 is no limit." },
  { 0 },
};

const char *
weir_kafka_find_property (const WeirKafkaCluster *cluster, const char *name)
{
  for (guint i = 0; i < cluster->properties->len; i++)
    {
      const WeirOptionEntry *entry = cluster->properties->pdata[i];

      if (strcmp (entry->key, name) == 0)
        return entry->value;
    }
  return NULL;
}

gint64
weir_kafka_find_number (const WeirKafkaCluster *cluster, const char *name, gint64 fallback)
{
  const char *text = weir_kafka_find_property (cluster, name);
  gint64 number;

  return text != NULL && g_ascii_string_to_signed (text, 10, 0, G_MAXINT32, &number, NULL)
             ? number
             : fallback;
}

gsize
weir_kafka_get_max_message_size (const WeirKafkaCluster *cluster)
{
  return (gsize) weir_kafka_find_number (cluster, "message.max.bytes", DEFAULT_MESSAGE_SIZE);
}

gboolean
weir_kafka_check_topic_name (const char *name, GError **error)
{
  gsize length = strlen (name);

  if (length > 0 && length <= MAX_TOPIC_LENGTH
      && strspn (name, WEIR_KAFKA_TOPIC_CHARACTERS) == length && strcmp (name, ".") != 0
      && strcmp (name, "..") != 0)
    return TRUE;
  weir_fail_record (error, "invalid_name", "\"%s\" cannot be the name of a topic", name);
  return weir_hint (error, "A name has 1 to %d letters, digits, dots, hyphens and underscores.",
                    MAX_TOPIC_LENGTH);
}

static gboolean
set (rd_kafka_conf_t *settings, const char *name, const char *value, GError **error)
{
  char problem[512];
  rd_kafka_conf_res_t result =
      value != NULL ? rd_kafka_conf_set (settings, name, value, problem, sizeof problem)
                    : RD_KAFKA_CONF_OK;

  if (result == RD_KAFKA_CONF_OK)
    return TRUE;
  weir_fail (error, WEIR_ERROR_INVALID, "librdkafka refuses \"%s\": %s", name,
             g_strchomp (problem));
  return result == RD_KAFKA_CONF_UNKNOWN
         && weir_hint (error, "Some of the Java client's properties have other names here. `kcat "
                              "-X list` shows them all.");
}

static gboolean
set_path (WeirContext *context, rd_kafka_conf_t *settings, const char *name, const char *path,
          GError **error)
{
  g_autofree char *absolute = path != NULL ? weir_context_resolve_path (context, path) : NULL;

  return set (settings, name, absolute, error);
}

static gboolean
set_options (WeirContext *context, rd_kafka_conf_t *settings, const WeirKafkaCluster *cluster,
             GError **error)
{
  static const char *const protocols[2][2] = { { "plaintext", "ssl" },
                                               { "sasl_plaintext", "sasl_ssl" } };
  gboolean has_tls = cluster->tls || cluster->ca_file != NULL || cluster->certificate_file != NULL;
  gboolean has_sasl = cluster->sasl_mechanism != NULL || cluster->username != NULL;
  g_autofree char *mechanism =
      has_sasl
          ? g_ascii_strup (cluster->sasl_mechanism != NULL ? cluster->sasl_mechanism : "PLAIN", -1)
          : NULL;
  g_autofree char *client = g_strconcat ("weir-", weir_context_get_pipeline_name (context), NULL);
  g_autoptr (GString) brokers = g_string_new (NULL);

  for (guint i = 0; i < cluster->brokers->len; i++)
    g_string_append (g_string_append (brokers, i > 0 ? "," : ""), cluster->brokers->pdata[i]);

  /* Before its release 2, librdkafka did not check a certificate's name unless it was told to. */
  return set (settings, "bootstrap.servers", brokers->str, error)
         && set (settings, "client.id", client, error) && set (settings, "log_level", "4", error)
         && set (settings, "socket.keepalive.enable", "true", error)
         && set (settings, "socket.nagle.disable", "true", error)
         && set (settings, "security.protocol", protocols[has_sasl][has_tls], error)
         && set (settings, "ssl.endpoint.identification.algorithm", "https", error)
         && set_path (context, settings, "ssl.ca.location", cluster->ca_file, error)
         && set_path (context, settings, "ssl.certificate.location", cluster->certificate_file,
                      error)
         && set_path (context, settings, "ssl.key.location",
                      cluster->key_file != NULL ? cluster->key_file : cluster->certificate_file,
                      error)
         && set (settings, "ssl.key.password", cluster->key_password, error)
         && set (settings, "sasl.mechanism", mechanism, error)
         && set (settings, "sasl.username", cluster->username, error)
         && set (settings, "sasl.password", cluster->password, error);
}

static gboolean
set_users_property (rd_kafka_conf_t *settings, const WeirOptionEntry *entry,
                    const WeirKafkaProperty *own, GError **error)
{
  while (own->name != NULL && strcmp (own->name, entry->key) != 0)
    own++;
  if (own->reason == NULL)
    return set (settings, entry->key, entry->value, error);
  if (*own->reason == '\0' || g_strcmp0 (own->value, entry->value) == 0)
    return TRUE;
  weir_fail (error, WEIR_ERROR_INVALID, "property \"%s\" cannot be changed", entry->key);
  return weir_hint (error, "Leave it out. %s", own->reason);
}

rd_kafka_conf_t *
weir_kafka_configure (WeirContext *context, const WeirKafkaCluster *cluster,
                      const WeirKafkaProperty *own, GError **error)
{
  g_autoptr (rd_kafka_conf_t) settings = rd_kafka_conf_new ();

  if (!set_options (context, settings, cluster, error))
    return NULL;
  for (const WeirKafkaProperty *each = own; each->name != NULL; each++)
    if (!set (settings, each->name, each->value, error))
      return NULL;
  for (guint i = 0; i < cluster->properties->len; i++)
    if (!set_users_property (settings, cluster->properties->pdata[i], own, error))
      return NULL;
  return g_steal_pointer (&settings);
}

static gboolean
check_brokers (const WeirKafkaCluster *cluster, GError **error)
{
  static const char list[] = "^(?:\\s*(?:(?:SASL_)?(?:PLAINTEXT|SSL)://)?"
                             "(?:[\\w.-]+|\\[[\\w:.%]+\\])(?::\\d{1,5})?\\s*(?:,|$))+$";

  for (guint i = 0; i < cluster->brokers->len; i++)
    if (!g_regex_match_simple (list, cluster->brokers->pdata[i], G_REGEX_CASELESS, 0))
      {
        weir_fail (error, WEIR_ERROR_INVALID, "item %u is not the address of a broker", i + 1);
        return weir_hint (error, "Write HOST:PORT. A user and a password go in \"username\" and "
                                 "\"password\".");
      }
  return TRUE;
}

gboolean
weir_kafka_check_cluster (WeirContext *context, const WeirKafkaCluster *cluster,
                          const WeirKafkaProperty *own)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (rd_kafka_conf_t) settings = NULL;

  if (check_brokers (cluster, &error))
    settings = weir_kafka_configure (context, cluster, own, &error);
  else
    {
      weir_context_report (context, "brokers", error);
      return FALSE;
    }
  if (settings == NULL)
    weir_context_report (context, "properties", error);
  return settings != NULL;
}
