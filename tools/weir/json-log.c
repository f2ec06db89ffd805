#include "json-log.h"

#include "log.h"
#include "value-private.h"
#include "view.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#define HINT_LEAD "\nhint: "
#define MAX_STRAY_LINE 8192

/* Libraries write to descriptor 2 as they please. So that is a socket, whose lines a thread wraps,
 * and @output is where it led before. */
static FILE *output, *strays;
static pthread_t stray_reader;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char *pipeline_name;
static GPtrArray *stage_ids;

/* The engine starts a stage's lines and errors with its id. Takes that off *@text. */
static const char *
take_stage (const char **text, WeirArena *arena)
{
  for (guint i = 0; stage_ids != NULL && i < stage_ids->len; i++)
    {
      const char *id = stage_ids->pdata[i];

      if (g_str_has_prefix (*text, id) && g_str_has_prefix (*text + strlen (id), ": "))
        {
          *text += strlen (id) + strlen (": ");
          return weir_arena_strdup (arena, id);
        }
    }
  return NULL;
}

/* @text and @more are redacted. */
static void
write_entry (const char *level, const char *text, WeirValue more, WeirArena *arena)
{
  g_autoptr (GString) line = g_string_new (NULL);
  const char *stage;
  WeirValue entry;

  pthread_mutex_lock (&lock);
  stage = take_stage (&text, arena);
  entry = WEIR_OBJECT (
      arena, { "time", weir_value_string (weir_time_format (g_get_real_time (), arena)) },
      { "level", weir_value_string (level) }, { "pipeline", weir_value_optional (pipeline_name) },
      { "stage", weir_value_optional (stage) }, { "message", weir_value_string (text) });
  entry = weir_view_merge (&entry, &more, arena);
  weir_json_append (line, &entry);
  fputs (g_string_append_c (line, '\n')->str, output);
  fflush (output);
  pthread_mutex_unlock (&lock);
}

static void
write_log_line (const char *level, const char *text, const char *hint)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  const char *lead = hint == NULL ? strstr (text, HINT_LEAD) : NULL;

  /* A warning has its hint in its text. */
  if (lead != NULL)
    {
      hint = lead + strlen (HINT_LEAD);
      text = weir_arena_copy (arena, text, (gsize) (lead - text));
    }
  write_entry (level, text, WEIR_OBJECT (arena, { "hint", weir_value_optional (hint) }), arena);
}

void
weir_json_log_write (const char *level, const char *message, WeirValue more)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();
  g_autofree char *safe = weir_redact (message);

  write_entry (level, safe, weir_view_redact (&more, arena), arena);
}

void
weir_json_log_write_mistakes (WeirDiagnostics *diagnostics)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();

  for (guint i = 0; i < weir_diagnostics_get_count (diagnostics); i++)
    weir_json_log_write ("error", "", weir_diagnostics_describe (diagnostics, i, arena));
}

static void
write_from_library (const char *level, const char *text)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();

  weir_json_log_write (level, text, WEIR_OBJECT (arena, { "library", weir_value_boolean (TRUE) }));
}

/* The process ends before the thread could read such a line, and may be out of memory or hold any
 * lock. So it is cut down to what needs no escape. */
static void
write_last_words (const char *domain, GLogLevelFlags level, const char *message, gpointer data)
{
  char text[512], time_text[32];
  time_t now = time (NULL);
  struct tm parts;

  if ((level & G_LOG_FLAG_FATAL) == 0)
    {
      g_log_default_handler (domain, level, message, data);
      return;
    }
  g_strlcpy (text, message, sizeof text);
  g_strcanon (text, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS " .,:;'()_-/=<>!*", '?');
  strftime (time_text, sizeof time_text, "%FT%TZ", gmtime_r (&now, &parts));
  dprintf (fileno (output), "{\"time\":\"%s\",\"level\":\"error\",\"message\":\"%s\"}\n", time_text,
           text);
}

static void *
wrap_strays (void *data)
{
  char line[MAX_STRAY_LINE];

  while (fgets (line, sizeof line, strays) != NULL)
    if (*g_strchomp (line) != '\0')
      write_from_library ("warning", line);
  return NULL;
}

gboolean
weir_json_log_start (const char *format, GError **error)
{
  sigset_t all, before;
  int ends[2], failure;

  if (format == NULL || strcmp (format, "text") == 0)
    return TRUE;
  if (strcmp (format, "json") != 0)
    {
      weir_fail (error, WEIR_ERROR_INVALID, "there is no log format \"%s\"", format);
      return weir_hint (error, "The formats are text and json.");
    }
  if (socketpair (AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0
      || (strays = fdopen (ends[0], "r")) == NULL
      || (output = fdopen (fcntl (STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "w")) == NULL)
    return weir_fail (error, WEIR_ERROR_FATAL, "could not start the log: %s", g_strerror (errno));

  sigfillset (&all);
  pthread_sigmask (SIG_SETMASK, &all, &before);
  failure = pthread_create (&stray_reader, NULL, wrap_strays, NULL);
  pthread_sigmask (SIG_SETMASK, &before, NULL);
  if (failure != 0)
    {
      fclose (g_steal_pointer (&output));
      return weir_fail (error, WEIR_ERROR_FATAL, "could not start the log: %s",
                        g_strerror (failure));
    }
  dup2 (ends[1], STDERR_FILENO);
  close (ends[1]);
  g_log_set_default_handler (write_last_words, NULL);
  weir_log_set_writer (write_log_line);
  return TRUE;
}

void
weir_json_log_finish (void)
{
  if (output == NULL)
    return;
  /* Unlike closing it, this ends the stream even if a library has a copy of the descriptor. */
  shutdown (STDERR_FILENO, SHUT_WR);
  dup2 (fileno (output), STDERR_FILENO);
  pthread_join (stray_reader, NULL);
  fclose (strays);
}

gboolean
weir_json_log_is_on (void)
{
  return output != NULL;
}

void
weir_json_log_set_pipeline (const WeirPipeline *pipeline)
{
  pthread_mutex_lock (&lock);
  g_free (pipeline_name);
  pipeline_name = g_strdup (pipeline->name);
  g_clear_pointer (&stage_ids, g_ptr_array_unref);
  stage_ids = g_ptr_array_new_with_free_func (g_free);
  for (guint i = 0; i < pipeline->stages->len; i++)
    g_ptr_array_add (stage_ids,
                     g_strdup (((const WeirStageConfig *) pipeline->stages->pdata[i])->id));
  pthread_mutex_unlock (&lock);
}
