/* From what a message says of its table to the interned descriptor, by way of the cache. */
#include "decoder.h"

/* The row's own spelling of @name, since Maxwell's keys are in lower case. */
static const char *
find_field (const WeirMap *row, WeirSpan name)
{
  const WeirSpan *names = weir_shape_get_names (row->shape);
  int index = row->count > 0 ? weir_shape_find (row->shape, name) : -1;

  for (gsize i = 0; index < 0 && i < row->count; i++)
    if (names[i].length == name.length
        && g_ascii_strncasecmp (names[i].data, name.data, name.length) == 0)
      index = (int) i;
  return index >= 0 ? names[index].data : NULL;
}

/* Leaves @draft with no key if the row lacks a part of it. */
static void
take_key (WeirTable *draft, const WeirSpan *names, guint count, const WeirMap *row,
          WeirArena *arena)
{
  const char **key = weir_arena_alloc (arena, (count + 1) * sizeof *key);

  draft->key = key;
  draft->n_key = 0;
  for (guint i = 0; i < count; i++)
    {
      const char *name = row != NULL ? find_field (row, names[i]) : weir_span_dup (names[i], arena);

      if (name == NULL)
        {
          draft->n_key = 0;
          return;
        }
      if (!weir_table_has_key_column (draft, name))
        key[draft->n_key++] = name;
    }
}

static gboolean
is_default_schema (const WeirEnvelopeDecoder *decoder, const WeirEnvelopeTable *wanted)
{
  const char *database = decoder->config->database;

  if (wanted->is_database)
    return database == NULL || weir_span_is (wanted->schema, database);
  return weir_span_is (wanted->schema, "public") || weir_span_is (wanted->schema, "dbo");
}

static void
warn_of_namesake (WeirEnvelopeDecoder *decoder, const WeirTable *table)
{
  const char *first = g_hash_table_lookup (decoder->databases, table->name);

  if (first == NULL)
    g_hash_table_insert (decoder->databases, (gpointer) table->name, (gpointer) table->schema);
  if (first == NULL || *first == '\0' || strcmp (first, table->schema) == 0
      || decoder->config->context == NULL)
    return;
  weir_context_log (decoder->config->context, WEIR_LOG_WARNING,
                    "databases \"%s\" and \"%s\" both have a table \"%s\", and a target takes them "
                    "for one; to keep them apart, set the origin's \"database\"",
                    first, table->schema, table->name);
  g_hash_table_insert (decoder->databases, (gpointer) table->name, (gpointer) "");
}

/* Messages may be keyed by other columns than their table's key, as for their partitions. Where
 * their key has one of the user's columns, it is more likely to be another table's. */
static gboolean
replaces_key (const WeirTable *fallback, const WeirTable *draft, const WeirMap *row)
{
  for (guint i = 0; i < fallback->n_key; i++)
    if (row == NULL || weir_map_lookup (row, fallback->key[i]) == NULL
        || weir_table_has_key_column (draft, fallback->key[i]))
      return FALSE;
  return fallback->n_key > 0;
}

static const WeirTable *
intern_table (WeirEnvelopeDecoder *decoder, const WeirEnvelopeTable *wanted)
{
  const WeirTable *fallback = decoder->fallback, *table;
  WeirTable draft = wanted->layout != NULL ? *wanted->layout : (WeirTable){ 0 };
  WeirSpan *given = weir_arena_alloc (decoder->arena, fallback->n_key * sizeof *given);

  draft.name = wanted->name.length > 0 ? weir_span_dup (wanted->name, decoder->arena) : NULL;
  draft.schema = wanted->schema.length > 0 ? weir_span_dup (wanted->schema, decoder->arena) : NULL;
  if (draft.schema != NULL && is_default_schema (decoder, wanted))
    draft.flags |= WEIR_TABLE_IN_DEFAULT_SCHEMA;
  if (draft.name == NULL)
    {
      draft.name = fallback->name;
      draft.flags |= fallback->flags & WEIR_TABLE_NAMED_BY_DEFAULT;
    }
  if (draft.system == NULL)
    draft.spelling = fallback->spelling;

  for (guint i = 0; i < fallback->n_key; i++)
    given[i] = weir_span_of (fallback->key[i]);
  take_key (&draft, wanted->key, wanted->n_key, wanted->row, decoder->arena);
  if (draft.n_key == 0 || replaces_key (fallback, &draft, wanted->row))
    take_key (&draft, given, fallback->n_key, wanted->row, decoder->arena);

  table = weir_table_intern (&draft);
  if (wanted->is_database && table->name != NULL
      && (table->flags & WEIR_TABLE_IN_DEFAULT_SCHEMA) != 0)
    warn_of_namesake (decoder, table);
  return table;
}

static gboolean
holds_nul (WeirSpan name)
{
  return name.length > 0 && memchr (name.data, '\0', name.length) != NULL;
}

const WeirTable *
weir_envelope_find_table (WeirEnvelopeDecoder *decoder, const WeirEnvelopeTable *wanted,
                          GError **error)
{
  WeirEnvelopeCache *cache = &decoder->cache;
  guint64 shape = wanted->row != NULL ? weir_shape_get_id (wanted->row->shape) : 0;
  gconstpointer *found;

  weir_envelope_cache_begin (cache, wanted->is_database ? 'd' : 't');
  weir_envelope_cache_add_variable (cache, decoder->fallback);
  weir_envelope_cache_add_variable (cache, wanted->layout);
  weir_envelope_cache_add_variable (cache, shape);
  weir_envelope_cache_add (cache, wanted->schema);
  weir_envelope_cache_add (cache, wanted->name);
  for (guint i = 0; i < wanted->n_key; i++)
    weir_envelope_cache_add (cache, wanted->key[i]);

  found = weir_envelope_cache_find (cache);
  if (*found != NULL)
    return *found;
  if (holds_nul (wanted->schema) || holds_nul (wanted->name))
    {
      weir_envelope_fail (decoder, error, "the name of its table holds NUL");
      return NULL;
    }
  return *found = intern_table (decoder, wanted);
}

void
weir_envelope_list_key (WeirEnvelopeDecoder *decoder, const WeirValue *names,
                        WeirEnvelopeTable *wanted)
{
  WeirSpan *key;

  if (names == NULL)
    return;
  key = weir_arena_alloc (decoder->arena, names->length * sizeof *key);
  for (guint i = 0; i < names->length; i++)
    if ((key[i] = weir_span_of_string (&names->as.items[i])).data == NULL)
      return;
  wanted->key = key;
  wanted->n_key = names->length;
}
