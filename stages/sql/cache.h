/* Results by their parameters. The one that was used longest ago goes first. */
#pragma once

#include <weir/value.h>

typedef struct
{
  gint64 size, entries, ttl; /* Bytes, a count, and microseconds; the last two may be 0 for none. */
} WeirSqlCacheLimits;

typedef struct WeirSqlCache WeirSqlCache;

WeirSqlCache *weir_sql_cache_new (const WeirSqlCacheLimits *limits);
void weir_sql_cache_free (WeirSqlCache *cache);

/* Both take lists of values that are not lists or maps. @cells lasts until the next call. */
gboolean weir_sql_cache_find (WeirSqlCache *cache, const WeirValue *parameters, WeirValue *cells);
void weir_sql_cache_add (WeirSqlCache *cache, const WeirValue *parameters, const WeirValue *cells);
