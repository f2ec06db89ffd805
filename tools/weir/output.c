#include "output.h"

#include "cli.h"
#include "json-schema.h"

#include <errno.h>
#include <glib/gstdio.h>

#define SCHEMA_FILE "weir.schema.json"
#define SCHEMA_LINES                                                                               \
  "# yaml-language-server: $schema=" SCHEMA_FILE "\n"                                              \
  "# For completion in an editor, make or renew that file with: weir schema > " SCHEMA_FILE "\n"

gboolean
weir_output_check (const char *path, GError **error)
{
  if (path == NULL || !g_file_test (path, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK))
    return TRUE;
  weir_fail (error, WEIR_ERROR_INVALID, "\"%s\" exists already", path);
  return weir_hint (error, "Give -o another name, or remove it; weir overwrites nothing.");
}

static gboolean
create (const char *path, const char *text, GError **error)
{
  FILE *file = fopen (path, "wx");
  gboolean is_written = file != NULL && fputs (text, file) >= 0;

  if (file != NULL && fclose (file) == 0 && is_written)
    return TRUE;
  weir_fail (error, WEIR_ERROR_FATAL, "could not write \"%s\": %s", path, g_strerror (errno));
  if (file != NULL)
    g_unlink (path);
  return FALSE;
}

static gboolean
create_schema (const char *folder, GError **error)
{
  g_autofree char *path = g_build_filename (folder, SCHEMA_FILE, NULL);
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autoptr (GString) text = g_string_new (NULL);
  WeirValue schema;

  if (!weir_output_check (path, NULL))
    return TRUE;
  schema = weir_json_schema_build (arena);
  weir_json_append (text, &schema);
  return create (path, g_string_append_c (text, '\n')->str, error);
}

gboolean
weir_output_write (const WeirDraft *pipeline, const char *path, GError **error)
{
  g_autofree char *body = weir_draft_format (pipeline);
  g_autofree char *text = g_strconcat (SCHEMA_LINES, body, NULL);
  g_autofree char *folder = path != NULL ? g_path_get_dirname (path) : NULL;

  if (path == NULL)
    {
      fputs (text, stdout);
      return TRUE;
    }
  g_mkdir_with_parents (folder, 0777);
  if (!create (path, text, error) || !create_schema (folder, error))
    return FALSE;
  weir_log_info ("wrote %s", path);
  return TRUE;
}
