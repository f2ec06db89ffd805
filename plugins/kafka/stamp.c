#include "stamp.h"

#define VERSION 1
#define MAX_DIGITS 16

enum
{
  ECHO = 1 << 0,
  IN_COPY = 1 << 1,
};

void
weir_kafka_append_number (GString *out, guint64 number)
{
  char text[MAX_DIGITS + 1];
  gsize start = MAX_DIGITS;

  text[start] = ' ';
  do
    text[--start] = "0123456789abcdef"[number % 16];
  while ((number /= 16) > 0);
  g_string_append_len (out, text + start, (gssize) (sizeof text - start));
}

gboolean
weir_kafka_take_word (WeirSpan *text, WeirSpan *word)
{
  const char *space = text->length > 0 ? memchr (text->data, ' ', text->length) : NULL;

  if (space == NULL)
    return FALSE;
  *word = (WeirSpan){ text->data, (gsize) (space - text->data) };
  *text = (WeirSpan){ space + 1, text->length - word->length - 1 };
  return TRUE;
}

static gboolean
is_hex (WeirSpan word)
{
  for (gsize i = 0; i < word.length; i++)
    if (!g_ascii_isxdigit (word.data[i]))
      return FALSE;
  return TRUE;
}

gboolean
weir_kafka_take_number (WeirSpan *text, guint64 *number)
{
  WeirSpan word;

  if (!weir_kafka_take_word (text, &word) || word.length == 0 || word.length > MAX_DIGITS
      || !is_hex (word))
    return FALSE;
  *number = 0;
  for (gsize i = 0; i < word.length; i++)
    *number = *number * 16 + (word.data[i] <= '9' ? word.data[i] - '0' : word.data[i] % 16 + 9);
  return TRUE;
}

void
weir_kafka_stamp_append (GString *out, const WeirKafkaStamp *stamp)
{
  weir_kafka_append_number (out, VERSION);
  weir_kafka_append_number (out, stamp->producer);
  weir_kafka_append_number (out, stamp->run);
  weir_kafka_append_number (out, stamp->number);
  weir_kafka_append_number (out, (stamp->is_echo ? ECHO : 0) | (stamp->is_in_copy ? IN_COPY : 0));
  if (stamp->partition.length == 0)
    return;
  weir_kafka_append_number (out, stamp->table);
  weir_kafka_append_number (out, stamp->ordinal);
  g_string_append_len (out, stamp->position.data, (gssize) stamp->position.length);
  g_string_append_c (out, ' ');
  g_string_append_len (out, stamp->partition.data, (gssize) stamp->partition.length);
}

gboolean
weir_kafka_stamp_parse (WeirSpan text, WeirKafkaStamp *stamp)
{
  guint64 version, flags;

  *stamp = (WeirKafkaStamp){ 0 };
  if (!weir_kafka_take_number (&text, &version) || version != VERSION
      || !weir_kafka_take_number (&text, &stamp->producer)
      || !weir_kafka_take_number (&text, &stamp->run)
      || !weir_kafka_take_number (&text, &stamp->number) || !weir_kafka_take_number (&text, &flags))
    return FALSE;
  stamp->is_echo = (flags & ECHO) != 0;
  stamp->is_in_copy = (flags & IN_COPY) != 0;
  if (text.length == 0)
    return TRUE;
  if (!weir_kafka_take_number (&text, &stamp->table)
      || !weir_kafka_take_number (&text, &stamp->ordinal)
      || !weir_kafka_take_word (&text, &stamp->position) || !is_hex (stamp->position))
    return FALSE;
  stamp->partition = text;
  return text.length > 0;
}
