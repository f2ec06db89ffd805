#include "preview-request.h"

#include "monitor.h"
#include "view.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct
{
  int request, pipeline, answer;
} Files;

static void
files_clear (Files *files)
{
  const int all[] = { files->request, files->pipeline, files->answer };

  for (gsize i = 0; i < G_N_ELEMENTS (all); i++)
    if (all[i] >= 0)
      close (all[i]);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Files, files_clear)

int
weir_memory_file_new (WeirSpan bytes, GError **error)
{
  int fd = memfd_create ("weir-preview", MFD_CLOEXEC);

  if (fd >= 0 && pwrite (fd, bytes.data, bytes.length, 0) == (gssize) bytes.length)
    return fd;
  weir_fail (error, WEIR_ERROR_PASSING, "could not make a file in memory: %s", g_strerror (errno));
  if (fd >= 0)
    close (fd);
  return -1;
}

gboolean
weir_memory_file_read (int fd, GString *out, GError **error)
{
  g_autoptr (GMappedFile) file = g_mapped_file_new_from_fd (fd, FALSE, error);

  if (file != NULL && g_mapped_file_get_length (file) > 0)
    g_string_append_len (out, g_mapped_file_get_contents (file),
                         (gssize) g_mapped_file_get_length (file));
  return file != NULL;
}

static void
add_flags (GStrvBuilder *command, const char *flag, char **values)
{
  for (; values != NULL && *values != NULL; values++)
    {
      g_autofree char *word = g_strconcat (flag, "=", *values, NULL);

      g_strv_builder_add (command, word);
    }
}

static GStrv
spell_command (const WeirFlags *flags, const WeirPipeline *pipeline)
{
  g_autoptr (GStrvBuilder) command = g_strv_builder_new ();
  g_autofree char *path = g_canonicalize_filename (pipeline->path, NULL);

  g_strv_builder_add (command, "/proc/self/exe");
  g_strv_builder_add (command, weir_preview_child_verb.name);
  g_strv_builder_add (command, path);
  add_flags (command, "--parameter", flags->parameters);
  add_flags (command, "--plugin-path", flags->plugin_paths);
  return g_strv_builder_end (command);
}

/* Sets @outcome as waitpid() does. What a script logs is not for the run's log. */
static gboolean
run_child (char **command, const Files *files, int *outcome, GError **error)
{
  GPid child;

  if (!g_spawn_async_with_pipes_and_fds (NULL, (const char *const *) command, NULL,
                                         G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDERR_TO_DEV_NULL,
                                         NULL, NULL, files->request, files->answer, -1,
                                         &files->pipeline, &(int){ WEIR_PREVIEW_PIPELINE_FD }, 1,
                                         &child, NULL, NULL, NULL, error))
    return FALSE;
  return waitpid (child, outcome, 0) == child
         || weir_fail (error, WEIR_ERROR_PASSING, "could not wait for the preview: %s",
                       g_strerror (errno));
}

static void
explain_end (int outcome, GError **error)
{
  int number = WIFSIGNALED (outcome) ? WTERMSIG (outcome) : 0;

  if (number == SIGXCPU || number == SIGALRM)
    weir_fail (error, WEIR_ERROR_INVALID, "the preview took more than %ds",
               number == SIGXCPU ? WEIR_PREVIEW_CPU_SECONDS : WEIR_PREVIEW_SECONDS);
  else if (number == SIGXFSZ)
    weir_fail (error, WEIR_ERROR_INVALID, "the answer is larger than %dMiB",
               WEIR_PREVIEW_ANSWER_MIB);
  else
    weir_fail (error, WEIR_ERROR_INVALID,
               "the preview ended early, most likely for needing more than %dMiB of memory",
               WEIR_PREVIEW_MEMORY_MIB);
  weir_hint (error, "Post less at a time, or run `weir preview`, which has no such limit.");
}

/* Sets @error if the child has left no answer. */
static guint
try_request (const WeirFlags *flags, const WeirPipeline *pipeline, const GString *request,
             GString *body, GError **error)
{
  g_auto (GStrv) command = spell_command (flags, pipeline);
  g_auto (Files) files = { -1, -1, -1 };
  int outcome, status;

  if ((files.request = weir_memory_file_new ((WeirSpan){ request->str, request->len }, error)) < 0
      || (files.pipeline = weir_memory_file_new (pipeline->text, error)) < 0
      || (files.answer = weir_memory_file_new ((WeirSpan){ "", 0 }, error)) < 0
      || !run_child (command, &files, &outcome, error))
    return WEIR_HTTP_UNAVAILABLE;

  status = WIFEXITED (outcome) ? WEXITSTATUS (outcome) : -1;
  if (status != WEIR_EXIT_DONE && status != WEIR_EXIT_INVALID && status != WEIR_PREVIEW_EXIT_FAILED)
    {
      explain_end (outcome, error);
      return WEIR_HTTP_UNPROCESSABLE;
    }
  if (!weir_memory_file_read (files.answer, body, error))
    return WEIR_HTTP_UNAVAILABLE;
  return status == WEIR_EXIT_DONE      ? WEIR_HTTP_OK
         : status == WEIR_EXIT_INVALID ? WEIR_HTTP_BAD_REQUEST
                                       : WEIR_HTTP_UNPROCESSABLE;
}

guint
weir_preview_request_answer (const WeirFlags *flags, const WeirPipeline *pipeline,
                             const GString *request, GString *body)
{
  static atomic_bool is_busy;
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autoptr (GError) error = NULL;
  guint status = WEIR_HTTP_TOO_MANY_REQUESTS;

  if (atomic_exchange (&is_busy, TRUE))
    {
      weir_fail (&error, WEIR_ERROR_PASSING, "another preview is under way");
      weir_hint (&error, "Try again in a few seconds.");
    }
  else
    {
      status = try_request (flags, pipeline, request, body, &error);
      is_busy = FALSE;
    }

  if (error != NULL)
    {
      WeirValue failure = weir_view_failure (error, arena);

      weir_json_append (body, &failure);
      g_string_append_c (body, '\n');
    }
  return status;
}
