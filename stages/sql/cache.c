#include "cache.h"

/* About what the hash table and the allocator take for an entry. */
#define OVERHEAD 64

/* One allocation: the cells are followed by their texts, and then by the key's bytes. */
typedef struct
{
  GString key; /* First, as the table is a set of these. */
  GList link;
  gint64 expiry;
  gsize size;
  guint n_cells;
  WeirValue cells[];
} Entry;

struct WeirSqlCache
{
  WeirSqlCacheLimits limits;
  GHashTable *entries;
  GQueue by_use;
  gsize size;
  GString *key;
};

WeirSqlCache *
weir_sql_cache_new (const WeirSqlCacheLimits *limits)
{
  WeirSqlCache *cache = g_new0 (WeirSqlCache, 1);

  cache->limits = *limits;
  cache->entries =
      g_hash_table_new_full ((GHashFunc) g_string_hash, (GEqualFunc) g_string_equal, g_free, NULL);
  cache->key = g_string_new (NULL);
  return cache;
}

void
weir_sql_cache_free (WeirSqlCache *cache)
{
  g_hash_table_unref (cache->entries);
  g_string_free (cache->key, TRUE);
  g_free (cache);
}

static gsize
measure_text (const WeirValue *value)
{
  return value->encoding == WEIR_ENCODING_TEXT || value->type == WEIR_TYPE_BYTES ? value->length
                                                                                 : 0;
}

static Entry *
look_up (WeirSqlCache *cache, const WeirValue *parameters)
{
  g_string_truncate (cache->key, 0);
  for (guint i = 0; i < parameters->length; i++)
    {
      const WeirValue *value = &parameters->as.items[i];
      gboolean is_number = value->encoding == WEIR_ENCODING_NATIVE
                           && (value->type == WEIR_TYPE_INTEGER || value->type == WEIR_TYPE_DOUBLE);
      gint64 head[] = { value->type << 8 | value->encoding, is_number ? value->as.integer
                                                            : value->type == WEIR_TYPE_BOOLEAN
                                                                ? value->as.boolean
                                                                : (gint64) measure_text (value) };

      g_string_append_len (cache->key, (const char *) head, sizeof head);
      if (measure_text (value) > 0)
        g_string_append_len (cache->key, value->as.text, value->length);
    }
  return g_hash_table_lookup (cache->entries, cache->key);
}

static void
evict (WeirSqlCache *cache, Entry *entry)
{
  cache->size -= entry->size;
  g_queue_unlink (&cache->by_use, &entry->link);
  g_hash_table_remove (cache->entries, entry);
}

gboolean
weir_sql_cache_find (WeirSqlCache *cache, const WeirValue *parameters, WeirValue *cells)
{
  Entry *entry = look_up (cache, parameters);

  if (entry == NULL || (cache->limits.ttl > 0 && g_get_monotonic_time () >= entry->expiry))
    return FALSE;
  g_queue_unlink (&cache->by_use, &entry->link);
  g_queue_push_head_link (&cache->by_use, &entry->link);
  *cells = weir_value_list (entry->cells, entry->n_cells);
  return TRUE;
}

void
weir_sql_cache_add (WeirSqlCache *cache, const WeirValue *parameters, const WeirValue *cells)
{
  Entry *entry = look_up (cache, parameters);
  gsize size = sizeof *entry + cells->length * sizeof (WeirValue) + cache->key->len + OVERHEAD;
  char *next;

  if (entry != NULL)
    evict (cache, entry);
  for (guint i = 0; i < cells->length; i++)
    size += measure_text (&cells->as.items[i]);
  if (size > (gsize) cache->limits.size)
    return;
  while (cache->size + size > (gsize) cache->limits.size
         || (cache->limits.entries > 0 && cache->by_use.length >= cache->limits.entries))
    evict (cache, cache->by_use.tail->data);

  entry = g_malloc (size - OVERHEAD);
  *entry = (Entry){ .link.data = entry,
                    .expiry = g_get_monotonic_time () + MIN (cache->limits.ttl, G_MAXINT64 / 2),
                    .size = size,
                    .n_cells = cells->length };
  next = (char *) &entry->cells[cells->length];
  for (guint i = 0; i < cells->length; i++)
    {
      entry->cells[i] = cells->as.items[i];
      if (measure_text (&entry->cells[i]) == 0)
        continue;
      entry->cells[i].as.text = memcpy (next, cells->as.items[i].as.text, entry->cells[i].length);
      next += entry->cells[i].length;
    }
  entry->key = (GString){ memcpy (next, cache->key->str, cache->key->len), cache->key->len };
  cache->size += size;
  g_queue_push_head_link (&cache->by_use, &entry->link);
  g_hash_table_add (cache->entries, entry);
}
