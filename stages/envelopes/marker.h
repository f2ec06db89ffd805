/* Debezium's stand-ins for values that it does not have. */
#pragma once

#include "connect.h"

/* The marker of an unchanged large value, in each of its spellings. */
typedef struct
{
  char *text, *base64, *uuid, *hstore;
  gsize length;
} WeirMarker;

gboolean weir_marker_init (WeirMarker *marker, const WeirFormatConfig *config, GError **error);
void weir_marker_clear (WeirMarker *marker);

/* Makes absent each value of @row, as it was sent, that is the marker. Returns whether any was. */
gboolean weir_marker_remove (const WeirMarker *marker, WeirMap *row);
/* Returns FALSE, and appends nothing, if the field's type has no room for it. */
gboolean weir_marker_write (const WeirMarker *marker, const WeirConnectField *field, GString *out);

/* Where PostgreSQL logs only the old key, Debezium fills the other columns with nulls, zeros and
 * defaults. If @old has nothing else, they become absent. @fields is its schema, or NULL. */
void weir_remove_fillers (const WeirConnectField *fields, const WeirTable *table, WeirMap *old);
