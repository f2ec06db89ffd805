/* Remembers what was worked out from some bytes, such as a schema's text. */
#pragma once

#include <weir/value.h>

typedef struct
{
  GHashTable *entries;
  WeirArena *arena;   /* For the values. No record may point into it. */
  GString *signature; /* Scratch space in which to build a key. */
} WeirEnvelopeCache;

void weir_envelope_cache_init (WeirEnvelopeCache *cache);
void weir_envelope_cache_clear (WeirEnvelopeCache *cache);

/* Forgets everything if it has grown too large, and then returns TRUE. Values may point at each
 * other, so call it only between messages. */
gboolean weir_envelope_cache_trim (WeirEnvelopeCache *cache);

/* Starts a key. Keys of different @kind never meet. */
void weir_envelope_cache_begin (WeirEnvelopeCache *cache, char kind);
void weir_envelope_cache_add (WeirEnvelopeCache *cache, WeirSpan part);
#define weir_envelope_cache_add_variable(cache, variable)                                          \
  g_string_append_len ((cache)->signature, (const char *) &(variable), sizeof (variable))

/* The place of that key's value, which is NULL at first. It lasts until the cache is trimmed. */
gconstpointer *weir_envelope_cache_find (WeirEnvelopeCache *cache);
