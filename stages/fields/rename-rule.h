/* One entry of field_renamer's `fields`. */
#pragma once

#include "fields.h"

typedef struct
{
  WeirFieldPath *from;   /* With a regular expression, its last step is a wildcard. */
  WeirFieldPath *to;     /* NULL with a regular expression. */
  WeirFieldPath *column; /* The first step of @to, if the rule moves. */
  GRegex *regex;
  char *replacement;
} WeirRenameRule;

WeirRenameRule *weir_rename_rule_new (const char *from, const char *to, GError **error);
void weir_rename_rule_free (WeirRenameRule *rule);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirRenameRule, weir_rename_rule_free)

/* Whether it takes the field to another map. */
gboolean weir_rename_rule_moves (const WeirRenameRule *rule);

/* What a rule that does not move makes of a field's name. No data if it does not match. */
WeirSpan weir_rename_rule_apply (const WeirRenameRule *rule, WeirSpan name, WeirArena *arena);

/* Whether the paths differ in their last steps at most. */
gboolean weir_rename_paths_are_siblings (const WeirFieldPath *a, const WeirFieldPath *b);
