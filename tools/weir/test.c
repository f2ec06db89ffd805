#include "cli.h"
#include "test-case.h"

typedef struct
{
  const WeirFlags *flags;
  guint passed, failed;
  gboolean has_mistakes;
} Tally;

static void
add_parameters (GPtrArray *overrides, const GPtrArray *entries)
{
  for (guint i = 0; i < entries->len; i++)
    {
      const WeirOptionEntry *entry = entries->pdata[i];

      g_ptr_array_add (overrides, g_strconcat (entry->key, "=", entry->value, NULL));
    }
}

static void
report (Tally *tally, const WeirTestFile *file, const WeirTest *test, const char *pipeline,
        const char *failures)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autofree char *safe = weir_redact (failures), *name = weir_redact (test->name);
  g_auto (GStrv) lines = g_strsplit (g_strchomp (safe), "\n", -1);
  gboolean has_passed = *failures == '\0';

  ++*(has_passed ? &tally->passed : &tally->failed);
  if (tally->flags->json)
    weir_cli_print_json (
        stdout, WEIR_OBJECT (arena, { "file", weir_value_string (file->path) },
                             { "line", weir_value_integer (test->node->place.line) },
                             { "pipeline", weir_value_string (pipeline) },
                             { "name", weir_value_string (name) },
                             { "passed", weir_value_boolean (has_passed) },
                             { "failure", weir_value_optional (has_passed ? NULL : safe) }));
  else if (!has_passed)
    {
      printf ("FAILED  %s: %s\n        at %s:%u\n", pipeline, name, file->path,
              test->node->place.line);
      for (char **line = lines; *line != NULL; line++)
        printf ("        %s\n", *line);
    }
  else if (!tally->flags->quiet)
    printf ("ok      %s: %s\n", pipeline, name);
  fflush (stdout);
}

/* Each test gets the pipeline afresh, with its own parameters. Returns whether it is valid. */
static gboolean
run_test (Tally *tally, const WeirTestFile *file, const WeirTest *test, const char *pipeline)
{
  g_autoptr (GPtrArray) overrides = g_ptr_array_new_with_free_func (g_free);
  g_auto (WeirLoaded) loaded = { 0 };
  g_autofree char *failures = NULL;
  WeirFlags flags = *tally->flags;

  add_parameters (overrides, file->parameters);
  add_parameters (overrides, test->parameters);
  for (guint i = 0; flags.parameters != NULL && flags.parameters[i] != NULL; i++)
    g_ptr_array_add (overrides, g_strdup (flags.parameters[i]));
  g_ptr_array_add (overrides, NULL);
  flags.parameters = (GStrv) overrides->pdata;

  if (!weir_cli_load_for_trial (&flags, pipeline,
                                (WeirPipelineSettings){ .reach = WEIR_REACH_NONE }, &loaded))
    return FALSE;
  failures = weir_test_run (test, loaded.pipeline, loaded.engine);
  report (tally, file, test, pipeline, failures);
  return TRUE;
}

static gboolean
run_file (Tally *tally, const char *path)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (WeirTestFile) file = weir_test_file_load (path, &error);
  g_autofree char *mistakes = NULL;

  if (file == NULL)
    {
      weir_log_error (error);
      return FALSE;
    }
  mistakes = weir_diagnostics_format (file->diagnostics, tally->flags->json);
  fputs (mistakes, stderr);
  for (guint i = 0; *mistakes == '\0' && i < file->pipelines->len; i++)
    for (guint j = 0; j < file->tests->len; j++)
      if (!run_test (tally, file, file->tests->pdata[j], file->pipelines->pdata[i]))
        return FALSE;
  return *mistakes == '\0';
}

static gboolean
is_test_file (const char *name)
{
  return g_str_has_suffix (name, ".test.yaml") || g_str_has_suffix (name, ".test.yml");
}

static void
search_folder (const char *path, GPtrArray *found)
{
  g_autoptr (GDir) folder = g_dir_open (path, 0, NULL);

  for (const char *name; folder != NULL && (name = g_dir_read_name (folder)) != NULL;)
    {
      g_autofree char *child = g_build_filename (strcmp (path, ".") != 0 ? path : "", name, NULL);

      if (*name == '.')
        continue;
      if (g_file_test (child, G_FILE_TEST_IS_DIR) && !g_file_test (child, G_FILE_TEST_IS_SYMLINK))
        search_folder (child, found);
      else if (is_test_file (name))
        g_ptr_array_add (found, g_steal_pointer (&child));
    }
}

static int
compare_paths (gconstpointer a, gconstpointer b)
{
  return strcmp (*(const char *const *) a, *(const char *const *) b);
}

/* A pipeline stands for the test file beside it. */
static GPtrArray *
find_test_files (const char *path)
{
  GPtrArray *found = g_ptr_array_new_with_free_func (g_free);
  const char *dot = strrchr (path, '.');
  g_autofree char *beside =
      dot != NULL ? g_strdup_printf ("%.*s.test%s", (int) (dot - path), path, dot) : NULL;

  if (g_file_test (path, G_FILE_TEST_IS_DIR))
    search_folder (path, found);
  else
    g_ptr_array_add (
        found,
        g_strdup (beside != NULL && g_file_test (beside, G_FILE_TEST_EXISTS) ? beside : path));
  g_ptr_array_sort (found, compare_paths);
  return found;
}

static WeirExit
test (const WeirFlags *flags, char **paths)
{
  Tally tally = { flags };

  for (; *paths != NULL; paths++)
    {
      g_autoptr (GPtrArray) files = find_test_files (*paths);
      g_autoptr (GError) error = NULL;

      for (guint i = 0; i < files->len; i++)
        tally.has_mistakes |= !run_file (&tally, files->pdata[i]);
      if (files->len > 0)
        continue;
      weir_fail (&error, WEIR_ERROR_INVALID, "folder \"%s\" has no test files", *paths);
      weir_hint (&error, "The tests of NAME.yaml go in NAME.test.yaml.");
      weir_log_error (error);
      tally.has_mistakes = TRUE;
    }

  if (!flags->json && tally.passed + tally.failed > 0)
    printf ("%u passed, %u failed\n", tally.passed, tally.failed);
  return tally.has_mistakes ? WEIR_EXIT_INVALID
         : tally.failed > 0 ? WEIR_EXIT_WITH_ERRORS
                            : WEIR_EXIT_DONE;
}

const WeirVerb weir_test_verb = {
  .name = "test",
  .arguments = "PATH...",
  .summary = "Run *.test.yaml files, with no server",
  .min_arguments = 1,
  .max_arguments = G_MAXUINT,
  .run = test,
};
