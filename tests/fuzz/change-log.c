/* Each line is a record's row as JSON, which every change-log format is asked to unwrap. */
#include "change-log.h"
#include "fuzz.h"

#include <weir/weir.h>

static void
unwrap (WeirUnwrapper *unwrapper, const char *line)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autoptr (GError) error = NULL;
  const WeirRecord *record;
  WeirValue row;

  if (!weir_json_parse ((WeirSpan){ line, strlen (line) }, arena, &row, NULL)
      || row.type != WEIR_TYPE_MAP)
    return;
  record = weir_record_new (arena, weir_table_intern (&(WeirTable){ .name = "t" }),
                            WEIR_OPERATION_NONE, row.as.map);
  record = weir_unwrapper_unwrap (unwrapper, record, arena, &error);
  g_assert_true (error == NULL
                 || (record == NULL && g_error_matches (error, WEIR_ERROR, WEIR_ERROR_RECORD)));
}

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  static const char *const mapped[] = { "/o/a/b", "/o/l[1]", "/Data/id", "/Type", "/ts" };
  g_autofree char *text = g_strndup (size > 0 ? (const char *) data : "", size);
  g_auto (GStrv) lines = g_strsplit (text, "\n", -1);

  for (int format = WEIR_CHANGE_LOG_MYSQL_BINLOG; format <= WEIR_CHANGE_LOG_MONGODB_OPLOG; format++)
    {
      WeirUnwrapper *unwrapper = weir_unwrapper_new (format, FALSE);

      for (gsize i = 0; i < G_N_ELEMENTS (mapped); i++)
        {
          g_autoptr (WeirFieldPath) path = weir_field_path_parse (mapped[i], NULL);
          WeirFieldPath *followed = weir_unwrapper_follow_path (unwrapper, path);

          g_clear_pointer (&followed, weir_field_path_free);
        }
      for (char **line = lines; *line != NULL; line++)
        unwrap (unwrapper, *line);
      weir_unwrapper_free (unwrapper);
    }
  return 0;
}
