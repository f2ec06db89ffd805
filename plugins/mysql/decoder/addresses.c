#include "addresses.h"

#define TEXT_SIZE 40
#define INET6_WORDS 8

static const char hex_digits[] = "0123456789abcdef";

guint
weir_mysql_address_size (WeirMysqlType type)
{
  if (type == WEIR_MYSQL_INET4)
    return 4;
  return type == WEIR_MYSQL_UUID || type == WEIR_MYSQL_INET6 ? 16 : 0;
}

static char *
put_uuid (char *out, const guint8 *bytes)
{
  for (guint i = 0; i < 16; i++)
    {
      if (i == 4 || i == 6 || i == 8 || i == 10)
        *out++ = '-';
      *out++ = hex_digits[bytes[i] >> 4];
      *out++ = hex_digits[bytes[i] & 15];
    }
  return out;
}

static char *
put_inet4 (char *out, const guint8 *bytes)
{
  return out + g_snprintf (out, 16, "%u.%u.%u.%u", bytes[0], bytes[1], bytes[2], bytes[3]);
}

/* Unlike inet_ntop(), the server also shortens a single zero to "::". */
static char *
put_inet6 (char *out, const guint8 *bytes)
{
  guint words[INET6_WORDS], gap = INET6_WORDS, gap_length = 0;

  for (guint i = 0, run = 0; i < INET6_WORDS; i++)
    {
      words[i] = (guint) bytes[2 * i] << 8 | bytes[2 * i + 1];
      run = words[i] == 0 ? run + 1 : 0;
      if (run > gap_length)
        {
          gap = i + 1 - run;
          gap_length = run;
        }
    }

  if (gap == 0 && (gap_length == 6 || (gap_length == 5 && words[5] == 0xffff)))
    return put_inet4 (g_stpcpy (out, gap_length == 6 ? "::" : "::ffff:"), bytes + 12);

  for (guint i = 0; i < INET6_WORDS; i++)
    if (i == gap)
      out = g_stpcpy (out, "::");
    else if (i < gap || i >= gap + gap_length)
      out += g_snprintf (out, 6, "%s%x", i == 0 || i == gap + gap_length ? "" : ":", words[i]);
  return out;
}

WeirValue
weir_mysql_address_format (WeirMysqlType type, WeirSpan bytes, WeirArena *arena)
{
  char *text = weir_arena_alloc (arena, TEXT_SIZE), *end;
  guint8 whole[16] = { 0 };

  memcpy (whole, bytes.data, MIN (bytes.length, sizeof whole));
  end = type == WEIR_MYSQL_UUID    ? put_uuid (text, whole)
        : type == WEIR_MYSQL_INET4 ? put_inet4 (text, whole)
                                   : put_inet6 (text, whole);
  return weir_value_text (WEIR_TYPE_STRING, text, (gsize) (end - text));
}
