/* SHA-256 over a spelling of values that their encoding and the order of fields do not affect. */
#pragma once

#include <weir/value.h>

/* The hash's first 128 bits. */
typedef struct
{
  guint64 words[2];
} WeirDigest;

void weir_digest_add_number (GChecksum *sum, guint64 number);
void weir_digest_add_span (GChecksum *sum, WeirSpan span);
/* @name may be NULL. */
void weir_digest_add_name (GChecksum *sum, const char *name);
void weir_digest_add_value (GChecksum *sum, WeirValue value, WeirArena *arena);
/* Leaves @sum ready for the next. */
WeirDigest weir_digest_finish (GChecksum *sum);

static inline gboolean
weir_digest_equal (WeirDigest a, WeirDigest b)
{
  return a.words[0] == b.words[0] && a.words[1] == b.words[1];
}
