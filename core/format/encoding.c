#include <weir/format.h>

static const struct
{
  WeirSpan bytes;
  const char *encoding;
} byte_order_marks[] = {
  { { "\xef\xbb\xbf", 3 }, "UTF-8" },    { { "\xff\xfe\0\0", 4 }, "UTF-32LE" },
  { { "\0\0\xfe\xff", 4 }, "UTF-32BE" }, { { "\xff\xfe", 2 }, "UTF-16LE" },
  { { "\xfe\xff", 2 }, "UTF-16BE" },
};

gboolean
weir_encoding_detect (WeirSpan head, gboolean is_whole, const char **encoding, gsize *mark_length)
{
  *encoding = NULL;
  *mark_length = 0;
  if (head.length < 2)
    return is_whole;

  for (gsize i = 0; i < G_N_ELEMENTS (byte_order_marks); i++)
    {
      WeirSpan mark = byte_order_marks[i].bytes;

      if (memcmp (head.data, mark.data, MIN (head.length, mark.length)) != 0)
        continue;
      if (head.length >= mark.length)
        {
          *encoding = byte_order_marks[i].encoding;
          *mark_length = mark.length;
          return TRUE;
        }
      if (!is_whole)
        return FALSE;
    }

  /* No text starts with NUL, but half of a Latin letter in UTF-16 is one. */
  if ((head.data[0] == '\0') != (head.data[1] == '\0'))
    *encoding = head.data[0] == '\0' ? "UTF-16BE" : "UTF-16LE";
  return TRUE;
}
