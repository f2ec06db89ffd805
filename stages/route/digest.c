#include "digest.h"

/* Seven bits a byte: most numbers here are small, and hashing costs by the byte. */
void
weir_digest_add_number (GChecksum *sum, guint64 number)
{
  guint8 bytes[10];
  gssize count = 0;

  for (; number >= 0x80; number >>= 7)
    bytes[count++] = (guint8) (number | 0x80);
  bytes[count++] = (guint8) number;
  g_checksum_update (sum, bytes, count);
}

void
weir_digest_add_span (GChecksum *sum, WeirSpan span)
{
  weir_digest_add_number (sum, span.length);
  if (span.length > 0)
    g_checksum_update (sum, (const guchar *) span.data, (gssize) span.length);
}

void
weir_digest_add_name (GChecksum *sum, const char *name)
{
  weir_digest_add_span (sum, (WeirSpan){ name, name != NULL ? strlen (name) : 0 });
}

static int
compare_fields (gconstpointer a, gconstpointer b, gpointer names)
{
  return weir_span_compare (((const WeirSpan *) names)[*(const guint *) a],
                            ((const WeirSpan *) names)[*(const guint *) b]);
}

static void
add_map (GChecksum *sum, const WeirMap *map, WeirArena *arena)
{
  const WeirSpan *names = weir_shape_get_names (map->shape);
  guint *order = weir_arena_alloc (arena, map->count * sizeof *order);
  guint count = 0;

  for (guint i = 0; i < map->count; i++)
    if (map->values[i].type != WEIR_TYPE_ABSENT)
      order[count++] = i;
  g_qsort_with_data (order, (int) count, sizeof *order, compare_fields, (gpointer) names);

  weir_digest_add_number (sum, count);
  for (guint i = 0; i < count; i++)
    {
      weir_digest_add_span (sum, names[order[i]]);
      weir_digest_add_value (sum, map->values[order[i]], arena);
    }
}

void
weir_digest_add_value (GChecksum *sum, WeirValue value, WeirArena *arena)
{
  gint64 integer;
  double real;

  weir_digest_add_number (sum, value.type);
  if (value.type == WEIR_TYPE_MAP)
    add_map (sum, value.as.map, arena);
  else if (value.type == WEIR_TYPE_LIST)
    {
      weir_digest_add_number (sum, value.length);
      for (guint i = 0; i < value.length; i++)
        weir_digest_add_value (sum, value.as.items[i], arena);
    }
  else if (value.type > WEIR_TYPE_NULL)
    {
      /* A number has many texts, and is spelt in one way once it has been read. */
      if (value.type == WEIR_TYPE_INTEGER && weir_value_get_integer (&value, &integer))
        value = weir_value_integer (integer);
      else if (value.type == WEIR_TYPE_DOUBLE && weir_value_get_double (&value, &real))
        value = weir_value_double (real);
      weir_digest_add_span (sum, weir_value_get_bytes (&value, arena));
    }
}

WeirDigest
weir_digest_finish (GChecksum *sum)
{
  guint64 words[4];
  gsize size = sizeof words;

  g_checksum_get_digest (sum, (guint8 *) words, &size);
  g_checksum_reset (sum);
  return (WeirDigest){ { words[0], words[1] } };
}
