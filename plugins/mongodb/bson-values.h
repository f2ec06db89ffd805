/* BSON as weir's values, and back, with no I/O. What is read is written again byte for byte: each
 * value has the nearest of weir's types, and a subtype for the rest. docs/mongodb-target.md has the
 * table. Every failure is a record error. */
#pragma once

#include <bson/bson.h>
#include <weir/weir.h>

#define WEIR_BSON_MAX_SIZE (16 * 1024 * 1024)

G_DEFINE_AUTOPTR_CLEANUP_FUNC (bson_t, bson_destroy)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (bson_t, bson_destroy)

/* Both copy what they need into @arena, and take bytes that nobody has checked. */
const WeirMap *weir_bson_to_map (const bson_t *document, WeirArena *arena, GError **error);
/* The element that @iter is on. */
gboolean weir_bson_to_value (const bson_iter_t *iter, WeirArena *arena, WeirValue *value,
                             GError **error);

/* An absent value adds nothing. A JSON value becomes what it spells. After a failure, @document is
 * only fit to be destroyed. */
gboolean weir_bson_append_value (bson_t *document, WeirSpan name, const WeirValue *value,
                                 WeirArena *arena, GError **error);
gboolean weir_bson_append_fields (bson_t *document, const WeirMap *map, WeirArena *arena,
                                  GError **error);

/* Reads JSON so that each number keeps its value when it is written: one that a double would round
 * is a decimal, and one that is too long even for that is code, which spells it. */
gboolean weir_bson_parse_json (WeirSpan text, WeirArena *arena, WeirValue *value, GError **error);
/* For a value that was just read, and is the caller's alone. */
void weir_bson_edit_scalars (WeirValue *value, void (*edit) (WeirValue *scalar));

typedef struct
{
  char text[12];
} WeirBsonItemName;

/* What an array calls its item number @index. */
WeirBsonItemName weir_bson_name_item (guint index);

/* For replies. @path may have dots. Each gives NULL, 0 or FALSE if there is no such thing. */
const char *weir_bson_get_text (const bson_t *document, const char *path);
gint64 weir_bson_get_integer (const bson_t *document, const char *path);
/* Points @child, which needs no freeing, at a document or an array. */
gboolean weir_bson_get_document (const bson_t *document, const char *path, bson_t *child);
gboolean weir_bson_iter_get_document (const bson_iter_t *iter, bson_t *child);

/* A BSON date of any year, as a zoned timestamp. */
WeirValue weir_bson_date_to_value (gint64 milliseconds, WeirArena *arena);
/* Reads a date or a timestamp, in UTC if it has no offset. @is_exact tells that it has no part of
 * a millisecond. Returns FALSE for one that is no instant, such as infinity. */
gboolean weir_bson_date_from_value (const WeirValue *value, gint64 *milliseconds,
                                    gboolean *is_exact);
