/* What the importers share: reading a peer's JSON, and listing what is not converted. */
#pragma once

#include "draft.h"

#include <weir/error.h>
#include <weir/value.h>

/* One pipeline in the making. */
typedef struct
{
  WeirArena *arena;
  WeirDraft *root;
  GHashTable *examples;   /* Of the parameters that have no value. */
  GPtrArray *unconverted; /* A line for people about each thing. */
} WeirImport;

WeirImport *weir_import_new (void);
void weir_import_free (WeirImport *import);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirImport, weir_import_free)

/* Lists something, and marks @place, a stage or the root, so that the pipeline is refused. */
void weir_import_refuse (WeirImport *import, WeirDraft *place, const char *format, ...)
    G_GNUC_PRINTF (3, 4);

/* Adds a parameter with no value, which users must set, and returns the ${...} that reads it.
 * @example has the form of its value. */
const char *weir_import_require (WeirImport *import, const char *name, const char *example);

/* Lists each mistake that `weir validate` would find, were those parameters set. */
void weir_import_validate (WeirImport *import, const char *path);

/* Reads a JSON text in any Unicode encoding. It may start with lines of // comments. */
const WeirValue *weir_import_parse (WeirImport *import, WeirSpan bytes, GError **error);

/* Each takes NULL or a value of any type, and gives NULL or 0 where there is no such thing. */
const WeirValue *weir_json_get (const WeirValue *object, const char *name);
guint weir_json_count_items (const WeirValue *list);
/* Of a string, a number or a boolean. */
const char *weir_json_get_text (WeirArena *arena, const WeirValue *value);

/* Null, "", or a list or object that holds nothing else. */
gboolean weir_json_is_blank (const WeirValue *value);

/* Whether the regular expression is found in @text, which may be NULL. */
gboolean weir_text_matches (const char *pattern, const char *text);
/* Replaces each match. @replacement may use \0 to \9. */
const char *weir_text_replace (WeirArena *arena, const char *text, const char *pattern,
                               const char *replacement);
/* @text as a string of the expression language. */
const char *weir_text_to_expression (WeirArena *arena, const char *text);
