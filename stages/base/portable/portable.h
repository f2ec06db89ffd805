/* A column's value for a store that has JSON's types rather than SQL's. */
#pragma once

#include <weir/weir.h>

/* Whether the column is a PostgreSQL array or vector, which records hold as text. */
gboolean weir_portable_is_array (const WeirTable *table, const WeirColumn *column);

/* Such a column's value as a list, or else as it is. With @is_typed, the items of an array of
 * numbers, booleans, times or JSON have those types; otherwise only a vector's are no strings. */
WeirValue weir_portable_read_array (const WeirColumn *column, WeirValue value, gboolean is_typed,
                                    WeirArena *arena);

/* A timestamp with ISO 8601's T, and its zone as Z or +02:00, also inside a list or a map. Anything
 * else stays as it is. */
WeirValue weir_portable_spell_time (WeirValue value, WeirArena *arena);
/* The same for a copy of a row. */
WeirMap *weir_portable_spell_times (const WeirMap *row, WeirArena *arena);
