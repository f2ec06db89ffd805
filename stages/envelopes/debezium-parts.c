#include "debezium-parts.h"

#define SCHEMA_START "{\"schema\":"
#define PAYLOAD_START ",\"payload\":"

static WeirDebeziumSchema *
compile_schema (WeirEnvelopeDecoder *decoder, WeirSpan text, GError **error)
{
  WeirArena *arena = decoder->cache.arena;
  WeirDebeziumSchema *schema = memset (weir_arena_alloc (arena, sizeof *schema), 0, sizeof *schema);
  const WeirConnectField *root = &schema->root;
  WeirValue value;
  int after;

  if (!weir_envelope_parse (decoder, text, &value, error)
      || !weir_connect_parse_schema (&value, arena, &schema->root, error))
    return NULL;
  after = root->n_members > 0 ? weir_shape_find (root->shape, weir_span_of ("after")) : -1;
  if (after >= 0 && root->members[after].type->form == WEIR_FORM_STRUCT)
    schema->row = &root->members[after];
  return schema;
}

static WeirDebeziumSchema *
find_schema (WeirEnvelopeDecoder *decoder, WeirSpan text, GError **error)
{
  gconstpointer *found;

  weir_envelope_cache_begin (&decoder->cache, 's');
  weir_envelope_cache_add (&decoder->cache, text);
  found = weir_envelope_cache_find (&decoder->cache);
  if (*found == NULL)
    *found = compile_schema (decoder, text, error);
  return (WeirDebeziumSchema *) *found;
}

/* The schema is most of a message, and is not parsed again where the text is laid out as the
 * converter does it. */
static gboolean
parse_usual_part (WeirEnvelopeDecoder *decoder, WeirSpan text, WeirDebeziumPart *part)
{
  const char *schema, *payload, *end;

  if (!weir_span_starts_with (text, SCHEMA_START "{") || text.data[text.length - 1] != '}')
    return FALSE;
  schema = text.data + strlen (SCHEMA_START);
  end = text.data + text.length - 1;
  payload = memmem (schema, (gsize) (end - schema), PAYLOAD_START, strlen (PAYLOAD_START));
  if (payload == NULL)
    return FALSE;
  part->schema = find_schema (decoder, (WeirSpan){ schema, (gsize) (payload - schema) }, NULL);
  payload += strlen (PAYLOAD_START);
  return part->schema != NULL
         && weir_envelope_parse (decoder, (WeirSpan){ payload, (gsize) (end - payload) },
                                 &part->payload, NULL);
}

gboolean
weir_debezium_parse_part (WeirEnvelopeDecoder *decoder, WeirSpan text, WeirDebeziumPart *part,
                          GError **error)
{
  const WeirValue *schema, *payload;
  const WeirMap *outer;

  if (parse_usual_part (decoder, text, part))
    return TRUE;
  part->schema = NULL;
  if (!weir_envelope_parse (decoder, text, &part->payload, error))
    return FALSE;

  outer = weir_map_of (&part->payload);
  schema = outer != NULL && outer->count == 2 ? weir_member (outer, "schema") : NULL;
  payload = weir_member (outer, "payload");
  if (schema == NULL || payload == NULL
      || (schema->type != WEIR_TYPE_MAP && schema->type != WEIR_TYPE_NULL))
    return TRUE;
  part->payload = *payload;
  if (schema->type == WEIR_TYPE_MAP)
    part->schema = find_schema (decoder, weir_value_get_text (schema, decoder->arena), error);
  return schema->type == WEIR_TYPE_NULL || part->schema != NULL;
}

const WeirTable *
weir_debezium_get_layout (WeirEnvelopeDecoder *decoder, WeirDebeziumSchema *schema,
                          WeirConnectSystem system)
{
  WeirArena *arena = decoder->cache.arena;
  const WeirConnectField *row = schema != NULL ? schema->row : NULL;
  WeirColumn *columns;

  if (row == NULL)
    return NULL;
  if (schema->layouts[system] != NULL)
    return schema->layouts[system];

  columns = weir_arena_alloc (arena, row->n_members * sizeof *columns);
  for (guint i = 0; i < row->n_members; i++)
    {
      columns[i] = weir_connect_to_column (&row->members[i], system, arena);
      columns[i].name = weir_shape_get_names (row->shape)[i].data;
    }
  schema->layouts[system] = weir_arena_alloc (arena, sizeof (WeirTable));
  *schema->layouts[system] = (WeirTable){ .system = weir_connect_systems[system],
                                          .n_columns = row->n_members,
                                          .columns = columns };
  return schema->layouts[system];
}
