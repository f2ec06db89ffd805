#include "draft.h"

#include "log.h"

#include <string.h>

#define INDENT 2

WeirDraft *
weir_draft_new (void)
{
  WeirDraft *draft = g_new (WeirDraft, 1);

  *draft =
      (WeirDraft){ .kind = WEIR_DRAFT_MAP,
                   .comment = g_string_new (NULL),
                   .items = g_ptr_array_new_with_free_func ((GDestroyNotify) weir_draft_free) };
  return draft;
}

void
weir_draft_free (WeirDraft *draft)
{
  g_ptr_array_unref (draft->items);
  g_string_free (draft->comment, TRUE);
  g_free (draft->key);
  g_free (draft->text);
  g_free (draft);
}

WeirDraft *
weir_draft_find (const WeirDraft *map, const char *key)
{
  for (guint i = 0; key != NULL && i < map->items->len; i++)
    if (g_strcmp0 (((WeirDraft *) map->items->pdata[i])->key, key) == 0)
      return map->items->pdata[i];
  return NULL;
}

static WeirDraft *
put (WeirDraft *parent, const char *key, WeirDraftKind kind, const char *text)
{
  WeirDraft *child = weir_draft_find (parent, key);
  char *copy = g_strdup (text);

  if (child == NULL)
    {
      child = weir_draft_new ();
      child->key = g_strdup (key);
      g_ptr_array_add (parent->items, child);
    }
  g_free (child->text);
  if (child->kind != kind)
    g_ptr_array_set_size (child->items, 0);
  child->kind = kind;
  child->text = copy;
  return child;
}

WeirDraft *
weir_draft_map (WeirDraft *parent, const char *key)
{
  return put (parent, key, WEIR_DRAFT_MAP, NULL);
}

WeirDraft *
weir_draft_list (WeirDraft *parent, const char *key)
{
  return put (parent, key, WEIR_DRAFT_LIST, NULL);
}

WeirDraft *
weir_draft_set (WeirDraft *parent, const char *key, const char *text)
{
  return put (parent, key, text != NULL ? WEIR_DRAFT_TEXT : WEIR_DRAFT_NULL, text);
}

char *
weir_draft_escape (const char *text)
{
  GString *escaped = g_string_new (text);

  g_string_replace (escaped, "${", "$${", 0);
  return g_string_free (escaped, FALSE);
}

WeirDraft *
weir_draft_set_literal (WeirDraft *parent, const char *key, const char *text)
{
  g_autofree char *escaped = weir_draft_escape (text);

  return weir_draft_set (parent, key, escaped);
}

WeirDraft *
weir_draft_set_bare (WeirDraft *parent, const char *key, const char *text)
{
  gboolean is_bare = g_regex_match_simple ("^(0|-?[1-9][0-9]*|true|false)\\z", text, 0, 0);

  return put (parent, key, is_bare ? WEIR_DRAFT_BARE : WEIR_DRAFT_TEXT, text);
}

void
weir_draft_comment (WeirDraft *draft, const char *format, ...)
{
  g_autofree char *text = NULL, *safe = NULL;
  va_list arguments;

  va_start (arguments, format);
  text = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  safe = weir_redact (text);
  g_string_append_printf (draft->comment, "%s\n", safe);
}

/* YAML refuses some of these, and takes others for the end of a line. */
static gboolean
is_unprintable (gunichar c)
{
  return g_unichar_iscntrl (c) || c == 0x2028 || c == 0x2029 || c == 0xfeff || c == 0xfffe
         || c == 0xffff;
}

/* Whether any YAML reader, of version 1.1 too, takes it for this text with no quotes. */
static gboolean
is_plain (const char *text)
{
  return g_regex_match_simple ("^(?!(?i:y|n|yes|no|on|off|true|false|null)\\z)(?!.*(: | #|[: ]\\z))"
                               "[A-Za-z_/$][ -~]*\\z",
                               text, 0, 0);
}

char *
weir_draft_quote (const char *text)
{
  g_autofree char *valid = g_utf8_make_valid (text, -1);
  GString *out;

  if (is_plain (valid))
    return g_steal_pointer (&valid);
  out = g_string_new ("\"");
  for (const char *p = valid; *p != '\0'; p = g_utf8_next_char (p))
    {
      gunichar c = g_utf8_get_char (p);

      if (c == '"' || c == '\\' || c == '\n' || c == '\t')
        g_string_append_printf (out, "\\%c", c == '\n' ? 'n' : c == '\t' ? 't' : *p);
      else if (is_unprintable (c))
        g_string_append_printf (out, "\\u%04x", c);
      else
        g_string_append_unichar (out, c);
    }
  return g_string_free (g_string_append_c (out, '"'), FALSE);
}

static void
write_comment (GString *out, const WeirDraft *draft, int indent)
{
  gboolean starts_line = TRUE;

  for (const char *p = draft->comment->str; *p != '\0'; p = g_utf8_next_char (p))
    {
      gunichar c = g_utf8_get_char (p);

      if (starts_line)
        g_string_append_printf (out, "%*s#%s", indent, "", c == '\n' ? "" : " ");
      starts_line = c == '\n';
      g_string_append_unichar (out, !starts_line && is_unprintable (c) ? '?' : c);
    }
}

static gboolean
is_empty (const WeirDraft *draft)
{
  for (guint i = 0; i < draft->items->len; i++)
    if (!is_empty (draft->items->pdata[i]))
      return FALSE;
  return draft->kind >= WEIR_DRAFT_LIST;
}

/* Whether a list fits between brackets on its key's line. */
static gboolean
is_short (const WeirDraft *list)
{
  gsize length = 0;

  for (guint i = 0; i < list->items->len; i++)
    {
      const WeirDraft *item = list->items->pdata[i];

      if (item->text == NULL || item->comment->len > 0 || strpbrk (item->text, ",[]{}:?") != NULL)
        return FALSE;
      length += strlen (item->text) + strlen (", ");
    }
  return list->kind == WEIR_DRAFT_LIST && length < 72;
}

static void
write_scalar (GString *out, const WeirDraft *draft)
{
  g_autofree char *quoted = draft->kind == WEIR_DRAFT_TEXT ? weir_draft_quote (draft->text) : NULL;

  g_string_append (out, quoted != NULL ? quoted : draft->text != NULL ? draft->text : "null");
}

static void write_items (GString *out, const WeirDraft *parent, int indent, gboolean follows_dash);

static void
write_value (GString *out, const WeirDraft *draft, int indent)
{
  if (draft->kind < WEIR_DRAFT_LIST)
    {
      write_scalar (g_string_append_c (out, ' '), draft);
      g_string_append_c (out, '\n');
    }
  else if (is_short (draft))
    {
      for (guint i = 0; i < draft->items->len; i++)
        write_scalar (g_string_append (out, i == 0 ? " [" : ", "), draft->items->pdata[i]);
      g_string_append (out, "]\n");
    }
  else
    write_items (out, draft, indent + INDENT, draft->key == NULL);
}

/* It starts where the line of the parent's key or dash has yet to end. */
static void
write_items (GString *out, const WeirDraft *parent, int indent, gboolean follows_dash)
{
  for (guint i = 0; i < parent->items->len; i++)
    {
      const WeirDraft *item = parent->items->pdata[i];
      g_autofree char *key = item->key != NULL ? weir_draft_quote (item->key) : NULL;
      gboolean shares_line = follows_dash && item->comment->len == 0;

      if (is_empty (item) && item->comment->len == 0)
        continue;
      follows_dash = FALSE;
      if (!shares_line && out->len > 0 && out->str[out->len - 1] != '\n')
        g_string_append_c (out, '\n');
      if (indent == 0 && out->len > 0 && item->kind >= WEIR_DRAFT_LIST)
        g_string_append_c (out, '\n');
      write_comment (out, item, indent);
      if (is_empty (item))
        continue;

      g_string_append_printf (out, "%*s", shares_line ? 1 : indent, "");
      if (key == NULL)
        g_string_append_c (out, '-');
      else if (strlen (key) < 1000) /* YAML looks no further than 1024 for the colon. */
        g_string_append_printf (out, "%s:", key);
      else
        g_string_append_printf (out, "? %s\n%*s:", key, indent, "");
      write_value (out, item, indent);
    }
}

char *
weir_draft_format (const WeirDraft *root)
{
  GString *out = g_string_new (NULL);

  write_comment (out, root, 0);
  write_items (out, root, 0, FALSE);
  return g_string_free (out, FALSE);
}
