/* Builds maps and lists in place, for reports that are printed as JSON. */
#pragma once

#include <weir/format.h>

typedef struct
{
  const char *name;
  WeirValue value;
} WeirMember;

/* The names must be distinct. */
WeirValue weir_object_new (WeirArena *arena, const WeirMember *members, gsize count);

#define WEIR_OBJECT(arena, ...)                                                                    \
  weir_object_new (arena, (const WeirMember[]){ __VA_ARGS__ },                                     \
                   sizeof ((const WeirMember[]){ __VA_ARGS__ }) / sizeof (WeirMember))

/* Copies an array of WeirValue, or of WeirMember. */
WeirValue weir_list_from_array (WeirArena *arena, const GArray *values);
WeirValue weir_object_from_array (WeirArena *arena, const GArray *members);

/* Copies the strings, but for empty ones. Absent if there are none. */
WeirValue weir_list_from_strings (WeirArena *arena, const char *const *strings);

/* Absent for NULL. */
static inline WeirValue
weir_value_optional (const char *text)
{
  return text != NULL ? weir_value_string (text) : (WeirValue){ 0 };
}
