/* The `file` origin: finds the files, and reads one after another. */
#include "file.h"
#include "reader.h"
#include "stream.h"

#include <unistd.h>

typedef struct
{
  GPtrArray *files; /* WeirFoundFile */
  guint next;
  WeirCheckpoint *slowest, *furthest;
  WeirFileReader *reader;
} FileOrigin;

static const WeirOption origin_options[] = {
  { .name = "path",
    .type = WEIR_OPTION_STRING,
    .flags = WEIR_OPTION_REQUIRED | WEIR_OPTION_LIST | WEIR_OPTION_NOT_EMPTY,
    .offset = G_STRUCT_OFFSET (WeirFileOriginConfig, paths),
    .summary = "Files, globs or folders, or `\"-\"` for standard input. The files of a glob or a "
               "folder are read in the order of their names." },
  { .name = "format",
    .type = WEIR_OPTION_GROUP,
    .offset = G_STRUCT_OFFSET (WeirFileOriginConfig, format),
    .members = weir_format_read_options },
  { .type = WEIR_OPTION_GROUP,
    .offset = G_STRUCT_OFFSET (WeirFileOriginConfig, spelling),
    .members = weir_spelling_options },
  { .name = "encoding",
    .type = WEIR_OPTION_STRING,
    .default_value = "UTF-8",
    .offset = G_STRUCT_OFFSET (WeirFileOriginConfig, encoding),
    .summary = "The encoding of files with no byte order mark, as `iconv -l` names it, such as "
               "`WINDOWS-1252`." },
  { .name = "table",
    .type = WEIR_OPTION_STRING,
    .offset = G_STRUCT_OFFSET (WeirFileOriginConfig, table),
    .summary = "The table of records that name none. By default the file's name without its "
               "extension." },
  { .name = "key",
    .type = WEIR_OPTION_STRING,
    .flags = WEIR_OPTION_LIST,
    .offset = G_STRUCT_OFFSET (WeirFileOriginConfig, key),
    .summary = "The key fields of records that name none." },
  { 0 },
};

static gboolean
check_format (WeirContext *context, const WeirFormatConfig *options, const char *name,
              GError **error)
{
  WeirFormatConfig config;
  const WeirFormatDescriptor *format =
      weir_file_find_format (context, options, name, &config, error);
  gpointer decoder = format != NULL ? format->decoder_new (&config, error) : NULL;

  if (decoder != NULL)
    format->decoder_free (decoder);
  return decoder != NULL;
}

/* Finds what would stop the run at a later file before the first is read. */
static GPtrArray *
find_files (WeirContext *context, GError **error)
{
  const WeirFileOriginConfig *config = weir_context_get_config (context);
  g_autoptr (GPtrArray) files = weir_paths_expand (context, config->paths, error);

  for (guint i = 0; files != NULL && i < files->len; i++)
    {
      const WeirFoundFile *file = files->pdata[i];
      struct stat status;

      if (strcmp (file->path, WEIR_FILE_STANDARD) == 0
              ? fstat (STDIN_FILENO, &status) != 0
              : stat (file->path, &status) != 0 || access (file->path, R_OK) != 0)
        {
          weir_file_fail (error, "open", file->name);
          return NULL;
        }
      if (!check_format (context, &config->format, file->name, error)
          || !weir_file_claim (context, &status, file->name, error))
        return NULL;
    }
  return g_steal_pointer (&files);
}

static gboolean
check_paths (WeirContext *context, GError **error)
{
  const WeirFileOriginConfig *config = weir_context_get_config (context);
  g_autoptr (GPtrArray) files = NULL;

  for (guint i = 0; i < config->paths->len; i++)
    {
      const char *path = config->paths->pdata[i];

      if (weir_path_is_plain (context, path)
          && !(check_format (context, &config->format, path, error)
               && weir_file_claim_path (context, path, error)))
        return FALSE;
    }
  if (!weir_context_may_connect (context))
    return TRUE;
  files = find_files (context, error);
  return files != NULL;
}

static void
origin_check (WeirContext *context)
{
  const WeirFileOriginConfig *config = weir_context_get_config (context);
  g_autoptr (GError) encoding_error = NULL;
  g_autoptr (GError) spelling_error = NULL;
  g_autoptr (GError) error = NULL;

  if (g_ptr_array_find_with_equal_func (config->paths, WEIR_FILE_STANDARD, g_str_equal, NULL))
    weir_context_set_flags (context, WEIR_STAGE_GIVES_SAMPLES);
  if (!weir_encoding_check (config->encoding, &encoding_error))
    weir_context_report (context, "encoding", encoding_error);
  weir_context_set_default_table (
      context,
      weir_table_intern (&(WeirTable){ .key = (const char *const *) config->key->pdata,
                                       .n_key = config->key->len,
                                       .spelling = weir_spelling_get (&config->spelling, NULL) }));
  if (weir_spelling_get (&config->spelling, &spelling_error) == NULL)
    weir_context_report (context, "date_format", spelling_error);
  if (config->format.format != NULL && !check_format (context, &config->format, "", &error))
    weir_context_report (context, "format", error);
  else if (!check_paths (context, &error))
    weir_context_report (context, "path", error);
}

static gboolean
origin_open (WeirContext *context, GError **error)
{
  FileOrigin *origin = weir_context_get_state (context);

  origin->files = find_files (context, error);
  return origin->files != NULL;
}

static WeirCheckpoint *
copy_checkpoint (const WeirCheckpoint *checkpoint)
{
  WeirCheckpoint *copy = weir_checkpoint_new ();

  for (guint i = 0; i < weir_checkpoint_get_count (checkpoint); i++)
    weir_checkpoint_set (copy, weir_checkpoint_get (checkpoint, i));
  return copy;
}

static gboolean
origin_seek (WeirContext *context, const WeirCheckpoint *slowest, const WeirCheckpoint *furthest,
             GError **error)
{
  FileOrigin *origin = weir_context_get_state (context);

  origin->slowest = copy_checkpoint (slowest);
  origin->furthest = copy_checkpoint (furthest);
  return TRUE;
}

static gboolean
origin_read (WeirContext *context, WeirBatch *batch, GError **error)
{
  FileOrigin *origin = weir_context_get_state (context);

  if (origin->reader == NULL)
    {
      const WeirFoundFile *file = origin->files->pdata[origin->next++];

      origin->reader = weir_file_reader_open (
          context, file, weir_checkpoint_lookup (origin->slowest, file->name),
          weir_checkpoint_lookup (origin->furthest, file->name), error);
    }
  if (origin->reader == NULL || !weir_file_reader_fill (origin->reader, batch, error))
    return FALSE;
  if (!weir_file_reader_has_finished (origin->reader))
    return TRUE;

  g_clear_pointer (&origin->reader, weir_file_reader_free);
  if (origin->next == origin->files->len)
    weir_context_finish (context);
  return TRUE;
}

static void
origin_close (WeirContext *context)
{
  FileOrigin *origin = weir_context_get_state (context);

  g_clear_pointer (&origin->reader, weir_file_reader_free);
  g_clear_pointer (&origin->files, g_ptr_array_unref);
  g_clear_pointer (&origin->slowest, weir_checkpoint_free);
  g_clear_pointer (&origin->furthest, weir_checkpoint_free);
}

const WeirStageDescriptor weir_file_origin = {
  WEIR_DESCRIPTOR (WeirStageDescriptor, WEIR_KIND_ORIGIN, "file"),
  .head.aliases = (const char *const[]){ "directory", NULL },
  .summary =
      "Reads files or standard input, gzipped or not.\n\nA later run reads only what is new: "
      "files that were added or changed, and records that were appended. Records have the "
      "attributes `file`, `filename`, `line` and `offset`.",
  .flags = WEIR_STAGE_GIVES_SAMPLES | WEIR_STAGE_GIVES_STATE,
  .options = origin_options,
  .config_size = sizeof (WeirFileOriginConfig),
  .state_size = sizeof (FileOrigin),
  .check = origin_check,
  .open = origin_open,
  .close = origin_close,
  .seek = origin_seek,
  .read = origin_read,
};
