#include "lookalikes.h"

#include "log.h"
#include "record-private.h"
#include "shape-private.h"
#include "text.h"

#include <weir/spelling.h>

/* A stream mixes the rows of several tables, so a name remembers several shapes. */
#define N_REMEMBERED 16

typedef struct
{
  guint64 shape_id;
  const WeirTable *table;
  WeirLookalike found;
} Remembered;

struct WeirLookalikes
{
  const char *name;
  GHashTable *warned_tables, *warned_names; /* One table may have several descriptors. */
  Remembered remembered[N_REMEMBERED];
};

WeirLookalikes *
weir_lookalikes_new (const char *name)
{
  WeirLookalikes *lookalikes = g_new0 (WeirLookalikes, 1);

  lookalikes->name = name;
  lookalikes->warned_tables = g_hash_table_new (NULL, NULL);
  lookalikes->warned_names = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  return lookalikes;
}

void
weir_lookalikes_free (WeirLookalikes *lookalikes)
{
  g_hash_table_unref (lookalikes->warned_tables);
  g_hash_table_unref (lookalikes->warned_names);
  g_free (lookalikes);
}

static WeirLookalike
find_in_shape (const WeirShape *shape, const char *name)
{
  WeirLookalike found = { .index = -1 };

  for (guint i = 0; i < shape->count; i++)
    if (weir_names_are_alike (shape->names[i].data, name))
      found = (WeirLookalike){ shape->names[i].data, found.name, (int) i };
  return found;
}

void
weir_lookalikes_warn (WeirLookalikes *lookalikes, const WeirTable *table, const char *meant)
{
  g_autofree char *name = NULL;

  if (!g_hash_table_add (lookalikes->warned_tables, (gpointer) table))
    return;
  name = weir_table_describe (table);
  if (g_hash_table_add (lookalikes->warned_names, g_strdup (name)))
    weir_log_warning (
        "table \"%s\" has no column \"%s\", which an expression reads; did you mean \"%s\"?", name,
        lookalikes->name, meant);
}

/* A stage for all tables may read a column that some lack, so only a near miss is worth a word. */
static void
warn_of_near_miss (WeirLookalikes *lookalikes, const WeirTable *table)
{
  g_autoptr (GPtrArray) columns = g_ptr_array_new ();
  const char *meant;

  for (guint i = 0; i < table->n_columns; i++)
    g_ptr_array_add (columns, (gpointer) table->columns[i].name);
  meant = weir_suggest (lookalikes->name, columns);
  if (meant != NULL)
    weir_lookalikes_warn (lookalikes, table, meant);
}

static WeirLookalike
search (WeirLookalikes *lookalikes, const WeirRecord *record, const WeirMap *map)
{
  WeirSpan name = weir_span (lookalikes->name);
  WeirLookalike found;

  if (weir_shape_find (map->shape, name) >= 0 || weir_shape_find (record->row->shape, name) >= 0
      || weir_table_find_column (record->table, name.data) != NULL)
    return (WeirLookalike){ .index = -1 };
  found = find_in_shape (map->shape, name.data);
  if (found.name != NULL || record->table->n_columns == 0)
    return found;

  found = find_in_shape (record->table->shape, name.data);
  found.index = -1;
  if (found.name == NULL && record->event == WEIR_EVENT_NONE)
    warn_of_near_miss (lookalikes, record->table);
  return found;
}

const WeirLookalike *
weir_lookalikes_find (WeirLookalikes *lookalikes, const WeirRecord *record, const WeirMap *map)
{
  Remembered *remembered = &lookalikes->remembered[map->shape->id % N_REMEMBERED];

  if (remembered->shape_id != map->shape->id || remembered->table != record->table)
    *remembered = (Remembered){ map->shape->id, record->table, search (lookalikes, record, map) };
  return &remembered->found;
}
