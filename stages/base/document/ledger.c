/* Each write to the store changes the position document too, which it has just loaded. So a write
 * counts only if no other run has come between, and a lost reply leaves nothing to guess.
 * docs/document-stores.md describes the documents. */
#include "ledger.h"

#include "ledger-format.h"

/* What one write may hold, unless a single document needs more; and what each counts for at least.
 */
#define WRITE_SIZE ((gsize) 16 * 1024 * 1024)
#define DOCUMENT_OVERHEAD 128

#define PART_SIZE ((gsize) 4 * 1024 * 1024)
#define UNDO_REMOVED_AT_ONCE 8

/* Every write carries the marks in the position document, so more than this go into a parcel. */
#define MAX_RECENT_SIZE ((gsize) 16 * 1024)

#define DIGEST_LENGTH 8

typedef struct
{
  WeirDocumentConnection base;
  WeirDocumentStore store;
  WeirDocumentConnection *inner;
  const char *pipeline, *destination;
  char *key;
  WeirLedgerHead head;
  WeirCheckpoint *marks, *recent; /* All, and those since the last fold. */
} Ledger;

/* One atomic write to the store. */
typedef struct
{
  WeirArena *arena;
  GPtrArray *documents;
  GString *bytes; /* Of the parcel that it reads or writes. */
  WeirStoredDocument *position;
} Write;

static void
write_clear (Write *write)
{
  weir_arena_unref (write->arena);
  g_ptr_array_unref (write->documents);
  g_string_free (write->bytes, TRUE);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Write, write_clear)

static Write
write_new (void)
{
  return (Write){ weir_arena_new (), g_ptr_array_new (), g_string_new (NULL) };
}

/* Names the document that a fatal error is about. Returns FALSE. */
static gboolean
blame (const WeirStoredDocument *document, GError **error)
{
  if (!g_error_matches (*error, WEIR_ERROR, WEIR_ERROR_FATAL))
    return FALSE;
  g_prefix_error (error, "could not use document \"%s\": ", document->id);
  return weir_error_get_hint (*error) == NULL
         && weir_hint (error, "Restore it; or remove the position document by hand, and start "
                              "over with `weir reset`.");
}

/* --- The ledger's own documents --- */

/* Adds one to the write as it is stored, or returns NULL. */
static WeirStoredDocument *
load_own (Ledger *ledger, Write *write, const char *collection, const char *suffix, GError **error)
{
  WeirStoredDocument *document = weir_arena_alloc (write->arena, sizeof *document);
  gboolean is_cut_short = FALSE;

  *document = (WeirStoredDocument){ weir_arena_printf (write->arena, WEIR_OWN_COLLECTIONS "%s/%s%s",
                                                       collection, ledger->key, suffix) };
  g_ptr_array_add (write->documents, document);
  return ledger->inner->store->load (ledger->inner, &document, 1, G_MAXSIZE, write->arena,
                                     &is_cut_short, error)
             ? document
             : NULL;
}

static WeirStoredDocument *
load_undo (Ledger *ledger, Write *write, gint64 number, GError **error)
{
  return load_own (ledger, write, "undo",
                   weir_arena_printf (write->arena, "/%" G_GINT64_FORMAT, number), error);
}

static WeirStoredDocument *
load_fold (Ledger *ledger, Write *write, GError **error)
{
  return load_own (ledger, write, "marks", "", error);
}

static gboolean
pack (Ledger *ledger, Write *write, WeirStoredDocument *parcel, GError **error)
{
  gsize limit = ledger->base.limits.max_attachment;

  return parcel != NULL
         && (weir_ledger_pack (parcel, (WeirSpan){ write->bytes->str, write->bytes->len },
                               limit > 0 ? MIN (limit, PART_SIZE) : PART_SIZE, write->arena, error)
             || blame (parcel, error));
}

/* Leaves @head as it is if there is no position. */
static gboolean
load_position (Ledger *ledger, Write *write, WeirLedgerHead *head, WeirCheckpoint *marks,
               GError **error)
{
  write->position = load_own (ledger, write, "positions", "", error);
  return write->position != NULL
         && (!write->position->is_stored
             || weir_ledger_parse_head (write->position->json, write->arena, head, marks, error)
             || blame (write->position, error));
}

static gboolean
begin (Ledger *ledger, Write *write, GError **error)
{
  WeirLedgerHead stored = { .epoch = -1 };

  if (!load_position (ledger, write, &stored, NULL, error))
    return FALSE;
  if (stored.epoch == ledger->head.epoch)
    return stored.serial == ledger->head.serial
           || weir_fail (error, WEIR_ERROR_PASSING, "the store has lost a write that it had taken");

  weir_fail (error, WEIR_ERROR_FATAL,
             "another run of pipeline \"%s\" has taken over this destination, or it was reset",
             ledger->pipeline);
  return weir_hint (
      error,
      "Let only one run, or give each pipeline that writes to this store a name of its own.");
}

static gboolean
send_write (Ledger *ledger, Write *write, GError **error)
{
  return ledger->inner->store->write (
      ledger->inner, (WeirStoredDocument **) write->documents->pdata, write->documents->len, error);
}

/* After a failure, the ledger is of no more use: its head may be ahead of the store's. */
static gboolean
finish (Ledger *ledger, Write *write, GError **error)
{
  g_autoptr (GString) marks = g_string_new (NULL);

  weir_ledger_append_marks (marks, ledger->recent);
  ledger->head.serial++;
  write->position->json = weir_ledger_format_head (&ledger->head, ledger->pipeline,
                                                   ledger->destination, marks->str, write->arena);
  return send_write (ledger, write, error);
}

/* --- The user's documents --- */

/* A store may guard a loaded document only until its next write, and one write of the ledger's may
 * take several. So its own note on a stored document is a digest, and then the store's note. */
static const char *
make_version (const WeirStoredDocument *loaded, WeirArena *arena)
{
  g_autoptr (GBytes) json = g_bytes_new_static (loaded->json.data, loaded->json.length);

  return weir_arena_printf (arena, "%0*x%s%s", DIGEST_LENGTH, g_bytes_hash (json),
                            loaded->version != NULL ? ":" : "",
                            loaded->version != NULL ? loaded->version : "");
}

/* Adds a copy of @document to the write, with the store's own note. */
static void
add_document (Write *write, const WeirStoredDocument *document)
{
  WeirStoredDocument *copy = weir_arena_alloc (write->arena, sizeof *copy);

  *copy = *document;
  if (copy->is_stored)
    copy->version = copy->version[DIGEST_LENGTH] == ':' ? copy->version + DIGEST_LENGTH + 1 : NULL;
  g_ptr_array_add (write->documents, copy);
}

static gboolean
load (WeirDocumentConnection *base, WeirStoredDocument **documents, guint count, gsize max_bytes,
      WeirArena *arena, gboolean *is_cut_short, GError **error)
{
  WeirDocumentConnection *inner = ((Ledger *) base)->inner;

  *is_cut_short = FALSE;
  if (!inner->store->load (inner, documents, count, max_bytes, arena, is_cut_short, error))
    return FALSE;
  for (guint i = 0; i < count && !*is_cut_short; i++)
    if (documents[i]->is_stored)
      documents[i]->version = make_version (documents[i], arena);
  return TRUE;
}

static gsize
weigh (const WeirStoredDocument *document)
{
  gsize weight = DOCUMENT_OVERHEAD + document->json.length;

  for (guint i = 0; i < document->n_attachments; i++)
    weight += DOCUMENT_OVERHEAD + document->attachments[i].bytes.length;
  return weight;
}

/* How many of the first @documents one write takes. */
static guint
count_fitting (WeirStoredDocument **documents, guint count)
{
  gsize weight = 0;

  for (guint i = 0; i < count; i++)
    {
      weight += weigh (documents[i]);
      if (i > 0 && weight > WRITE_SIZE)
        return i;
    }
  return count;
}

/* Returns what is stored under the ids of the first @documents, and lowers @count to as many as
 * fit. Unless it @loads_all, it takes their word that they are not stored. */
static WeirStoredDocument *
load_again (Ledger *ledger, WeirStoredDocument **documents, guint *count, gboolean loads_all,
            WeirArena *arena, GError **error)
{
  WeirStoredDocument *found = weir_arena_alloc (arena, *count * sizeof *found);
  WeirStoredDocument **wanted = weir_arena_alloc (arena, *count * sizeof (gpointer));

  for (gboolean is_cut_short = FALSE;; *count = (*count + 1) / 2)
    {
      guint n_wanted = 0;

      for (guint i = 0; i < *count; i++)
        {
          found[i] = (WeirStoredDocument){ documents[i]->id };
          if (loads_all || documents[i]->is_stored)
            wanted[n_wanted++] = &found[i];
        }
      if (n_wanted > 0
          && !load (&ledger->base, wanted, n_wanted, loads_all ? G_MAXSIZE : WRITE_SIZE, arena,
                    &is_cut_short, error))
        return NULL;
      if (n_wanted == 0 || !is_cut_short)
        return found;
    }
}

/* Gives @before those of its attachments that a write of @after puts or removes. */
static gboolean
save_attachments (Ledger *ledger, WeirStoredDocument *before, const WeirStoredDocument *after,
                  WeirArena *arena, GError **error)
{
  g_autoptr (GPtrArray) names = g_ptr_array_new ();
  WeirAttachment *saved;

  if (after->json.data == NULL && !weir_ledger_list_attachments (before->json, arena, names, error))
    return blame (before, error);
  for (guint i = 0; after->json.data != NULL && i < after->n_attachments; i++)
    g_ptr_array_add (names, (gpointer) after->attachments[i].name);

  before->attachments = saved = weir_arena_alloc (arena, names->len * sizeof *saved);
  before->n_attachments = names->len;
  for (guint i = 0; i < names->len; i++)
    {
      saved[i] = (WeirAttachment){ names->pdata[i] };
      if (!ledger->inner->store->load_attachment (ledger->inner, before->id, &saved[i], arena,
                                                  error))
        return FALSE;
    }
  return TRUE;
}

/* Writes as many of @documents as fit, with what undoes that, and sets @n_written. */
static gboolean
write_piece (Ledger *ledger, WeirStoredDocument **documents, guint count, guint *n_written,
             GError **error)
{
  g_auto (Write) write = write_new ();
  WeirStoredDocument *before;
  gsize weight = 0;

  count = count_fitting (documents, count);
  if (!begin (ledger, &write, error))
    return FALSE;
  before = load_again (ledger, documents, &count, FALSE, write.arena, error);
  if (before == NULL)
    return FALSE;

  for (*n_written = 0; *n_written < count && weight + write.bytes->len < WRITE_SIZE; ++*n_written)
    {
      const WeirStoredDocument *after = documents[*n_written];

      if (after->is_stored && g_strcmp0 (before->version, after->version) != 0)
        return weir_fail (error, WEIR_ERROR_PASSING, "someone else has changed document \"%s\"",
                          after->id);
      if (after->is_stored && !save_attachments (ledger, before, after, write.arena, error))
        return FALSE;
      weir_ledger_append_undo (write.bytes, before++);
      add_document (&write, after);
      weight += weigh (after);
    }
  return pack (ledger, &write, load_undo (ledger, &write, ledger->head.n_undo++, error), error)
         && finish (ledger, &write, error);
}

static gboolean
write_documents (WeirDocumentConnection *base, WeirStoredDocument **documents, guint count,
                 GError **error)
{
  for (guint done = 0, n_written = 0; done < count; done += n_written)
    if (!write_piece ((Ledger *) base, documents + done, count - done, &n_written, error))
      return FALSE;
  return TRUE;
}

/* --- The end of a transaction --- */

static gboolean
undo_last_piece (Ledger *ledger, GError **error)
{
  g_auto (Write) write = write_new ();
  g_autoptr (GPtrArray) images = g_ptr_array_new ();
  WeirStoredDocument *undo, *current;
  guint count;

  undo = begin (ledger, &write, error) ? load_undo (ledger, &write, --ledger->head.n_undo, error)
                                       : NULL;
  if (undo == NULL)
    return FALSE;
  if (!weir_ledger_unpack (ledger->inner, undo, write.bytes, error)
      || !weir_ledger_parse_undo ((WeirSpan){ write.bytes->str, write.bytes->len }, write.arena,
                                  images, error))
    return blame (undo, error);

  count = images->len;
  current =
      load_again (ledger, (WeirStoredDocument **) images->pdata, &count, TRUE, write.arena, error);
  if (current == NULL)
    return FALSE;
  for (guint i = 0; i < count; i++)
    {
      WeirStoredDocument *image = images->pdata[i];

      image->is_stored = current[i].is_stored;
      image->version = current[i].version;
      add_document (&write, image);
    }
  undo->json = (WeirSpan){ 0 };
  return finish (ledger, &write, error);
}

static gboolean
remove_some_spent (Ledger *ledger, GError **error)
{
  g_auto (Write) write = write_new ();

  if (!begin (ledger, &write, error))
    return FALSE;
  for (guint i = 0; i < UNDO_REMOVED_AT_ONCE && ledger->head.n_spent > 0; i++)
    {
      WeirStoredDocument *undo = load_undo (ledger, &write, --ledger->head.n_spent, error);

      if (undo == NULL)
        return FALSE;
      undo->json = (WeirSpan){ 0 };
    }
  return finish (ledger, &write, error);
}

/* Leaves the store with just what has committed. Each step is a write, so a crash may cut it short.
 */
static gboolean
settle (Ledger *ledger, GError **error)
{
  if (ledger->head.n_undo > 0)
    weir_context_log (ledger->base.context, WEIR_LOG_INFO,
                      "undoing the writes of a transaction that did not commit");
  while (ledger->head.n_undo > 0)
    if (!undo_last_piece (ledger, error))
      return FALSE;
  while (ledger->head.n_spent > 0)
    if (!remove_some_spent (ledger, error))
      return FALSE;
  return TRUE;
}

static void
copy_marks (WeirCheckpoint *to, const WeirCheckpoint *from)
{
  for (guint i = 0; i < weir_checkpoint_get_count (from); i++)
    weir_checkpoint_set (to, weir_checkpoint_get (from, i));
}

static gboolean
add_marks (Ledger *ledger, Write *write, const WeirCheckpoint *moved, GError **error)
{
  copy_marks (ledger->marks, moved);
  copy_marks (ledger->recent, moved);
  weir_ledger_append_marks (write->bytes, ledger->recent);
  if (write->bytes->len <= MAX_RECENT_SIZE)
    return TRUE;

  weir_checkpoint_free (ledger->recent);
  ledger->recent = weir_checkpoint_new ();
  ledger->head.n_folds++;
  weir_ledger_append_marks (g_string_truncate (write->bytes, 0), ledger->marks);
  return pack (ledger, write, load_fold (ledger, write, error), error);
}

static gboolean
commit (WeirDocumentConnection *base, WeirStoredDocument **documents, guint count,
        const WeirCheckpoint *moved, GError **error)
{
  Ledger *ledger = (Ledger *) base;
  gboolean fits = count_fitting (documents, count) == count;
  g_auto (Write) write = write_new ();

  if ((!fits && !write_documents (base, documents, count, error)) || !begin (ledger, &write, error)
      || !add_marks (ledger, &write, moved, error))
    return FALSE;
  for (guint i = 0; fits && i < count; i++)
    add_document (&write, documents[i]);
  ledger->head.n_spent = ledger->head.n_undo;
  ledger->head.n_undo = 0;
  return finish (ledger, &write, error) && settle (ledger, error);
}

/* Fences any earlier writer. One of its writes that is still on its way fails, or makes this fail.
 */
static gboolean
take_over (Ledger *ledger, Write *write, GError **error)
{
  /* From the clock, so that a writer from before a reset cannot have the same one. */
  ledger->head.epoch = MAX (g_get_real_time (), ledger->head.epoch + 1);
  return finish (ledger, write, error) && settle (ledger, error);
}

static gboolean
load_folded_marks (Ledger *ledger, GError **error)
{
  g_auto (Write) unsent = write_new ();
  const WeirStoredDocument *fold = load_fold (ledger, &unsent, error);

  return fold != NULL
         && ((weir_ledger_unpack (ledger->inner, fold, unsent.bytes, error)
              && weir_ledger_parse_marks ((WeirSpan){ unsent.bytes->str, unsent.bytes->len },
                                          unsent.arena, ledger->marks, error))
             || blame (fold, error));
}

static gboolean
recover (WeirDocumentConnection *base, WeirCheckpoint *stored, GError **error)
{
  Ledger *ledger = (Ledger *) base;
  g_auto (Write) write = write_new ();

  if (!load_position (ledger, &write, &ledger->head, ledger->recent, error)
      || (ledger->head.n_folds > 0 && !load_folded_marks (ledger, error))
      || !take_over (ledger, &write, error))
    return FALSE;
  copy_marks (ledger->marks, ledger->recent);
  copy_marks (stored, ledger->marks);
  return TRUE;
}

static gboolean
forget (Ledger *ledger, GError **error)
{
  g_auto (Write) first = write_new (), last = write_new ();
  WeirStoredDocument *fold;

  if (!load_position (ledger, &first, &ledger->head, ledger->recent, error))
    return FALSE;
  if (!first.position->is_stored)
    return TRUE;
  fold = take_over (ledger, &first, error) && begin (ledger, &last, error)
             ? load_fold (ledger, &last, error)
             : NULL;
  if (fold == NULL)
    return FALSE;
  fold->json = last.position->json = (WeirSpan){ 0 };
  return send_write (ledger, &last, error);
}

/* --- What the store does itself --- */

static gboolean
check_id (const WeirDocumentConnection *base, const char *id, GError **error)
{
  const WeirDocumentConnection *inner = ((const Ledger *) base)->inner;

  return inner->store->check_id == NULL || inner->store->check_id (inner, id, error);
}

static gboolean
load_attachment (WeirDocumentConnection *base, const char *id, WeirAttachment *attachment,
                 WeirArena *arena, GError **error)
{
  WeirDocumentConnection *inner = ((Ledger *) base)->inner;

  return inner->store->load_attachment (inner, id, attachment, arena, error);
}

static gboolean
list (WeirDocumentConnection *base, const char *collection, const char *after,
      const char *expired_by, guint limit, WeirArena *arena, GPtrArray *ids, GError **error)
{
  WeirDocumentConnection *inner = ((Ledger *) base)->inner;

  return inner->store->list (inner, collection, after, expired_by, limit, arena, ids, error);
}

/* A run that ends may not wait for a server any more, so the next `recover` rolls back. */
static void
close_ledger (WeirDocumentConnection *base)
{
  Ledger *ledger = (Ledger *) base;

  ledger->inner->store->close (ledger->inner);
  weir_checkpoint_free (ledger->marks);
  weir_checkpoint_free (ledger->recent);
  g_free (ledger->key);
  g_free (ledger);
}

WeirDocumentConnection *
weir_document_ledger_wrap (WeirDocumentConnection *inner)
{
  const char *pipeline = weir_context_get_pipeline_name (inner->context);
  const char *destination = weir_context_get_stage_id (inner->context);
  g_autofree char *both = g_strconcat (pipeline, "\n", destination, NULL);
  Ledger *ledger = g_new (Ledger, 1);

  /* The key is a hash, since stores limit the length, the characters or the case of ids. */
  *ledger = (Ledger){
    .base = { &ledger->store, inner->context, inner->limits },
    .store = { .head = inner->store->head,
               .close = close_ledger,
               .check_id = check_id,
               .load = load,
               .load_attachment = load_attachment,
               .list = list,
               .write = write_documents,
               .recover = recover,
               .commit = commit },
    .inner = inner,
    .pipeline = pipeline,
    .destination = destination,
    .key = g_compute_checksum_for_string (G_CHECKSUM_SHA256, both, -1),
    .marks = weir_checkpoint_new (),
    .recent = weir_checkpoint_new (),
  };
  return &ledger->base;
}

gboolean
weir_document_ledger_reset (const WeirDocumentStore *store, WeirContext *context,
                            const WeirDocumentEndpoint *endpoint, GError **error)
{
  WeirDocumentConnection *inner = store->open (context, endpoint, error);
  WeirDocumentConnection *ledger = inner != NULL ? weir_document_ledger_wrap (inner) : NULL;
  gboolean succeeded = ledger != NULL && forget ((Ledger *) ledger, error);

  if (ledger != NULL)
    close_ledger (ledger);
  return succeeded;
}
