#include "types.h"

/* The OIDs of built-in types are the same in every release. */
static const struct
{
  guint32 oid;
  WeirType type;
} types[] = {
  { 16, WEIR_TYPE_BOOLEAN },           /* bool */
  { 17, WEIR_TYPE_BYTES },             /* bytea */
  { 20, WEIR_TYPE_INTEGER },           /* int8 */
  { 21, WEIR_TYPE_INTEGER },           /* int2 */
  { 23, WEIR_TYPE_INTEGER },           /* int4 */
  { 114, WEIR_TYPE_JSON },             /* json */
  { 700, WEIR_TYPE_DOUBLE },           /* float4 */
  { 701, WEIR_TYPE_DOUBLE },           /* float8 */
  { 1082, WEIR_TYPE_DATE },            /* date */
  { 1083, WEIR_TYPE_TIME },            /* time */
  { 1114, WEIR_TYPE_TIMESTAMP },       /* timestamp */
  { 1184, WEIR_TYPE_ZONED_TIMESTAMP }, /* timestamptz */
  { 1700, WEIR_TYPE_DECIMAL },         /* numeric */
  { 3802, WEIR_TYPE_JSON },            /* jsonb */
};

WeirType
weir_pg_map_type (guint32 oid)
{
  for (gsize i = 0; i < G_N_ELEMENTS (types); i++)
    if (types[i].oid == oid)
      return types[i].type;
  return WEIR_TYPE_STRING;
}
