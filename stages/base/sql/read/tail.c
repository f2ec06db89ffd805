#include "tail.h"

#include <xxhash.h>

#define MAX_HELD_BYTES (4 << 20)

void
weir_sql_tail_start (WeirSqlTail *tail, const GArray *seen, gboolean has_key)
{
  if (tail->read == NULL)
    *tail = (WeirSqlTail){ .unmatched = g_array_new (FALSE, FALSE, sizeof (guint64)),
                           .read = g_array_new (FALSE, FALSE, sizeof (guint64)),
                           .held = g_ptr_array_new () };
  g_array_set_size (tail->unmatched, 0);
  g_array_set_size (tail->read, 0);
  g_ptr_array_set_size (tail->held, 0);
  g_clear_pointer (&tail->arena, weir_arena_unref);
  if (seen != NULL)
    g_array_append_vals (tail->unmatched, seen->data, seen->len);
  tail->n_known = tail->unmatched->len;
  tail->held_bytes = 0;
  tail->has_grown = has_key;
}

void
weir_sql_tail_clear (WeirSqlTail *tail)
{
  g_clear_pointer (&tail->unmatched, g_array_unref);
  g_clear_pointer (&tail->read, g_array_unref);
  g_clear_pointer (&tail->held, g_ptr_array_unref);
  g_clear_pointer (&tail->arena, weir_arena_unref);
}

static void
hold (WeirSqlTail *tail, const WeirSqlCursor *cursor)
{
  WeirValue *row;

  if (tail->arena == NULL)
    tail->arena = weir_arena_new ();
  row = weir_arena_alloc (tail->arena, cursor->n_columns * sizeof *row);
  for (guint i = 0; i < cursor->n_columns; i++)
    {
      row[i] = weir_sql_copy_value (cursor->row[i], tail->arena);
      tail->held_bytes += sizeof *row + row[i].length;
    }
  g_ptr_array_add (tail->held, row);
}

gboolean
weir_sql_tail_match (WeirSqlTail *tail, const WeirSqlCursor *cursor, guint64 hash)
{
  if (tail->read->len <= WEIR_SQL_MAX_TAIL)
    g_array_append_val (tail->read, hash);
  tail->has_grown |= tail->read->len > tail->n_known || tail->held_bytes > MAX_HELD_BYTES;

  for (guint i = 0; i < tail->unmatched->len; i++)
    if (g_array_index (tail->unmatched, guint64, i) == hash)
      {
        g_array_remove_index_fast (tail->unmatched, i);
        return TRUE;
      }
  if (!tail->has_grown)
    hold (tail, cursor);
  return FALSE;
}

guint64
weir_sql_hash_row (const WeirSqlCursor *cursor, const WeirValue *row, const WeirTable *table,
                   guint offset_column)
{
  guint64 hash = 0;

  for (guint i = 0; i < cursor->n_columns; i++)
    {
      const WeirValue *value = &row[i];
      guint64 number = value->type == WEIR_TYPE_BOOLEAN ? value->as.boolean != 0 : 0;

      if (table->n_key > 0 && (cursor->columns[i].flags & WEIR_COLUMN_DERIVED) != 0
          && i != offset_column && !weir_table_has_key_column (table, cursor->columns[i].name))
        continue;
      if (value->encoding == WEIR_ENCODING_TEXT || value->type == WEIR_TYPE_BYTES)
        {
          hash = XXH3_64bits_withSeed (value->as.text, value->length, hash + value->type);
          continue;
        }
      if (value->type == WEIR_TYPE_INTEGER || value->type == WEIR_TYPE_DOUBLE)
        memcpy (&number, &value->as, sizeof number);
      number = GUINT64_TO_LE (number);
      hash = XXH3_64bits_withSeed (&number, sizeof number, hash + value->type);
    }
  return GUINT64_TO_LE (hash);
}
