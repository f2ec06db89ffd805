/* Each write to the store changes the position document too, which it has just loaded. So a write
 * counts only if no other run has come between, and a lost reply leaves nothing to guess.
 * docs/document-stores.md describes the documents. */
#include "ledger.h"

#include "ledger-private.h"

#define PART_SIZE ((gsize) 4 * 1024 * 1024)

/* Every write carries the marks in the position document, so more than this go into a parcel. */
#define MAX_RECENT_SIZE ((gsize) 16 * 1024)

gboolean
weir_ledger_blame (const WeirStoredDocument *document, GError **error)
{
  if (!g_error_matches (*error, WEIR_ERROR, WEIR_ERROR_FATAL))
    return FALSE;
  g_prefix_error (error, "could not use document \"%s\": ", document->id);
  return weir_error_get_hint (*error) == NULL
         && weir_hint (error, "Restore it; or remove the position document by hand, and start "
                              "over with `weir reset`.");
}

/* --- The ledger's own documents --- */

WeirStoredDocument *
weir_ledger_load_own (Ledger *ledger, Write *write, const char *collection, const char *suffix,
                      GError **error)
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
load_fold (Ledger *ledger, Write *write, GError **error)
{
  return weir_ledger_load_own (ledger, write, "marks", "", error);
}

gboolean
weir_ledger_fill_parcel (Ledger *ledger, Write *write, WeirStoredDocument *parcel, GError **error)
{
  gsize limit = ledger->base.limits.max_attachment;

  return parcel != NULL
         && (weir_ledger_pack (parcel, (WeirSpan){ write->bytes->str, write->bytes->len },
                               limit > 0 ? MIN (limit, PART_SIZE) : PART_SIZE, write->arena, error)
             || weir_ledger_blame (parcel, error));
}

/* Leaves @head as it is if there is no position. */
static gboolean
load_position (Ledger *ledger, Write *write, WeirLedgerHead *head, WeirCheckpoint *marks,
               GError **error)
{
  write->position = weir_ledger_load_own (ledger, write, "positions", "", error);
  return write->position != NULL
         && (!write->position->is_stored
             || weir_ledger_parse_head (write->position->json, write->arena, head, marks, error)
             || weir_ledger_blame (write->position, error));
}

gboolean
weir_ledger_begin (Ledger *ledger, Write *write, GError **error)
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

gboolean
weir_ledger_finish (Ledger *ledger, Write *write, GError **error)
{
  g_autoptr (GString) marks = g_string_new (NULL);

  weir_ledger_append_marks (marks, ledger->recent);
  ledger->head.serial++;
  write->position->json = weir_ledger_format_head (&ledger->head, ledger->pipeline,
                                                   ledger->destination, marks->str, write->arena);
  return send_write (ledger, write, error);
}

/* --- Positions --- */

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
  return weir_ledger_fill_parcel (ledger, write, load_fold (ledger, write, error), error);
}

static gboolean
commit (WeirDocumentConnection *base, WeirStoredDocument **documents, guint count,
        const WeirCheckpoint *moved, GError **error)
{
  Ledger *ledger = (Ledger *) base;
  gboolean fits = weir_ledger_count_fitting (ledger, documents, count) == count;
  g_auto (Write) write = write_new ();

  if ((!fits && !weir_ledger_write (base, documents, count, error))
      || !weir_ledger_begin (ledger, &write, error) || !add_marks (ledger, &write, moved, error))
    return FALSE;
  for (guint i = 0; fits && i < count; i++)
    weir_ledger_add_document (&write, documents[i]);
  ledger->head.n_spent = ledger->head.n_undo;
  ledger->head.n_undo = 0;
  return weir_ledger_finish (ledger, &write, error) && weir_ledger_settle (ledger, error);
}

/* Fences any earlier writer. One of its writes that is still on its way fails, or makes this fail.
 */
static gboolean
take_over (Ledger *ledger, Write *write, GError **error)
{
  /* From the clock, so that a writer from before a reset cannot have the same one. */
  ledger->head.epoch = MAX (g_get_real_time (), ledger->head.epoch + 1);
  return weir_ledger_finish (ledger, write, error) && weir_ledger_settle (ledger, error);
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
             || weir_ledger_blame (fold, error));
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
  fold = take_over (ledger, &first, error) && weir_ledger_begin (ledger, &last, error)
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
               .load = weir_ledger_load,
               .load_attachment = load_attachment,
               .list = list,
               .write = weir_ledger_write,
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
