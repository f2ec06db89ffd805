/* A pipeline file that weir writes: a tree with comments, and its YAML. */
#pragma once

#include <glib.h>

typedef enum
{
  WEIR_DRAFT_TEXT,
  WEIR_DRAFT_BARE, /* A number or a boolean. */
  WEIR_DRAFT_NULL,
  WEIR_DRAFT_LIST,
  WEIR_DRAFT_MAP,
} WeirDraftKind;

typedef struct
{
  WeirDraftKind kind;
  char *key, *text;
  GString *comment; /* It stands above the node. */
  GPtrArray *items;
} WeirDraft;

/* An empty map. */
WeirDraft *weir_draft_new (void);
void weir_draft_free (WeirDraft *draft);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirDraft, weir_draft_free)

/* Each gives the member of a map that has this @key, and makes it if there is none. With a NULL
 * @key, each adds an item to a list. A list or map that stays empty is not written. */
WeirDraft *weir_draft_map (WeirDraft *parent, const char *key);
WeirDraft *weir_draft_list (WeirDraft *parent, const char *key);
/* A ${...} in @text is live. NULL gives null. */
WeirDraft *weir_draft_set (WeirDraft *parent, const char *key, const char *text);
/* weir reads exactly this text back, whatever it holds. */
WeirDraft *weir_draft_set_literal (WeirDraft *parent, const char *key, const char *text);
/* Without quotes if it is a whole number, true or false. */
WeirDraft *weir_draft_set_bare (WeirDraft *parent, const char *key, const char *text);

WeirDraft *weir_draft_find (const WeirDraft *map, const char *key);

/* Adds lines of any text, with its secrets hidden. */
void weir_draft_comment (WeirDraft *draft, const char *format, ...) G_GNUC_PRINTF (2, 3);

/* Each of these returns: (transfer full) */
char *weir_draft_format (const WeirDraft *root);
/* @text as a YAML scalar, on one line. */
char *weir_draft_quote (const char *text);
/* @text such that weir finds no ${...} in it. */
char *weir_draft_escape (const char *text);
