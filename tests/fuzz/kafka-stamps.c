/* Each line is a stamp. A worker that takes over after any of them must judge the rest alike. */
#include "fuzz.h"
#include "repeats.h"

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  g_autofree char *text = g_strndup (size > 0 ? (const char *) data : "", size);
  g_auto (GStrv) lines = g_strsplit (text, "\n", -1);
  g_autoptr (WeirKafkaRepeats) steady = weir_kafka_repeats_new (text);

  if (steady == NULL)
    steady = weir_kafka_repeats_new ("");

  for (char **line = lines; *line != NULL; line++)
    {
      g_autoptr (GString) state = g_string_new (NULL);
      g_autoptr (WeirKafkaRepeats) next = NULL;
      WeirKafkaStamp stamp;

      if (!weir_kafka_stamp_parse ((WeirSpan){ *line, strlen (*line) }, &stamp))
        continue;
      weir_kafka_repeats_append (steady, state);
      next = weir_kafka_repeats_new (state->str);
      g_assert_nonnull (next);
      g_assert_cmpint (weir_kafka_repeats_admit (next, &stamp), ==,
                       weir_kafka_repeats_admit (steady, &stamp));
      g_assert_true (stamp.partition.length == 0 || !weir_kafka_repeats_admit (next, &stamp));
    }
  return 0;
}
