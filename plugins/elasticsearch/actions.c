#include "codec.h"
#include "portable.h"

#include <float.h>

#define MAX_ID 512
#define MAX_INDEX_NAME 255

/* The server refuses most of these in a document, and acts on the others. */
static const char *const metadata_fields[] = {
  "_id",      "_index",       "_routing",     "_source",
  "_type",    "_version",     "_seq_no",      "_doc_count",
  "_ignored", "_field_names", "_nested_path", "_size",
  "_tier",    "_tsid",        "_feature",     "_data_stream_timestamp",
  NULL,
};

static gboolean
is_index_name (const char *name)
{
  g_autofree char *lower = g_utf8_strdown (name, -1);

  for (const char *p = name; *p != '\0'; p++)
    if (g_ascii_iscntrl (*p) || strchr ("\\/*?\"<>| ,#:", *p) != NULL)
      return FALSE;
  /* A dot starts the names of the server's own indexes. This also finds an empty name. */
  return strchr ("-_+.", *name) == NULL && strlen (name) <= MAX_INDEX_NAME
         && strcmp (name, lower) == 0;
}

const char *
weir_search_spell_index (const char *name, gboolean is_default, WeirArena *arena, GError **error)
{
  g_autofree char *spelt = is_default ? g_utf8_strdown (name, -1) : g_strdup (name);

  if (is_index_name (spelt))
    return weir_arena_strdup (arena, spelt);
  weir_fail_record (error, "invalid_name", "\"%.300s\" cannot be the name of an index", spelt);
  weir_hint (error,
             "Set \"index\" to a name of 1 to %d bytes in lower case, with no space and none of "
             "\\/*?\"<>|,#: in it, that starts with none of -_+. either.",
             MAX_INDEX_NAME);
  return NULL;
}

/* MongoDB's rows have their key in a field of this name, which the document's id then holds. */
static gboolean
is_own_id (const WeirKeyedItem *item, const char *name, const WeirValue *value, WeirArena *arena)
{
  return strcmp (name, "_id") == 0 && item->id.data != NULL
         && (weir_map_lookup (item->key, name) != NULL
             || weir_span_compare (weir_value_get_text (value, arena), item->id) == 0);
}

static gboolean
has_source (const WeirKeyedItem *item)
{
  return item->action != WEIR_KEYED_DELETE && item->action != WEIR_KEYED_FETCH;
}

gboolean
weir_search_check_item (const WeirKeyedItem *item, WeirArena *arena, GError **error)
{
  if (item->id.data != NULL && (item->id.length == 0 || item->id.length > MAX_ID))
    return weir_fail_record (error, "invalid_id",
                             "the document's id has %zu bytes, but must have 1 to %d",
                             item->id.length, MAX_ID);

  for (gsize i = 0; has_source (item) && i < item->row->count; i++)
    {
      const char *name = weir_shape_get_names (item->row->shape)[i].data;

      if (*name == '_' && item->row->values[i].type != WEIR_TYPE_ABSENT
          && g_strv_contains (metadata_fields, name)
          && !is_own_id (item, name, &item->row->values[i], arena))
        {
          weir_fail_record (error, "reserved_field",
                            "the server keeps the name of field \"%s\" for its metadata", name);
          return weir_hint (error, "Rename the field with field_renamer, or remove it.");
        }
    }
  return TRUE;
}

/* --- Updates that the server would get wrong --- */

/* Whether Java might spell it otherwise as a double: it uses an exponent below 0.001 and from ten
 * million, and drops zeros at the end. */
static gboolean
is_respelt (const WeirValue *number)
{
  char text[DBL_DIG + 2] = "";
  gsize whole;

  if (number->length >= sizeof text)
    return TRUE;
  memcpy (text, number->as.text, number->length);
  whole = strcspn (text, ".");
  return strpbrk (text, "eE") != NULL
         || (whole < number->length
             && (whole > 7 || strstr (text, "0.000") != NULL || g_str_has_suffix (text, "0")));
}

/* The server's own update merges an object into the one that is there. And it rounds each number
 * with a fraction to a double, in the fields that it leaves alone too. */
static gboolean
is_delicate (const WeirValue *value)
{
  for (guint i = 0; value->type == WEIR_TYPE_LIST && i < value->length; i++)
    if (is_delicate (&value->as.items[i]))
      return TRUE;
  return value->type == WEIR_TYPE_MAP || value->type == WEIR_TYPE_JSON
         || ((value->type == WEIR_TYPE_DECIMAL || value->type == WEIR_TYPE_DOUBLE)
             && value->encoding == WEIR_ENCODING_TEXT && is_respelt (value));
}

static gboolean
may_lack_delicate (const WeirKeyedItem *item)
{
  const WeirTable *table = weir_record_get_table (item->record);

  for (guint i = 0; !item->is_whole && i < table->n_columns; i++)
    if ((table->columns[i].type == WEIR_TYPE_DECIMAL || table->columns[i].type == WEIR_TYPE_JSON)
        && weir_map_lookup (item->row, table->columns[i].name) == NULL)
      return TRUE;
  return FALSE;
}

gboolean
weir_search_needs_read (const WeirKeyedItem *item)
{
  if (item->action != WEIR_KEYED_UPDATE && item->action != WEIR_KEYED_MERGE)
    return item->action == WEIR_KEYED_FETCH;
  for (gsize i = 0; i < item->row->count; i++)
    if (is_delicate (&item->row->values[i]))
      return TRUE;
  return may_lack_delicate (item);
}

/* --- Lines --- */

/* Leaves the object open. */
static void
append_address (GString *out, const WeirKeyedItem *item)
{
  g_string_append (out, "{\"_index\":");
  weir_json_append_string (out, (WeirSpan){ item->name, strlen (item->name) });
  if (item->id.data != NULL)
    weir_json_append_string (g_string_append (out, ",\"_id\":"), item->id);
  if (item->routing != NULL && *item->routing != '\0')
    weir_json_append_string (g_string_append (out, ",\"routing\":"),
                             (WeirSpan){ item->routing, strlen (item->routing) });
}

void
weir_search_append_read (GString *out, const WeirKeyedItem *item)
{
  append_address (out, item);
  g_string_append_c (out, '}');
}

static const char *
get_verb (const WeirSearchAction *action)
{
  if (action->was_read)
    return action->stored != NULL ? "index" : "create";
  switch (action->item->action)
    {
    case WEIR_KEYED_CREATE:
      return "create";
    case WEIR_KEYED_DELETE:
      return "delete";
    case WEIR_KEYED_REPLACE:
      return "index";
    default:
      return "update";
    }
}

static gboolean
make_source (const WeirSearchAction *action, WeirArena *arena, WeirValue *source, GError **error)
{
  const WeirKeyedItem *item = action->item;
  const WeirMap *under = action->stored;
  WeirMap *row = weir_portable_spell_times (item->row, arena);
  int own_id = weir_shape_find (row->shape, (WeirSpan){ "_id", strlen ("_id") });

  if (own_id >= 0)
    row->values[own_id] = (WeirValue){ 0 };
  if (item->base.length > 0)
    {
      if (!weir_json_parse (item->base, arena, source, error))
        return FALSE;
      under = source->type == WEIR_TYPE_MAP ? source->as.map : NULL;
    }
  *source = weir_value_map (under != NULL ? weir_keyed_overlay (under, row, arena) : row);
  return TRUE;
}

gboolean
weir_search_append_write (GString *out, const WeirSearchAction *action, WeirArena *arena,
                          GError **error)
{
  const char *verb = get_verb (action);
  gboolean is_update = strcmp (verb, "update") == 0;
  WeirValue source = { 0 };

  if (has_source (action->item) && !make_source (action, arena, &source, error))
    return FALSE;

  g_string_append (g_string_append (g_string_append (out, "{\""), verb), "\":");
  append_address (out, action->item);
  if (action->stored != NULL)
    g_string_append_printf (
        out, ",\"if_seq_no\":%" G_GINT64_FORMAT ",\"if_primary_term\":%" G_GINT64_FORMAT,
        action->sequence, action->term);
  g_string_append (out, "}}\n");
  if (!has_source (action->item))
    return TRUE;

  if (is_update)
    g_string_append (out, action->item->action == WEIR_KEYED_MERGE
                              ? "{\"doc_as_upsert\":true,\"doc\":"
                              : "{\"doc\":");
  weir_json_append (out, &source);
  g_string_append (out, is_update ? "}\n" : "\n");
  return TRUE;
}
