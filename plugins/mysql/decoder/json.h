/* MySQL's binary JSON, as the text that the server prints for it. */
#pragma once

#include <weir/weir.h>

/* The server allows 100. */
#define WEIR_MYSQL_MAX_JSON_DEPTH 200

/* Each returns FALSE if the bytes are malformed. Strings are not checked to be UTF-8. */
gboolean weir_mysql_json_append (GString *out, WeirSpan document);
/* @diffs are those of a partial update. They are malformed too if they do not fit @document. */
gboolean weir_mysql_json_append_patched (GString *out, WeirSpan document, WeirSpan diffs);

/* The rest is what those two share. */

typedef struct
{
  guint8 type;
  WeirSpan bytes; /* They start with the value, and may go on past it. */
} WeirMysqlJson;

typedef struct
{
  gboolean is_object;
  guint width; /* Of each count and offset. */
  gsize count;
  WeirSpan bytes;
} WeirMysqlJsonContainer;

WeirMysqlJson weir_mysql_json_root (WeirSpan document);
/* Returns FALSE unless @value is a well-formed object or array. */
gboolean weir_mysql_json_open (WeirMysqlJson value, WeirMysqlJsonContainer *container);
/* An array's items have empty keys. */
gboolean weir_mysql_json_get_item (const WeirMysqlJsonContainer *container, gsize index,
                                   WeirSpan *key, WeirMysqlJson *item);

typedef struct
{
  GString *out;
  /* How many bytes may yet be read. Offsets that overlap could make a few bytes print for ever. */
  gsize allowance;
} WeirMysqlJsonPrinter;

gboolean weir_mysql_json_spend (WeirMysqlJsonPrinter *printer, gsize size);
gboolean weir_mysql_json_print (WeirMysqlJsonPrinter *printer, WeirMysqlJson value, guint depth);
/* Prints what comes before an item: a comma, and its @key unless that is NULL. */
gboolean weir_mysql_json_print_lead (WeirMysqlJsonPrinter *printer, gsize index,
                                     const WeirSpan *key);
