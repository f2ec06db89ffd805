/* The destination `store_probe`, through which a test calls a document store. It never opens:
 * it answers each line of JSON on standard input with one on standard output, and then fails.
 * tests/e2e/document_stores.py is the other end. */
#include "ledger.h"

#include <stdio.h>

typedef struct
{
  WeirContext *context;
  const WeirDocumentEndpoint *endpoint;
  const WeirDocumentStore *store;
  WeirDocumentConnection *connection;
  WeirArena *arena;
  GHashTable *loaded; /* By id, since the last write. */
  const WeirMap *request;
  GString *result;
} Probe;

/* Between the ledger and its store. Write number @failing fails, perhaps after it @lands. */
static struct
{
  WeirDocumentStore store;
  const WeirDocumentStore *real;
  gint64 n_writes, failing;
  gboolean lands;
} tap;

static gboolean
write_through_tap (WeirDocumentConnection *connection, WeirStoredDocument **documents, guint count,
                   GError **error)
{
  gboolean fails = ++tap.n_writes == tap.failing;

  return ((fails && !tap.lands) || tap.real->write (connection, documents, count, error))
         && (!fails || weir_fail (error, WEIR_ERROR_PASSING, "the probe cut the line"));
}

static const WeirValue *
get (const WeirMap *map, const char *name)
{
  static const WeirValue nothing;
  const WeirValue *value = weir_map_lookup (map, name);

  return value != NULL && value->type != WEIR_TYPE_NULL ? value : &nothing;
}

static const char *
to_text (Probe *probe, const WeirValue *value)
{
  return value->type == WEIR_TYPE_STRING
             ? weir_arena_copy (probe->arena, value->as.text, value->length)
             : NULL;
}

static const char *
get_text (Probe *probe, const WeirMap *map, const char *name)
{
  return to_text (probe, get (map, name));
}

static gint64
get_number (Probe *probe, const char *name)
{
  gint64 number = 0;

  weir_value_get_integer (get (probe->request, name), &number);
  return number;
}

static WeirSpan
get_hex (Probe *probe, const WeirMap *map, const char *name)
{
  const WeirValue *hex = get (map, name);
  WeirSpan bytes = { "", 0 };

  if (hex->length > 0)
    weir_position_parse ((WeirSpan){ hex->as.text, hex->length }, probe->arena, &bytes);
  return bytes;
}

/* A result is a flat list. */
static void
answer (Probe *probe, WeirValue value)
{
  weir_json_append (g_string_append (probe->result, probe->result->len > 0 ? "," : ""), &value);
}

static void
answer_text (Probe *probe, const char *text)
{
  answer (probe, text != NULL ? weir_value_string (text) : weir_value_null ());
}

static gboolean
do_close (Probe *probe, GError **error)
{
  if (probe->connection != NULL)
    probe->connection->store->close (probe->connection);
  probe->connection = NULL;
  g_hash_table_remove_all (probe->loaded);
  return TRUE;
}

static gboolean
do_open (Probe *probe, GError **error)
{
  do_close (probe, error);
  probe->connection = probe->store->open (probe->context, probe->endpoint, error);
  if (probe->connection == NULL)
    return FALSE;
  if (probe->connection->store->commit == NULL)
    {
      tap.real = probe->connection->store;
      tap.store = *tap.real;
      tap.store.write = write_through_tap;
      probe->connection->store = &tap.store;
      probe->connection = weir_document_ledger_wrap (probe->connection);
    }
  answer (probe, weir_value_boolean (probe->connection->limits.refuses_nul));
  answer (probe, weir_value_boolean (probe->connection->limits.ignores_case));
  return TRUE;
}

static gboolean
do_fault (Probe *probe, GError **error)
{
  answer (probe, weir_value_integer (tap.n_writes));
  tap.n_writes = 0;
  tap.failing = get_number (probe, "write");
  tap.lands = get (probe->request, "lands")->as.boolean;
  return TRUE;
}

static gboolean
do_reset (Probe *probe, GError **error)
{
  return probe->store->reset != NULL
             ? probe->store->reset (probe->context, probe->endpoint, error)
             : weir_document_ledger_reset (probe->store, probe->context, probe->endpoint, error);
}

static gboolean
do_recover (Probe *probe, GError **error)
{
  g_autoptr (WeirCheckpoint) marks = weir_checkpoint_new ();

  if (!probe->connection->store->recover (probe->connection, marks, error))
    return FALSE;
  for (guint i = 0; i < weir_checkpoint_get_count (marks); i++)
    {
      const WeirMark *mark = weir_checkpoint_get (marks, i);

      answer_text (probe, mark->partition);
      answer_text (probe, weir_position_format (mark->position, probe->arena));
      answer_text (probe, weir_position_format (mark->covers, probe->arena));
      answer_text (probe, mark->state);
      answer_text (probe, mark->label);
      answer_text (probe, mark->source);
    }
  return TRUE;
}

static gboolean
do_check_id (Probe *probe, GError **error)
{
  const WeirDocumentStore *store = probe->connection->store;

  return store->check_id == NULL
         || store->check_id (probe->connection, get_text (probe, probe->request, "id"), error);
}

/* The document as it was loaded, or else as one that is known not to exist. */
static WeirStoredDocument *
find_document (Probe *probe, const char *id)
{
  WeirStoredDocument *document = g_hash_table_lookup (probe->loaded, id);

  if (document == NULL)
    {
      document = weir_arena_alloc (probe->arena, sizeof *document);
      *document = (WeirStoredDocument){ id };
      g_hash_table_insert (probe->loaded, (gpointer) id, document);
    }
  return document;
}

static gboolean
do_load (Probe *probe, GError **error)
{
  const WeirValue *ids = get (probe->request, "ids");
  g_autofree WeirStoredDocument **documents = g_new (WeirStoredDocument *, ids->length);
  gboolean is_cut_short = FALSE;

  for (guint i = 0; i < ids->length; i++)
    {
      const char *id = to_text (probe, &ids->as.items[i]);

      g_hash_table_remove (probe->loaded, id);
      documents[i] = find_document (probe, id);
    }
  if (!probe->connection->store->load (probe->connection, documents, ids->length,
                                       (gsize) get_number (probe, "max_bytes"), probe->arena,
                                       &is_cut_short, error))
    return FALSE;
  for (guint i = 0; i < ids->length && !is_cut_short; i++)
    answer (probe, documents[i]->is_stored ? weir_value_text (
                       WEIR_TYPE_STRING, documents[i]->json.data, documents[i]->json.length)
                                           : weir_value_null ());
  return TRUE;
}

static gboolean
do_attachment (Probe *probe, GError **error)
{
  WeirAttachment attachment = { get_text (probe, probe->request, "name") };

  if (!probe->connection->store->load_attachment (probe->connection,
                                                  get_text (probe, probe->request, "id"),
                                                  &attachment, probe->arena, error))
    return FALSE;
  if (attachment.is_removed)
    return TRUE;
  answer_text (probe, attachment.content_type);
  answer_text (probe, weir_position_format (attachment.bytes, probe->arena));
  return TRUE;
}

static gboolean
do_list (Probe *probe, GError **error)
{
  g_autoptr (GPtrArray) ids = g_ptr_array_new ();

  if (!probe->connection->store->list (
          probe->connection, get_text (probe, probe->request, "collection"),
          get_text (probe, probe->request, "after"), get_text (probe, probe->request, "expired_by"),
          (guint) get_number (probe, "limit"), probe->arena, ids, error))
    return FALSE;
  for (guint i = 0; i < ids->len; i++)
    answer_text (probe, ids->pdata[i]);
  return TRUE;
}

static WeirStoredDocument *
read_document (Probe *probe, const WeirMap *map)
{
  WeirStoredDocument *document = find_document (probe, get_text (probe, map, "id"));
  const WeirValue *json = get (map, "json"), *list = get (map, "attachments");
  WeirAttachment *attachments = weir_arena_alloc (probe->arena, list->length * sizeof *attachments);

  document->json = (WeirSpan){ to_text (probe, json), json->length };
  document->attachments = attachments;
  document->n_attachments = list->length;
  for (guint i = 0; i < list->length; i++)
    {
      const WeirMap *each = list->as.items[i].as.map;

      attachments[i] =
          (WeirAttachment){ get_text (probe, each, "name"), get_text (probe, each, "type"),
                            get_hex (probe, each, "bytes"),
                            get_text (probe, each, "type") == NULL };
    }
  return document;
}

/* With "marks", it commits. */
static gboolean
do_write (Probe *probe, GError **error)
{
  const WeirValue *list = get (probe->request, "documents"), *marks = get (probe->request, "marks");
  g_autofree WeirStoredDocument **documents = g_new (WeirStoredDocument *, list->length);
  g_autoptr (WeirCheckpoint) moved = weir_checkpoint_new ();
  WeirDocumentConnection *connection = probe->connection;

  for (guint i = 0; i < list->length; i++)
    documents[i] = read_document (probe, list->as.items[i].as.map);
  g_hash_table_remove_all (probe->loaded);
  for (guint i = 0; i < marks->length; i++)
    {
      const WeirMap *each = marks->as.items[i].as.map;

      weir_checkpoint_set (moved, &(WeirMark){
                                      .partition = get_text (probe, each, "partition"),
                                      .position = get_hex (probe, each, "position"),
                                      .covers = get_hex (probe, each, "covers"),
                                      .state = get_text (probe, each, "state"),
                                      .label = get_text (probe, each, "label"),
                                      .source = get_text (probe, each, "source"),
                                  });
    }
  return marks->type == WEIR_TYPE_LIST
             ? connection->store->commit (connection, documents, list->length, moved, error)
             : connection->store->write (connection, documents, list->length, error);
}

static const struct
{
  const char *name;
  gboolean (*run) (Probe *probe, GError **error);
} calls[] = {
  { "open", do_open },   { "close", do_close },           { "fault", do_fault },
  { "reset", do_reset }, { "recover", do_recover },       { "check_id", do_check_id },
  { "load", do_load },   { "attachment", do_attachment }, { "list", do_list },
  { "write", do_write },
};

/* Prints the result, or else the error as its class, message and hint. */
static void
serve (Probe *probe, WeirSpan line)
{
  g_autoptr (GString) result = g_string_new (NULL);
  g_autoptr (GError) error = NULL;
  WeirValue request;

  if (!weir_json_parse (line, probe->arena, &request, &error))
    g_error ("%s", error->message);
  probe->request = request.as.map;
  probe->result = result;
  for (gsize i = 0; i < G_N_ELEMENTS (calls); i++)
    if (strcmp (get_text (probe, probe->request, "call"), calls[i].name) == 0
        && calls[i].run (probe, &error) != (error == NULL))
      g_error ("the result of \"%s\" belies its error", calls[i].name);

  if (error != NULL)
    {
      g_string_truncate (result, 0);
      answer (probe, weir_value_integer (error->code));
      answer_text (probe, error->message);
      answer_text (probe, weir_error_get_hint (error));
    }
  printf ("{\"%s\":[%s]}\n", error != NULL ? "error" : "result", result->str);
  (void) fflush (stdout);
}

static const WeirDocumentStore *
find_store (const WeirDocumentEndpoint *endpoint, GError **error)
{
  return weir_plugin_find (WEIR_KIND_DOCUMENT_STORE, g_uri_peek_scheme (endpoint->url),
                           sizeof (WeirDocumentStore), error);
}

static void
check (WeirContext *context)
{
  const WeirDocumentEndpoint *endpoint = weir_context_get_config (context);
  g_autoptr (GError) error = NULL;
  const WeirDocumentStore *store = find_store (endpoint, &error);

  if (store == NULL || !store->check (context, endpoint, &error))
    weir_context_report (context, "url", error);
}

static gboolean
open_probe (WeirContext *context, GError **error)
{
  g_autoptr (GHashTable) loaded = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (WeirArena) arena = weir_arena_new ();
  Probe probe = { context, weir_context_get_config (context), .arena = arena, .loaded = loaded };
  g_autofree char *line = NULL;
  size_t size = 0;

  probe.store = find_store (probe.endpoint, error);
  if (probe.store == NULL)
    return FALSE;
  for (ssize_t length; (length = getline (&line, &size, stdin)) > 0;)
    serve (&probe, (WeirSpan){ line, (gsize) length });
  do_close (&probe, error);
  return weir_fail (error, WEIR_ERROR_FATAL, "the probe has no more calls");
}

static gboolean
write_nothing (WeirContext *context, const WeirBatch *batch, GError **error)
{
  return TRUE;
}

static const WeirStageDescriptor store_probe = {
  WEIR_DESCRIPTOR (WeirStageDescriptor, WEIR_KIND_DESTINATION, "store_probe"),
  .summary = "Calls a document store for a test.",
  .options = (const WeirOption[]){ { .name = "url",
                                     .type = WEIR_OPTION_URL,
                                     .flags = WEIR_OPTION_REQUIRED,
                                     .offset = G_STRUCT_OFFSET (WeirDocumentEndpoint, url),
                                     .summary = "The store." },
                                   { .name = "timeout",
                                     .type = WEIR_OPTION_DURATION,
                                     .default_value = "60s",
                                     .offset = G_STRUCT_OFFSET (WeirDocumentEndpoint, timeout),
                                     .summary = "How long it may stay silent." },
                                   { 0 } },
  .config_size = sizeof (WeirDocumentEndpoint),
  .check = check,
  .open = open_probe,
  .write = write_nothing,
};

WEIR_PLUGIN_DEFINE (&store_probe)
