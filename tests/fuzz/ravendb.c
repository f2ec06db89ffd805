#include "codec.h"
#include "fuzz.h"

/* A document that is read can be written, in a batch that is JSON. */
int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autoptr (GString) batch = g_string_new (NULL);
  WeirStoredDocument document = { .id = "Orders/1" }, *documents = &document;
  WeirValue result =
      weir_http_read_json (&(WeirHttpReply){ .body = { (const char *) data, size } }, arena);
  const char *content_type;

  if (!weir_ravendb_read_document (&result, arena, &document))
    return 0;
  g_assert_true (weir_ravendb_write_batch (batch, &documents, 1, arena, &content_type, NULL));
  g_assert_true ((batch->len > 0) == document.is_stored);

  /* The batch adds levels to the document's own. */
  if (document.is_stored && document.json.length < WEIR_MAX_DEPTH)
    g_assert_true (weir_json_parse ((WeirSpan){ batch->str, batch->len }, arena, &result, NULL));
  return 0;
}
