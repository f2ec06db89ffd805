#include "pgoutput.h"
#include "fuzz.h"

static const WeirColumn columns[] = { { "id", WEIR_TYPE_INTEGER },
                                      { "on", WEIR_TYPE_BOOLEAN },
                                      { "body", WEIR_TYPE_STRING } };

static gsize
measure (const WeirMap *row)
{
  gsize size = 0;

  for (gsize i = 0; row != NULL && i < row->count; i++)
    size += row->values[i].length;
  return size;
}

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  const WeirTable *table =
      weir_table_intern (&(WeirTable){ .columns = columns, .n_columns = G_N_ELEMENTS (columns) });
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autoptr (GError) error = NULL;
  WeirSpan bytes = { (const char *) data, size };
  WeirPgMessage message;
  const WeirRecord *record;

  if (!weir_pg_decode_message (bytes, arena, &message, NULL)
      && !weir_pg_decode_payload (bytes, arena, &message, NULL))
    return 0;
  for (guint i = 0; message.kind == WEIR_PG_RELATION && i < message.relation.n_columns; i++)
    g_assert_cmpuint (strlen (message.relation.columns[i].name), <, size);
  if (message.kind != WEIR_PG_INSERT && message.kind != WEIR_PG_UPDATE
      && message.kind != WEIR_PG_DELETE)
    return 0;

  record = weir_pg_decode_change (&message, table, (const guint[]){ 2, 0, 1 }, arena, &error);
  g_assert_true ((record == NULL) == (error != NULL));
  if (record != NULL)
    g_assert_cmpuint (
        MAX (measure (weir_record_get_row (record)), measure (weir_record_get_old (record))), <,
        size);
  return 0;
}
