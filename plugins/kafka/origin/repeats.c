/* The text has a line for each stream: "PRODUCER RUN NUMBER PARTITION POSITION ", and then
 * "TABLE ORDINAL " for each table of that position's transaction. */
#include "repeats.h"

/* Those that have been silent for longest are forgotten, which can only let a repeat through. */
#define MAX_STREAMS 128
#define MAX_TABLES 4096

typedef struct
{
  guint64 table, ordinal;
} Count;

/* What one producer has sent of one partition of its source, or of none. */
typedef struct
{
  guint64 producer, partition; /* The second is a hash, or 0. */
  guint64 run, number;         /* In the stream with no partition: its latest message of all. */
  GString *position;
  GArray *counts;
} Stream;

struct WeirKafkaRepeats
{
  GQueue streams; /* The latest first. */
};

static Stream *
stream_new (void)
{
  Stream *stream = g_new0 (Stream, 1);

  stream->position = g_string_new (NULL);
  stream->counts = g_array_new (FALSE, FALSE, sizeof (Count));
  return stream;
}

static void
stream_free (gpointer data)
{
  Stream *stream = data;

  g_string_free (stream->position, TRUE);
  g_array_unref (stream->counts);
  g_free (stream);
}

static gboolean
parse_stream (WeirSpan line, Stream *stream)
{
  WeirSpan position;

  if (!weir_kafka_take_number (&line, &stream->producer)
      || !weir_kafka_take_number (&line, &stream->run)
      || !weir_kafka_take_number (&line, &stream->number)
      || !weir_kafka_take_number (&line, &stream->partition)
      || !weir_kafka_take_word (&line, &position))
    return FALSE;
  g_string_append_len (stream->position, position.data, (gssize) position.length);
  for (Count count; line.length > 0; g_array_append_val (stream->counts, count))
    if (!weir_kafka_take_number (&line, &count.table)
        || !weir_kafka_take_number (&line, &count.ordinal))
      return FALSE;
  return TRUE;
}

WeirKafkaRepeats *
weir_kafka_repeats_new (const char *text)
{
  g_autoptr (WeirKafkaRepeats) repeats = g_new0 (WeirKafkaRepeats, 1);

  for (const char *end; (end = strchr (text, '\n')) != NULL; text = end + 1)
    {
      g_queue_push_tail (&repeats->streams, stream_new ());
      if (!parse_stream ((WeirSpan){ text, (gsize) (end - text) }, repeats->streams.tail->data))
        return NULL;
    }
  return *text == '\0' ? g_steal_pointer (&repeats) : NULL;
}

void
weir_kafka_repeats_free (WeirKafkaRepeats *repeats)
{
  g_queue_clear_full (&repeats->streams, stream_free);
  g_free (repeats);
}

void
weir_kafka_repeats_append (const WeirKafkaRepeats *repeats, GString *out)
{
  for (const GList *link = repeats->streams.head; link != NULL; link = link->next)
    {
      const Stream *stream = link->data;

      weir_kafka_append_number (out, stream->producer);
      weir_kafka_append_number (out, stream->run);
      weir_kafka_append_number (out, stream->number);
      weir_kafka_append_number (out, stream->partition);
      g_string_append_c (g_string_append (out, stream->position->str), ' ');
      for (guint i = 0; i < stream->counts->len; i++)
        {
          weir_kafka_append_number (out, g_array_index (stream->counts, Count, i).table);
          weir_kafka_append_number (out, g_array_index (stream->counts, Count, i).ordinal);
        }
      g_string_append_c (out, '\n');
    }
}

static Stream *
find_stream (WeirKafkaRepeats *repeats, guint64 producer, guint64 partition)
{
  Stream *stream;

  for (GList *link = repeats->streams.head; link != NULL; link = link->next)
    {
      stream = link->data;
      if (stream->producer != producer || stream->partition != partition)
        continue;
      g_queue_unlink (&repeats->streams, link);
      g_queue_push_head_link (&repeats->streams, link);
      return stream;
    }

  if (repeats->streams.length >= MAX_STREAMS)
    stream_free (g_queue_pop_tail (&repeats->streams));
  stream = stream_new ();
  stream->producer = producer;
  stream->partition = partition;
  g_queue_push_head (&repeats->streams, stream);
  return stream;
}

/* FNV-1a, and never 0. */
static guint64
hash_name (WeirSpan name)
{
  guint64 hash = 0xcbf29ce484222325;

  for (gsize i = 0; i < name.length; i++)
    hash = (hash ^ (guchar) name.data[i]) * 0x100000001b3;
  return hash | 1;
}

static gboolean
admit_by_position (Stream *stream, const WeirKafkaStamp *stamp)
{
  int order = weir_span_compare (stamp->position,
                                 (WeirSpan){ stream->position->str, stream->position->len });

  if (order < 0)
    return FALSE;
  if (order > 0)
    {
      g_string_append_len (g_string_truncate (stream->position, 0), stamp->position.data,
                           (gssize) stamp->position.length);
      g_array_set_size (stream->counts, 0);
    }

  for (guint i = stream->counts->len; i-- > 0;)
    {
      Count *count = &g_array_index (stream->counts, Count, i);

      if (count->table != stamp->table)
        continue;
      if (stamp->ordinal <= count->ordinal)
        return FALSE;
      count->ordinal = stamp->ordinal;
      return TRUE;
    }
  if (stream->counts->len < MAX_TABLES)
    g_array_append_vals (stream->counts, &(Count){ stamp->table, stamp->ordinal }, 1);
  return TRUE;
}

/* A killed run's last messages may arrive after the next run's first. Those of a copy would then
 * outlast the truncate with which that run takes it again. */
gboolean
weir_kafka_repeats_admit (WeirKafkaRepeats *repeats, const WeirKafkaStamp *stamp)
{
  Stream *latest = find_stream (repeats, stamp->producer, 0);

  if (stamp->run < latest->run ? stamp->is_in_copy
                               : stamp->run == latest->run && stamp->number <= latest->number)
    return FALSE;
  if (stamp->run >= latest->run)
    {
      latest->run = stamp->run;
      latest->number = stamp->number;
    }
  return stamp->partition.length == 0
         || admit_by_position (find_stream (repeats, stamp->producer, hash_name (stamp->partition)),
                               stamp);
}
