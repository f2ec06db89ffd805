/* Small helpers for text. */
#pragma once

#include <weir/error.h>
#include <weir/value.h>

static inline WeirSpan
weir_span (const char *text)
{
  return (WeirSpan){ text, strlen (text) };
}

static inline gboolean
weir_span_equal (WeirSpan a, WeirSpan b)
{
  return a.length == b.length && (a.length == 0 || memcmp (a.data, b.data, a.length) == 0);
}

guint32 weir_span_hash (WeirSpan text, guint32 seed);

/* The length of the UTF-8 character at @p, whose first byte is not ASCII; 0 if it is not one. */
gsize weir_utf8_sequence_length (const char *p, const char *end);

/* Returns NULL if there is no digit. */
static inline const char *
weir_skip_digits (const char *p, const char *end)
{
  const char *start = p;

  while (p < end && (guint8) (*p - '0') <= 9)
    p++;
  return p > start ? p : NULL;
}

/* The length of the number that starts at @p, as JSON spells one; 0 if there is none. */
static inline gsize
weir_json_number_length (const char *p, const char *end, gboolean *is_integer)
{
  const char *start = p;
  const char *integer_end;

  p += p < end && *p == '-';
  p = integer_end = p < end && *p == '0' ? p + 1 : weir_skip_digits (p, end);
  if (p != NULL && p < end && *p == '.')
    p = weir_skip_digits (p + 1, end);
  if (p != NULL && p < end && (*p | 0x20) == 'e')
    p = weir_skip_digits (p + 1 + (p + 1 < end && (p[1] == '+' || p[1] == '-')), end);
  *is_integer = p == integer_end;
  return p != NULL ? (gsize) (p - start) : 0;
}

/* Eight bytes at a time: each of these sets the top bit of the first matching byte of @word, and
 * may set those of later ones. */
#define WEIR_EACH_BYTE(byte) (G_GUINT64_CONSTANT (0x0101010101010101) * (guint8) (byte))

static inline guint64
weir_word_load (const char *p)
{
  guint64 word;

  memcpy (&word, p, sizeof word);
  return GUINT64_FROM_LE (word);
}

static inline guint64
weir_word_below (guint64 word, guint8 limit)
{
  return (word - WEIR_EACH_BYTE (limit)) & ~word & WEIR_EACH_BYTE (0x80);
}

static inline guint64
weir_word_equal (guint64 word, char byte)
{
  return weir_word_below (word ^ WEIR_EACH_BYTE (byte), 1);
}

static inline gsize
weir_word_first (guint64 matches)
{
  return (gsize) __builtin_ctzll (matches) / 8;
}
