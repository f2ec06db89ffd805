/* Transactions of several writes, each of which stores what undoes it. */
#include "ledger-private.h"

/* What one write may hold, unless a single document needs more. */
#define WRITE_SIZE ((gsize) 16 * 1024 * 1024)
#define DOCUMENT_OVERHEAD 128

#define UNDO_REMOVED_AT_ONCE 8
#define DIGEST_LENGTH 8

static WeirStoredDocument *
load_undo (Ledger *ledger, Write *write, gint64 number, GError **error)
{
  return weir_ledger_load_own (
      ledger, write, "undo", weir_arena_printf (write->arena, "/%" G_GINT64_FORMAT, number), error);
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

void
weir_ledger_add_document (Write *write, const WeirStoredDocument *document)
{
  WeirStoredDocument *copy = weir_arena_alloc (write->arena, sizeof *copy);

  *copy = *document;
  if (copy->is_stored)
    copy->version = copy->version[DIGEST_LENGTH] == ':' ? copy->version + DIGEST_LENGTH + 1 : NULL;
  g_ptr_array_add (write->documents, copy);
}

gboolean
weir_ledger_load (WeirDocumentConnection *base, WeirStoredDocument **documents, guint count,
                  gsize max_bytes, WeirArena *arena, gboolean *is_cut_short, GError **error)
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

guint
weir_ledger_count_fitting (const Ledger *ledger, WeirStoredDocument **documents, guint count)
{
  gsize weight = 0;

  for (guint i = 0; i < count; i++)
    {
      weight += weigh (documents[i]);
      if (i > 0 && (weight > WRITE_SIZE || i == ledger->base.limits.max_documents))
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
          && !weir_ledger_load (&ledger->base, wanted, n_wanted, loads_all ? G_MAXSIZE : WRITE_SIZE,
                                arena, &is_cut_short, error))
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
    return weir_ledger_blame (before, error);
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

  count = weir_ledger_count_fitting (ledger, documents, count);
  if (!weir_ledger_begin (ledger, &write, error))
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
      weir_ledger_add_document (&write, after);
      weight += weigh (after);
    }
  return weir_ledger_fill_parcel (ledger, &write,
                                  load_undo (ledger, &write, ledger->head.n_undo++, error), error)
         && weir_ledger_finish (ledger, &write, error);
}

gboolean
weir_ledger_write (WeirDocumentConnection *base, WeirStoredDocument **documents, guint count,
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

  undo = weir_ledger_begin (ledger, &write, error)
             ? load_undo (ledger, &write, --ledger->head.n_undo, error)
             : NULL;
  if (undo == NULL)
    return FALSE;
  if (!weir_ledger_unpack (ledger->inner, undo, write.bytes, error)
      || !weir_ledger_parse_undo ((WeirSpan){ write.bytes->str, write.bytes->len }, write.arena,
                                  images, error))
    return weir_ledger_blame (undo, error);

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
      weir_ledger_add_document (&write, image);
    }
  undo->json = (WeirSpan){ 0 };
  return weir_ledger_finish (ledger, &write, error);
}

static gboolean
remove_some_spent (Ledger *ledger, GError **error)
{
  g_auto (Write) write = write_new ();

  if (!weir_ledger_begin (ledger, &write, error))
    return FALSE;
  for (guint i = 0; i < UNDO_REMOVED_AT_ONCE && ledger->head.n_spent > 0; i++)
    {
      WeirStoredDocument *undo = load_undo (ledger, &write, --ledger->head.n_spent, error);

      if (undo == NULL)
        return FALSE;
      undo->json = (WeirSpan){ 0 };
    }
  return weir_ledger_finish (ledger, &write, error);
}

gboolean
weir_ledger_settle (Ledger *ledger, GError **error)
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
