#include "fuzz.h"
#include "ledger-format.h"

static void
rewrite_head (WeirSpan json, GString *out)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autoptr (WeirCheckpoint) marks = weir_checkpoint_new ();
  g_autoptr (GString) list = g_string_new (NULL);
  g_autoptr (GError) error = NULL;
  WeirLedgerHead head;

  if (!weir_ledger_parse_head (json, arena, &head, marks, &error))
    return;
  weir_ledger_append_marks (list, marks);
  g_string_append (out, weir_ledger_format_head (&head, "p", "d", list->str, arena).data);
}

static void
rewrite_undo (WeirSpan lines, GString *out)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autoptr (GPtrArray) documents = g_ptr_array_new (), names = g_ptr_array_new ();
  g_autoptr (GError) error = NULL;

  if (!weir_ledger_parse_undo (lines, arena, documents, &error))
    return;
  for (guint i = 0; i < documents->len; i++)
    {
      const WeirStoredDocument *document = documents->pdata[i];

      weir_ledger_list_attachments (document->json, arena, names, NULL);
      weir_ledger_append_undo (out, document);
    }
}

/* What was read once is written in a form that reads back as itself. */
static void
check (void (*rewrite) (WeirSpan text, GString *out), WeirSpan text)
{
  g_autoptr (GString) first = g_string_new (NULL), second = g_string_new (NULL);

  rewrite (text, first);
  rewrite ((WeirSpan){ first->str, first->len }, second);
  g_assert_cmpstr (first->str, ==, second->str);
}

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  WeirSpan text = { size > 0 ? (const char *) data : "", size };

  check (rewrite_head, text);
  check (rewrite_undo, text);
  return 0;
}
