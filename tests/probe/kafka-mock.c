/* librdkafka's mock cluster as a process. It prints its broker's address, and then answers each
 * line of its input, until that ends:
 *
 *   topic NAME PARTITIONS
 *   down BROKER, up BROKER   -1 stands for all
 *   delay BROKER MILLISECONDS
 *   fail API-KEY ERROR-CODE COUNT   0 for the count takes back the failures that are left */
#include <glib.h>
#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>
#include <stdio.h>

static int
read_number (const char *text)
{
  return (int) g_ascii_strtoll (text, NULL, 10);
}

static rd_kafka_resp_err_t
fail_requests (rd_kafka_mock_cluster_t *cluster, gint16 api_key, rd_kafka_resp_err_t code,
               int count)
{
  rd_kafka_mock_clear_request_errors (cluster, api_key);
  for (int i = 0; i < count; i++)
    rd_kafka_mock_push_request_errors_array (cluster, api_key, 1, &code);
  return RD_KAFKA_RESP_ERR_NO_ERROR;
}

static rd_kafka_resp_err_t
obey (rd_kafka_mock_cluster_t *cluster, char **words)
{
  guint count = g_strv_length (words);

  if (count == 3 && g_str_equal (words[0], "topic"))
    return rd_kafka_mock_topic_create (cluster, words[1], read_number (words[2]), 1);
  if (count == 2 && g_str_equal (words[0], "down"))
    return rd_kafka_mock_broker_set_down (cluster, read_number (words[1]));
  if (count == 2 && g_str_equal (words[0], "up"))
    return rd_kafka_mock_broker_set_up (cluster, read_number (words[1]));
  if (count == 3 && g_str_equal (words[0], "delay"))
    return rd_kafka_mock_broker_set_rtt (cluster, read_number (words[1]), read_number (words[2]));
  if (count == 4 && g_str_equal (words[0], "fail"))
    return fail_requests (cluster, (gint16) read_number (words[1]), read_number (words[2]),
                          read_number (words[3]));
  return RD_KAFKA_RESP_ERR__INVALID_ARG;
}

int
main (int argc, char **argv)
{
  char line[512];
  rd_kafka_conf_t *settings = rd_kafka_conf_new ();
  rd_kafka_mock_cluster_t *cluster, *first = NULL;
  rd_kafka_t *client;

  rd_kafka_conf_set (settings, "log_level", "3", line, sizeof line);
  client = rd_kafka_new (RD_KAFKA_PRODUCER, settings, line, sizeof line);

  /* A cluster's id is its address in memory, so one that is to differ is made after another. */
  if (argc > 1 && g_str_equal (argv[1], "other"))
    first = rd_kafka_mock_cluster_new (client, 1);
  cluster = rd_kafka_mock_cluster_new (client, 1);
  g_clear_pointer (&first, rd_kafka_mock_cluster_destroy);
  if (cluster == NULL)
    return 1;

  setlinebuf (stdout);
  puts (rd_kafka_mock_cluster_bootstraps (cluster));
  while (fgets (line, sizeof line, stdin) != NULL)
    {
      g_auto (GStrv) words = g_strsplit (g_strchomp (line), " ", -1);

      puts (rd_kafka_err2name (obey (cluster, words)));
    }
  rd_kafka_mock_cluster_destroy (cluster);
  rd_kafka_destroy (client);
  return 0;
}
