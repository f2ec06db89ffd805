/* Fills in weir.1.in, for the build. */
#include "grammar.h"

static void
append_text (GString *page, const char *text)
{
  for (; *text != '\0'; text++)
    if (*text == '-')
      g_string_append (page, "\\-");
    else if (*text == '\\')
      g_string_append (page, "\\e");
    else
      g_string_append_c (page, *text);
}

static void
append_item (GString *page, const char *name, const char *arguments, const char *summary)
{
  g_string_append (page, ".TP\n\\fB");
  append_text (page, name);
  if (arguments != NULL && *arguments != '\0')
    {
      g_string_append (page, " \\fI");
      append_text (page, arguments);
    }
  /* Without the \&, a summary that starts with a full stop would be a request. */
  g_string_append (page, "\\fR\n\\&");
  append_text (page, summary);
  g_string_append (page, ".\n");
}

static void
append_flags (GString *page, const GOptionEntry *flag)
{
  for (; flag->long_name != NULL; flag++)
    {
      g_autofree char *name = flag->short_name != 0
                                  ? g_strdup_printf ("-%c, --%s", flag->short_name, flag->long_name)
                                  : g_strconcat ("--", flag->long_name, NULL);

      if ((flag->flags & G_OPTION_FLAG_HIDDEN) == 0)
        append_item (page, name, flag->arg_description, flag->description);
    }
}

static void
append_verb (GString *page, const WeirVerb *verb)
{
  g_autofree char *name = g_strconcat ("weir ", verb->name, NULL);

  append_item (page, name, verb->arguments, verb->summary);
  if (verb->entries == NULL)
    return;
  g_string_append (page, ".RS\n");
  append_flags (page, verb->entries);
  g_string_append (page, ".RE\n");
}

static gboolean
read_template (char **arguments, char **text, GError **error)
{
  if (g_strv_length (arguments) != 1)
    return weir_fail (error, WEIR_ERROR_INVALID, "--man-page takes one file, the page's template");
  return g_file_get_contents (arguments[0], text, NULL, error);
}

WeirExit
weir_cli_print_man_page (const WeirGrammar *grammar, char **arguments)
{
  g_autoptr (GString) commands = g_string_new (NULL);
  g_autoptr (GString) flags = g_string_new (NULL);
  g_autoptr (GString) page = NULL;
  g_autoptr (GError) error = NULL;
  g_autofree char *template = NULL;

  if (!read_template (arguments, &template, &error))
    return weir_cli_fail (error);
  for (gsize i = 0; i < grammar->n_verbs; i++)
    append_verb (commands, grammar->verbs[i]);
  append_flags (flags, grammar->common_entries);

  page = g_string_new (template);
  g_string_replace (page, "@VERSION@", WEIR_VERSION, 0);
  g_string_replace (page, "@COMMANDS@\n", commands->str, 0);
  g_string_replace (page, "@FLAGS@\n", flags->str, 0);
  fputs (page->str, stdout);
  return WEIR_EXIT_DONE;
}
