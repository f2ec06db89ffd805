/* The header by which a reader knows a message that weir sent twice. docs/scaling.md has its form.
 */
#pragma once

#include <weir/weir.h>

#define WEIR_KAFKA_STAMP_HEADER "weir.stamp"

typedef struct
{
  guint64 producer; /* Random, and the same until its state is reset. */
  guint64 run;      /* Rises with each of its starts. */
  guint64 number;   /* Rises within a run. */
  gboolean is_in_copy;
  gboolean is_echo; /* A tombstone that only repeats the message before it. */

  /* Its place in the source, if a later run would give it the same. Otherwise @partition is empty.
   */
  guint64 table;     /* A hash of the table's name. */
  guint64 ordinal;   /* Rises among that table's messages in one transaction. */
  WeirSpan position; /* In hex. */
  WeirSpan partition;
} WeirKafkaStamp;

void weir_kafka_stamp_append (GString *out, const WeirKafkaStamp *stamp);
/* The stamp points into @text. Returns FALSE if it is none that this weir knows. */
gboolean weir_kafka_stamp_parse (WeirSpan text, WeirKafkaStamp *stamp);

/* For these and for marks' states: words with a space after each, and numbers in hex. Taking one
 * moves @text past it. */
void weir_kafka_append_number (GString *out, guint64 number);
gboolean weir_kafka_take_word (WeirSpan *text, WeirSpan *word);
gboolean weir_kafka_take_number (WeirSpan *text, guint64 *number);
