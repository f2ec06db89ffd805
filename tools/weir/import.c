#include "cli.h"
#include "molt.h"
#include "output.h"
#include "streamsets.h"

static char *output, *dialect;
static gboolean matches_parts;

static const WeirValue *
read_file (WeirImport *import, const char *path,
           gboolean (*check) (const WeirValue *file, GError **error), GError **error)
{
  gsize length;
  g_autofree char *bytes = weir_yaml_read_file ("file", path, &length, error);
  const WeirValue *file;

  if (bytes == NULL)
    return NULL;
  file = weir_import_parse (import, (WeirSpan){ bytes, length }, error);
  if (file != NULL && check (file, error))
    return file;
  g_prefix_error (error, "cannot import \"%s\": ", path);
  return NULL;
}

/* @path is NULL for standard output. */
static WeirExit
finish (WeirImport *import, const char *path)
{
  const GPtrArray *parameters = weir_draft_map (import->root, "parameters")->items;
  g_autoptr (GError) error = NULL;

  weir_import_validate (import, path != NULL ? path : "imported.yaml");
  if (!weir_output_write (import->root, path, &error))
    return weir_cli_fail (error);

  for (guint i = 0; i < parameters->len; i++)
    if (((const WeirDraft *) parameters->pdata[i])->kind == WEIR_DRAFT_NULL)
      weir_log_warning ("set %s in the environment, or with -p",
                        ((const WeirDraft *) parameters->pdata[i])->key);
  for (guint i = 0; i < import->unconverted->len; i++)
    weir_log_warning (WEIR_UNCONVERTED_LEAD "%s", (const char *) import->unconverted->pdata[i]);
  if (import->unconverted->len == 0)
    return WEIR_EXIT_DONE;
  weir_log_info ("the pipeline is refused until each \"" WEIR_UNCONVERTED
                 "\" in it is dealt with and removed");
  return WEIR_EXIT_WITH_ERRORS;
}

static WeirExit
import_molt (char **paths)
{
  WeirMoltSettings settings = { g_strcmp0 (dialect, "mysql") == 0 ? WEIR_CONDITION_MYSQL
                                                                  : WEIR_CONDITION_POSTGRES,
                                matches_parts };
  g_autoptr (WeirImport) import = weir_import_new ();
  g_autoptr (GPtrArray) files = g_ptr_array_new ();
  g_autoptr (GError) error = NULL;

  if (dialect != NULL && !weir_text_matches ("^(postgres|mysql)$", dialect))
    weir_fail (&error, WEIR_ERROR_INVALID, "--dialect takes postgres or mysql");
  for (; error == NULL && *paths != NULL; paths++)
    g_ptr_array_add (files, (gpointer) read_file (import, *paths, weir_molt_check, &error));
  if (error != NULL || !weir_output_check (output, &error))
    return weir_cli_fail (error);
  weir_molt_convert (import, files, &settings);
  return finish (import, output);
}

/* With @is_folder, the pipeline gets the export's name in that folder. */
static WeirExit
import_export (const char *path, gboolean is_folder)
{
  g_autoptr (WeirImport) import = weir_import_new ();
  g_autofree char *name = g_filename_display_basename (path);
  g_autofree char *target =
      is_folder ? g_strconcat (
          output, "/", weir_text_replace (import->arena, name, "(?i)\\.json$", ""), ".yaml", NULL)
                : g_strdup (output);
  g_autoptr (GError) error = NULL;
  const WeirValue *file = read_file (import, path, weir_sdc_check, &error);

  if (file == NULL || !weir_output_check (target, &error))
    return weir_cli_fail (error);
  weir_sdc_convert (import, file);
  return finish (import, target);
}

static WeirExit
import_streamsets (char **paths)
{
  gboolean is_folder = output != NULL
                       && (paths[1] != NULL || g_str_has_suffix (output, "/")
                           || g_file_test (output, G_FILE_TEST_IS_DIR));
  WeirExit status = WEIR_EXIT_DONE;
  g_autoptr (GError) error = NULL;

  if (dialect != NULL || matches_parts)
    weir_fail (&error, WEIR_ERROR_INVALID, "--dialect and --match-parts are for molt");
  else if (paths[1] != NULL && output == NULL)
    {
      weir_fail (&error, WEIR_ERROR_INVALID, "each export makes a pipeline of its own");
      weir_hint (&error, "Name a folder for them with -o.");
    }
  if (error != NULL)
    return weir_cli_fail (error);

  /* A failure outweighs a pipeline that needs work. */
  for (; *paths != NULL; paths++)
    {
      WeirExit own = import_export (*paths, is_folder);

      if (own != WEIR_EXIT_DONE && (status == WEIR_EXIT_DONE || status == WEIR_EXIT_WITH_ERRORS))
        status = own;
    }
  return status;
}

static WeirExit
import_files (const WeirFlags *flags, char **arguments)
{
  g_autoptr (GError) error = NULL;

  if (strcmp (arguments[0], "streamsets") == 0)
    return import_streamsets (arguments + 1);
  if (strcmp (arguments[0], "molt") == 0)
    return import_molt (arguments + 1);
  weir_fail (&error, WEIR_ERROR_INVALID, "cannot import from \"%s\"", arguments[0]);
  weir_hint (&error, "The command is: weir import streamsets|molt FILE...");
  return weir_cli_fail (error);
}

const WeirVerb weir_import_verb = {
  .name = "import",
  .arguments = "streamsets|molt FILE...",
  .summary = "Convert another tool's pipelines or rules",
  .min_arguments = 2,
  .max_arguments = G_MAXUINT,
  .entries =
      (const GOptionEntry[]){ { "output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
                                "Make this file, or a file for each export in this folder",
                                "PATH" },
                              { "dialect", 0, 0, G_OPTION_ARG_STRING, &dialect,
                                "molt: the source, postgres (the default) or mysql", "NAME" },
                              { "match-parts", 0, 0, G_OPTION_ARG_NONE, &matches_parts,
                                "molt: let a regular expression match a part of a name", NULL },
                              { 0 } },
  .run = import_files,
};
