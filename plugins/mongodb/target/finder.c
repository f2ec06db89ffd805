#include "finder.h"

/* What one filter holds. The server plans each alternative by itself, but not each value of $in. */
#define MAX_ALTERNATIVES 256
#define MAX_FILTER_SIZE (1024 * 1024)

typedef struct
{
  WeirFieldPath *path;
  char *dotted; /* NULL if only an expression can name the field. */
} Field;

struct WeirMongodbFinder
{
  guint count;
  gboolean is_plain; /* Each field is dotted. */
  Field fields[];
};

WeirFieldPath *
weir_mongodb_find_path (const char *name)
{
  g_autoptr (WeirFieldPath) path = weir_field_path_parse_name (name, NULL);

  return path != NULL && weir_field_path_get_depth (path) > 1 ? g_steal_pointer (&path)
                                                              : weir_field_path_new (name);
}

static Field
make_field (const char *name)
{
  Field field = { weir_mongodb_find_path (name) };
  g_autoptr (GString) dotted = g_string_new (NULL);

  for (guint i = 0; i < weir_field_path_get_depth (field.path); i++)
    {
      const char *step = weir_field_path_get_name (field.path, i);

      if (step == NULL || !weir_mongodb_is_plain_name (step))
        return field;
      g_string_append (g_string_append (dotted, i > 0 ? "." : ""), step);
    }
  field.dotted = g_strdup (dotted->str);
  return field;
}

WeirMongodbFinder *
weir_mongodb_finder_new (const WeirSpan *names, guint count)
{
  WeirMongodbFinder *finder = g_malloc (sizeof *finder + count * sizeof (Field));

  *finder = (WeirMongodbFinder){ count, TRUE };
  for (guint i = 0; i < count; i++)
    {
      finder->fields[i] = make_field (names[i].data);
      finder->is_plain &= finder->fields[i].dotted != NULL;
    }
  return finder;
}

void
weir_mongodb_finder_free (WeirMongodbFinder *finder)
{
  for (guint i = 0; i < finder->count; i++)
    {
      weir_field_path_free (finder->fields[i].path);
      g_free (finder->fields[i].dotted);
    }
  g_free (finder);
}

/* The server compares numbers by their value, so the width of an integer is left out. */
bson_t *
weir_mongodb_finder_spell (const WeirMongodbFinder *finder, const WeirValue *values,
                           WeirArena *arena, GError **error)
{
  g_autoptr (bson_t) key = bson_new ();

  for (guint i = 0; i < finder->count; i++)
    {
      WeirValue value = values[i];

      if (value.type <= WEIR_TYPE_NULL)
        value = weir_value_null ();
      else if (value.type == WEIR_TYPE_INTEGER)
        value.subtype = WEIR_SUBTYPE_NONE;
      if (!weir_bson_append_value (key, (WeirSpan){ "v", 1 }, &value, arena, error))
        return NULL;
    }
  if (key->len <= MAX_FILTER_SIZE)
    return g_steal_pointer (&key);
  weir_fail_record (error, "invalid_key", "the key has more than %d bytes", MAX_FILTER_SIZE);
  return NULL;
}

static bson_t *
new_field_expression (const Field *field)
{
  bson_t *outer = BCON_NEW ("$literal", BCON_NULL);

  for (guint i = 0; i < weir_field_path_get_depth (field->path); i++)
    {
      g_autoptr (bson_t) inner = outer;
      g_auto (bson_t) step = BSON_INITIALIZER;

      BCON_APPEND (&step, "field", "{", "$literal",
                   BCON_UTF8 (weir_field_path_get_name (field->path, i)), "}");
      if (i == 0)
        BCON_APPEND (&step, "input", "$$ROOT");
      else
        BCON_APPEND (&step, "input", BCON_DOCUMENT (inner));
      outer = BCON_NEW ("$getField", BCON_DOCUMENT (&step));
    }
  return outer;
}

/* $eq alone would also take a list that has the value among its items. */
static bson_t *
new_condition (const Field *field, const bson_iter_t *value)
{
  g_autoptr (bson_t) expression = NULL;

  if (field->dotted != NULL
      && (strcmp (field->dotted, "_id") == 0 || BSON_ITER_HOLDS_ARRAY (value)))
    return BCON_NEW (field->dotted, "{", "$eq", BCON_ITER (value), "}");
  if (field->dotted != NULL)
    return BCON_NEW (field->dotted, "{", "$eq", BCON_ITER (value), "$not", "{", "$type", "array",
                     "}", "}");
  expression = new_field_expression (field);
  return BCON_NEW ("$expr", "{", "$eq", "[", BCON_DOCUMENT (expression), "{", "$literal",
                   BCON_ITER (value), "}", "]", "}");
}

bson_t *
weir_mongodb_finder_new_filter (const WeirMongodbFinder *finder, const bson_t *key)
{
  g_auto (bson_t) all = BSON_INITIALIZER;
  bson_iter_t value;

  bson_iter_init (&value, key);
  for (guint i = 0; bson_iter_next (&value); i++)
    {
      g_autoptr (bson_t) condition = new_condition (&finder->fields[i], &value);

      if (finder->count == 1)
        return g_steal_pointer (&condition);
      bson_append_document (&all, weir_bson_name_item (i).text, -1, condition);
    }
  return finder->count > 0 ? BCON_NEW ("$and", BCON_ARRAY (&all)) : bson_new ();
}

/* A filter that takes at least the documents of the searches from @first on. Returns their number.
 */
static guint
fill_filter (const WeirMongodbFinder *finder, const GPtrArray *searches, guint first,
             bson_t *filter)
{
  g_auto (bson_t) values = BSON_INITIALIZER, alternatives = BSON_INITIALIZER;
  guint n_values = 0, n_alternatives = 0;

  for (guint i = first; i < searches->len && n_alternatives < MAX_ALTERNATIVES
                        && values.len + alternatives.len < MAX_FILTER_SIZE;
       i++)
    {
      const bson_t *key = ((const WeirMongodbSearch *) searches->pdata[i])->key;
      g_autoptr (bson_t) alternative = NULL;
      bson_iter_t value;

      if (finder->count == 1 && finder->is_plain && bson_iter_init_find (&value, key, "v")
          && weir_mongodb_is_plain_value (&value))
        {
          bson_append_iter (&values, weir_bson_name_item (n_values++).text, -1, &value);
          continue;
        }
      alternative = weir_mongodb_finder_new_filter (finder, key);
      bson_append_document (&alternatives, weir_bson_name_item (n_alternatives++).text, -1,
                            alternative);
    }

  if (n_values > 0)
    {
      g_autoptr (bson_t) any =
          BCON_NEW (finder->fields[0].dotted, "{", "$in", BCON_ARRAY (&values), "}");

      bson_append_document (&alternatives, weir_bson_name_item (n_alternatives).text, -1, any);
    }
  BSON_APPEND_ARRAY (filter, "$or", &alternatives);
  return n_values + n_alternatives;
}

/* Whole top-level fields, as the server refuses a path beside one that it is part of. */
static void
append_projection (const WeirMongodbFinder *finder, bson_t *options)
{
  g_autoptr (bson_t) wanted = BCON_NEW ("_id", BCON_INT32 (1));

  if (!finder->is_plain)
    return;
  for (guint i = 0; i < finder->count; i++)
    if (!bson_has_field (wanted, weir_field_path_get_column (finder->fields[i].path)))
      BSON_APPEND_INT32 (wanted, weir_field_path_get_column (finder->fields[i].path), 1);
  BSON_APPEND_DOCUMENT (options, "projection", wanted);
}

static guint
hash_key (gconstpointer key)
{
  const guint8 *bytes = bson_get_data (key);
  guint hash = 0;

  for (guint32 i = 0; i < ((const bson_t *) key)->len; i++)
    hash = (hash ^ bytes[i]) * 16777619;
  return hash;
}

static gboolean
keys_equal (gconstpointer a, gconstpointer b)
{
  return bson_equal (a, b);
}

/* Returns: (transfer full) (nullable) */
static bson_t *
read_key (WeirMongodbFinder *finder, const bson_t *document, WeirArena *arena)
{
  const WeirMap *map = weir_bson_to_map (document, arena, NULL);
  WeirValue *values = weir_arena_alloc (arena, finder->count * sizeof *values);

  for (guint i = 0; map != NULL && i < finder->count; i++)
    values[i] = weir_field_path_get (finder->fields[i].path, map);
  return map != NULL ? weir_mongodb_finder_spell (finder, values, arena, NULL) : NULL;
}

static gboolean
find_one (const WeirMongodbFinder *finder, const WeirMongodbTarget *target, const bson_t *options,
          WeirMongodbSearch *search, GError **error)
{
  g_autoptr (bson_t) filter = weir_mongodb_finder_new_filter (finder, search->key);
  g_autoptr (bson_t) limited = bson_copy (options);
  g_autoptr (mongoc_cursor_t) cursor = NULL;
  const bson_t *document;

  BSON_APPEND_INT32 (limited, "limit", 1);
  cursor = weir_mongodb_find (target, filter, limited);
  if (mongoc_cursor_next (cursor, &document))
    search->found = bson_copy (document);
  return weir_mongodb_check_cursor (target->connection, cursor, error);
}

/* Only the server knows that 1 is 1.0, or what a collation takes for equal. So if it gives a
 * document whose key is spelt like none, those that are still missing are asked for one by one. */
static gboolean
find_some (WeirMongodbFinder *finder, const WeirMongodbTarget *target, const bson_t *filter,
           const bson_t *options, WeirMongodbSearch **searches, guint count, GError **error)
{
  g_autoptr (mongoc_cursor_t) cursor = weir_mongodb_find (target, filter, options);
  g_autoptr (GHashTable) wanted = g_hash_table_new (hash_key, keys_equal);
  g_autoptr (WeirArena) arena = weir_arena_new ();
  gboolean has_doubt = FALSE;
  const bson_t *document;

  for (guint i = 0; i < count; i++)
    has_doubt |= !g_hash_table_insert (wanted, searches[i]->key, searches[i]);
  while (mongoc_cursor_next (cursor, &document))
    {
      g_autoptr (bson_t) key = read_key (finder, document, arena);
      WeirMongodbSearch *search = key != NULL ? g_hash_table_lookup (wanted, key) : NULL;

      has_doubt |= search == NULL;
      if (search != NULL && search->found == NULL)
        search->found = bson_copy (document);
    }
  if (!weir_mongodb_check_cursor (target->connection, cursor, error))
    return FALSE;

  for (guint i = 0; has_doubt && i < count; i++)
    if (searches[i]->found == NULL && !find_one (finder, target, options, searches[i], error))
      return FALSE;
  return TRUE;
}

gboolean
weir_mongodb_finder_run (WeirMongodbFinder *finder, const WeirMongodbTarget *target,
                         const GPtrArray *searches, gboolean wants_all, GError **error)
{
  g_auto (bson_t) options = BSON_INITIALIZER;

  if (!wants_all)
    append_projection (finder, &options);
  for (guint first = 0, count; first < searches->len; first += count)
    {
      g_auto (bson_t) filter = BSON_INITIALIZER;

      count = fill_filter (finder, searches, first, &filter);
      if (!find_some (finder, target, &filter, &options,
                      (WeirMongodbSearch **) searches->pdata + first, count, error))
        return FALSE;
    }
  return TRUE;
}

static gboolean
is_served_by (const WeirMongodbFinder *finder, const bson_t *index)
{
  bson_iter_t first;
  bson_t key;

  if (!weir_bson_get_document (index, "key", &key) || !bson_iter_init (&first, &key)
      || !bson_iter_next (&first))
    return FALSE;
  for (guint i = 0; i < finder->count; i++)
    if (g_strcmp0 (finder->fields[i].dotted, bson_iter_key (&first)) == 0)
      return TRUE;
  return FALSE;
}

gboolean
weir_mongodb_finder_prepare (const WeirMongodbFinder *finder, const WeirMongodbTarget *target,
                             GError **error)
{
  g_autoptr (mongoc_collection_t) collection = mongoc_client_get_collection (
      target->connection->client, target->database, target->collection);
  g_autoptr (mongoc_cursor_t) cursor = mongoc_collection_find_indexes_with_opts (collection, NULL);
  g_auto (bson_t) key = BSON_INITIALIZER;
  g_autoptr (bson_t) unique = NULL;
  gboolean exists = FALSE;

  for (const bson_t *index; mongoc_cursor_next (cursor, &index); exists = TRUE)
    if (is_served_by (finder, index))
      return TRUE;
  if (!weir_mongodb_check_cursor (target->connection, cursor, error))
    return FALSE;
  if (exists || !finder->is_plain)
    {
      weir_context_log (target->connection->context, WEIR_LOG_WARNING,
                        "collection \"%s.%s\" has no index on the fields of \"key\", so each "
                        "request reads all of it",
                        target->database, target->collection);
      return TRUE;
    }

  for (guint i = 0; i < finder->count; i++)
    BSON_APPEND_INT32 (&key, finder->fields[i].dotted, 1);
  unique = BCON_NEW ("key", BCON_DOCUMENT (&key), "name", "weir_key", "unique", BCON_BOOL (true));
  return weir_mongodb_create_index (target, unique, error);
}
