#include "codec.h"

static const char *const server_metadata[] = {
  "@id",    "@collection", "@change-vector", "@last-modified",
  "@flags", "@counters",   "@timeseries",    NULL
};
static const char *const attachment_members[] = { "Name", "ContentType", "Size", NULL };

/* @name must be in the map's shape. */
static WeirValue *
get_member (WeirMap *map, const char *name)
{
  return &map->values[weir_shape_find (map->shape, (WeirSpan){ name, strlen (name) })];
}

/* A copy with only the members that are among @names, or else only the others. */
static WeirMap *
pick (const WeirValue *object, const char *const *names, gboolean keeps_named, WeirArena *arena)
{
  WeirMap *copy = weir_map_copy (arena, object->as.map);

  for (gsize i = 0; i < copy->count; i++)
    if (g_strv_contains (names, weir_shape_get_names (copy->shape)[i].data) != keeps_named)
      copy->values[i] = (WeirValue){ 0 };
  return copy;
}

static gboolean
is_empty (const WeirMap *map)
{
  for (gsize i = 0; i < map->count; i++)
    if (map->values[i].type != WEIR_TYPE_ABSENT)
      return FALSE;
  return TRUE;
}

static WeirValue
read_metadata (const WeirValue *metadata, WeirArena *arena)
{
  const WeirValue *listed = weir_http_find (metadata, "@attachments", WEIR_TYPE_LIST);
  WeirMap *kept = pick (metadata, server_metadata, FALSE, arena);

  if (listed != NULL && listed->length > 0)
    {
      WeirValue *items = weir_arena_alloc (arena, listed->length * sizeof *items);

      for (guint i = 0; i < listed->length; i++)
        {
          items[i] = listed->as.items[i];
          if (items[i].type == WEIR_TYPE_MAP)
            items[i] = weir_value_map (pick (&items[i], attachment_members, TRUE, arena));
        }
      *get_member (kept, "@attachments") = weir_value_list (items, listed->length);
    }
  return is_empty (kept) ? (WeirValue){ 0 } : weir_value_map (kept);
}

gboolean
weir_ravendb_read_document (const WeirValue *result, WeirArena *arena, WeirStoredDocument *document)
{
  const WeirValue *metadata = weir_http_find (result, "@metadata", WEIR_TYPE_MAP);
  g_autoptr (WeirArena) scratch = NULL;
  g_autoptr (GString) json = NULL;
  WeirValue stripped;
  WeirMap *members;

  document->json = (WeirSpan){ 0 };
  document->version = weir_http_find_text (metadata, "@change-vector", arena);
  document->is_stored = document->version != NULL;
  if (!document->is_stored)
    return result->type == WEIR_TYPE_NULL;

  scratch = weir_arena_new ();
  members = weir_map_copy (scratch, result->as.map);
  *get_member (members, "@metadata") = read_metadata (metadata, scratch);
  stripped = weir_value_map (members);
  json = g_string_new (NULL);
  weir_json_append (json, &stripped);
  document->json = (WeirSpan){ weir_arena_copy (arena, json->str, json->len), json->len };
  return TRUE;
}

/* Appends an object without its closing brace, so that a member can follow. */
static void
append_open (GString *out, const WeirMap *map)
{
  WeirValue object = weir_value_map (map);

  weir_json_append (out, &object);
  g_string_truncate (out, out->len - 1);
  if (!is_empty (map))
    g_string_append_c (out, ',');
}

static void
append_text (GString *out, const char *name, const char *text)
{
  WeirValue value = text != NULL ? weir_value_string (text) : weir_value_null ();

  g_string_append_printf (out, ",\"%s\":", name);
  weir_json_append (out, &value);
}

/* The server lists a document's attachments itself. */
static gboolean
append_document (GString *out, const WeirStoredDocument *document, GError **error)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autoptr (GError) cause = NULL;
  const WeirValue *metadata;
  WeirValue parsed;

  if (!weir_json_parse (document->json, arena, &parsed, &cause) || parsed.type != WEIR_TYPE_MAP)
    return weir_fail (error, WEIR_ERROR_FATAL, "cannot write document \"%s\": %s", document->id,
                      cause != NULL ? cause->message : "it is not an object");

  metadata = weir_http_find (&parsed, "@metadata", WEIR_TYPE_MAP);
  g_string_append (out, ",\"Document\":");
  append_open (out, pick (&parsed, WEIR_HTTP_LIST ("@metadata"), FALSE, arena));
  g_string_append (out, "\"@metadata\":");
  append_open (out, metadata != NULL ? pick (
                        metadata, WEIR_HTTP_LIST ("@collection", "@attachments"), FALSE, arena)
                                     : weir_map_empty ());
  g_string_append (out, "\"@collection\":");
  weir_json_append_string (
      out, (WeirSpan){ document->id, weir_document_measure_collection (document->id) });
  g_string_append (out, "}}");
  return TRUE;
}

static void
begin_command (GString *out, const char *type, const char *id, const char *change_vector)
{
  g_string_append_printf (out, "%s{\"Type\":\"%s\"", out->str[out->len - 1] == '[' ? "" : ",",
                          type);
  append_text (out, "Id", id);
  append_text (out, "ChangeVector", change_vector);
}

/* An empty change vector says that the document must be new. */
static gboolean
append_commands (GString *out, const WeirStoredDocument *document, GPtrArray *streams,
                 GError **error)
{
  gboolean is_removed = document->json.data == NULL;

  begin_command (out, is_removed ? "DELETE" : "PUT", document->id,
                 document->is_stored ? document->version : "");
  if (!is_removed && !append_document (out, document, error))
    return FALSE;
  g_string_append_c (out, '}');

  for (guint i = 0; !is_removed && i < document->n_attachments; i++)
    {
      const WeirAttachment *attachment = &document->attachments[i];

      begin_command (out, attachment->is_removed ? "AttachmentDELETE" : "AttachmentPUT",
                     document->id, NULL);
      append_text (out, "Name", attachment->name);
      if (!attachment->is_removed)
        {
          append_text (out, "ContentType", attachment->content_type);
          g_ptr_array_add (streams, (gpointer) &attachment->bytes);
        }
      g_string_append_c (out, '}');
    }
  return TRUE;
}

/* Returns: (transfer full): a text that is in none of the parts. */
static char *
choose_boundary (const GString *commands, const GPtrArray *streams)
{
  char *boundary = NULL;
  gboolean is_taken = TRUE;

  while (is_taken)
    {
      g_free (boundary);
      boundary = g_uuid_string_random ();
      is_taken = strstr (commands->str, boundary) != NULL;
      for (guint i = 0; !is_taken && i < streams->len; i++)
        {
          const WeirSpan *bytes = streams->pdata[i];

          is_taken = bytes->length > 0
                     && memmem (bytes->data, bytes->length, boundary, strlen (boundary)) != NULL;
        }
    }
  return boundary;
}

/* Makes @out the first part, and returns the content type. */
static const char *
append_streams (GString *out, const GPtrArray *streams, WeirArena *arena)
{
  g_autofree char *boundary = choose_boundary (out, streams);

  g_string_prepend (
      out, weir_arena_printf (arena, "--%s\r\nContent-Type: application/json\r\n\r\n", boundary));
  for (guint i = 0; i < streams->len; i++)
    {
      const WeirSpan *bytes = streams->pdata[i];

      g_string_append_printf (out, "\r\n--%s\r\nCommand-Type: AttachmentStream\r\n\r\n", boundary);
      g_string_append_len (out, bytes->data, (gssize) bytes->length);
    }
  g_string_append_printf (out, "\r\n--%s--\r\n", boundary);
  return weir_arena_printf (arena, "multipart/mixed; boundary=%s", boundary);
}

gboolean
weir_ravendb_write_batch (GString *out, WeirStoredDocument **documents, guint count,
                          WeirArena *arena, const char **content_type, GError **error)
{
  g_autoptr (GPtrArray) streams = g_ptr_array_new ();

  g_string_assign (out, "{\"Commands\":[");
  /* A delete cannot ask that there be no document: the server refuses that once there was one. */
  for (guint i = 0; i < count; i++)
    if ((documents[i]->is_stored || documents[i]->json.data != NULL)
        && !append_commands (out, documents[i], streams, error))
      return FALSE;

  if (out->str[out->len - 1] == '[')
    g_string_truncate (out, 0);
  else
    g_string_append (out, "]}");
  *content_type = streams->len > 0 ? append_streams (out, streams, arena) : NULL;
  return TRUE;
}
