#include "support.h"

#include "formats.h"

WeirArena *
test_arena (void)
{
  static WeirArena *arena;

  if (arena == NULL)
    arena = weir_arena_new ();
  return arena;
}

static WeirSpan
requote (const char *json)
{
  return weir_span (g_strdelimit (weir_arena_strdup (test_arena (), json), "'", '"'));
}

WeirValue
test_value (const char *json)
{
  g_autoptr (GError) error = NULL;
  WeirValue value;

  weir_json_parse (requote (json), test_arena (), &value, &error);
  g_assert_no_error (error);
  return value;
}

const WeirMap *
test_row (const char *json)
{
  return test_value (json).as.map;
}

WeirRecord *
test_record (const char *json)
{
  g_autoptr (WeirJsonReader) reader = weir_json_reader_new ();
  g_autoptr (GError) error = NULL;
  WeirRecord *record = weir_changes_parse (reader, requote (json), NULL, test_arena (), &error);

  g_assert_no_error (error);
  return record;
}

const char *
test_json (WeirValue value)
{
  g_autoptr (GString) json = g_string_new (NULL);

  weir_json_append (json, &value);
  return g_strdelimit (weir_arena_strdup (test_arena (), json->str), "\"", '\'');
}

WeirCheckpoint *
test_checkpoint (const char *marks)
{
  g_auto (GStrv) words = g_strsplit_set (marks, " =", -1);
  WeirCheckpoint *checkpoint = weir_checkpoint_new ();

  for (char **word = words; *word != NULL; word += 2)
    weir_checkpoint_set (checkpoint,
                         &(WeirMark){ .partition = word[0], .position = weir_span (word[1]) });
  return checkpoint;
}
