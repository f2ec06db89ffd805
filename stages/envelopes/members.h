/* Short ways to read and write the members of an envelope. */
#pragma once

#include <weir/weir.h>

static inline WeirSpan
weir_span_of (const char *text)
{
  return (WeirSpan){ text, text != NULL ? strlen (text) : 0 };
}

/* No data unless @value is a string. */
static inline WeirSpan
weir_span_of_string (const WeirValue *value)
{
  return value != NULL && value->type == WEIR_TYPE_STRING
             ? (WeirSpan){ value->as.text, value->length }
             : (WeirSpan){ 0 };
}

static inline gboolean
weir_span_is (WeirSpan span, const char *text)
{
  return span.data != NULL && span.length == strlen (text)
         && memcmp (span.data, text, span.length) == 0;
}

static inline gboolean
weir_span_starts_with (WeirSpan span, const char *text)
{
  span.length = MIN (span.length, strlen (text));
  return weir_span_is (span, text);
}

static inline const char *
weir_span_dup (WeirSpan span, WeirArena *arena)
{
  return span.data != NULL ? weir_arena_copy (arena, span.data, span.length) : NULL;
}

/* Each of these gives nothing if @object is NULL, or the member is missing or of another type. */
static inline const WeirValue *
weir_member (const WeirMap *object, const char *name)
{
  return object != NULL ? weir_map_lookup (object, name) : NULL;
}

static inline WeirSpan
weir_member_text (const WeirMap *object, const char *name)
{
  return weir_span_of_string (weir_member (object, name));
}

static inline const WeirMap *
weir_map_of (const WeirValue *value)
{
  return value != NULL && value->type == WEIR_TYPE_MAP ? value->as.map : NULL;
}

static inline const WeirMap *
weir_member_map (const WeirMap *object, const char *name)
{
  return weir_map_of (weir_member (object, name));
}

static inline const WeirValue *
weir_member_list (const WeirMap *object, const char *name)
{
  const WeirValue *value = weir_member (object, name);

  return value != NULL && value->type == WEIR_TYPE_LIST ? value : NULL;
}

static inline gint64
weir_member_integer (const WeirMap *object, const char *name, gint64 otherwise)
{
  const WeirValue *value = weir_member (object, name);
  gint64 integer;

  return value != NULL && weir_value_get_integer (value, &integer) ? integer : otherwise;
}

static inline gboolean
weir_member_is_true (const WeirMap *object, const char *name)
{
  const WeirValue *value = weir_member (object, name);

  return value != NULL && value->type == WEIR_TYPE_BOOLEAN && value->as.boolean;
}

/* Appends a member's name, after a comma unless it is the object's first. */
static inline void
weir_put_name (GString *out, WeirSpan name)
{
  if (out->str[out->len - 1] != '{')
    g_string_append_c (out, ',');
  weir_json_append_string (out, name);
  g_string_append_c (out, ':');
}

static inline void
weir_put_member (GString *out, const char *name, WeirValue value)
{
  weir_put_name (out, weir_span_of (name));
  weir_json_append (out, &value);
}

/* NULL is written as null. */
static inline void
weir_put_text (GString *out, const char *name, const char *text)
{
  weir_put_member (out, name, text != NULL ? weir_value_string (text) : weir_value_null ());
}

static inline void
weir_put_integer (GString *out, const char *name, gint64 integer)
{
  weir_put_member (out, name, weir_value_integer (integer));
}
