/* What the tests of the language share. */
#pragma once

#include "compile.h"
#include "record-private.h"
#include "support.h"

#define UPDATE                                                                                     \
  "{'op':3,'schema':'shop','table':'orders','key':['id'],'row':{'id':7,'qty':2,'km/"               \
  "h':5,'tags':['a',{'b':1}],'field':'qty'},'old':{'id':7,'qty':1},'attributes':{'a':'b'}}"

static inline const char *
look_up (const char *name, gpointer data)
{
  const WeirValue *value = weir_map_lookup (
      test_row ("{'region':'eu','limit':'10','blank':'','code':'${limit}'}"), name);

  if (strcmp (name, "latin1") == 0)
    return "\xe9";
  return value != NULL ? weir_arena_copy (test_arena (), value->as.text, value->length) : NULL;
}

static const WeirParameters parameters = { .lookup = look_up };

static inline WeirExpression *
compile (const char *text, GError **error)
{
  gsize problem_at;

  return weir_expression_compile (text, &parameters, &problem_at, error);
}

/* The result as JSON, the code of a record error, or "invalid". */
static inline const char *
outcome (const WeirRecord *record, const char *text)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (WeirExpression) expression = compile (text, &error);
  WeirValue value;

  if (expression == NULL)
    return "invalid";
  if (weir_expression_evaluate (expression, record, test_arena (), &value, &error))
    return test_json (value);
  return weir_arena_strdup (test_arena (), weir_error_get_code (error));
}

#define assert_on(record, text, expected) g_assert_cmpstr (outcome (record, text), ==, expected)
#define assert_gives(text, expected) assert_on (test_record (UPDATE), text, expected)

/* A record whose fields `a` and `b` have one type. */
static inline const WeirRecord *
pair (WeirType type, const char *a, const char *b)
{
  WeirMap *row = weir_map_copy (test_arena (), test_row ("{'a':0,'b':0}"));

  row->values[0] = weir_value_text (type, a, strlen (a));
  row->values[1] = weir_value_text (type, b, strlen (b));
  return weir_record_new (test_arena (), NULL, WEIR_OPERATION_INSERT, row);
}

/* A change that has only the key of a table with the columns `id` and `qty`. */
static inline WeirRecord *
key_only (WeirOperation operation)
{
  const WeirColumn columns[] = { { .name = "id" }, { .name = "qty" } };
  const WeirTable *table = weir_table_intern (&(WeirTable){
      .name = "orders", .columns = columns, .n_columns = 2, .key = &columns[0].name, .n_key = 1 });

  return weir_record_new (test_arena (), table, operation, test_row ("{'id':7}"));
}
