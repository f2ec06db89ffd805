#include "text.h"

#include <weir/format.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define MAX_SUGGESTED_LENGTH 64

int
weir_span_compare (WeirSpan a, WeirSpan b)
{
  gsize common = MIN (a.length, b.length);
  int order = common > 0 ? memcmp (a.data, b.data, common) : 0;

  return order != 0 ? order : (a.length > b.length) - (a.length < b.length);
}

guint32
weir_span_hash (WeirSpan text, guint32 seed)
{
  return (guint32) XXH3_64bits_withSeed (text.data, text.length, seed);
}

gsize
weir_utf8_sequence_length (const char *p, const char *end)
{
  gunichar character = g_utf8_get_char_validated (p, MIN (end - p, 4));

  return character > 0x10FFFF ? 0 : (gsize) g_utf8_skip[(guint8) *p];
}

gboolean
weir_utf8_validate (WeirSpan text)
{
  const char *end = text.data + text.length;

  for (const char *p = text.data; p < end;)
    {
      gsize step = 1;

      if (end - p >= 8 && (weir_word_load (p) & WEIR_EACH_BYTE (0x80)) == 0)
        step = 8;
      else if ((guint8) *p >= 0x80)
        step = weir_utf8_sequence_length (p, end);
      if (step == 0)
        return FALSE;
      p += step;
    }
  return TRUE;
}

/* Edits from @a to @b, where swapping two neighbours is one and case is none. */
static guint
edit_distance (const char *a, const char *b)
{
  guint rows = strlen (a), columns = strlen (b);
  guint8 cost[MAX_SUGGESTED_LENGTH + 1][MAX_SUGGESTED_LENGTH + 1];

  if (rows > MAX_SUGGESTED_LENGTH || columns > MAX_SUGGESTED_LENGTH)
    return G_MAXUINT;

  for (guint i = 0; i <= rows; i++)
    for (guint j = 0; j <= columns; j++)
      {
        guint best = i + j;

        if (i > 0 && j > 0)
          {
            best = MIN (cost[i - 1][j], cost[i][j - 1]) + 1u;
            best = MIN (best,
                        cost[i - 1][j - 1]
                            + (guint) (g_ascii_tolower (a[i - 1]) != g_ascii_tolower (b[j - 1])));
          }
        if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
          best = MIN (best, cost[i - 2][j - 2] + 1u);
        cost[i][j] = best;
      }
  return cost[rows][columns];
}

const char *
weir_suggest (const char *word, const GPtrArray *candidates)
{
  guint limit = 2 + strlen (word) / 5;
  const char *best = NULL;

  for (guint i = 0; i < candidates->len; i++)
    {
      guint distance = edit_distance (word, candidates->pdata[i]);

      if (distance < limit)
        {
          limit = distance;
          best = candidates->pdata[i];
        }
    }
  return best;
}

char *
weir_suggest_hint (const char *word, const GPtrArray *candidates, const char *lead)
{
  const guint most = 30;
  const char *best = weir_suggest (word, candidates);
  GString *hint;

  if (best != NULL)
    return g_strdup_printf ("Did you mean \"%s\"?", best);
  if (candidates->len == 0)
    return g_strdup_printf ("%s none.", lead);

  hint = g_string_new (lead);
  for (guint i = 0; i < MIN (candidates->len, most); i++)
    g_string_append_printf (hint, "%s %s", i > 0 ? "," : "", (const char *) candidates->pdata[i]);
  g_string_append (hint, candidates->len > most ? " and more." : ".");
  return g_string_free (hint, FALSE);
}
