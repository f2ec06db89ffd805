#include "cli.h"

static gboolean may_connect;

static WeirExit
validate (const WeirFlags *flags, char **paths)
{
  WeirExit status = WEIR_EXIT_DONE;

  for (; *paths != NULL; paths++)
    {
      g_auto (WeirLoaded) loaded = { 0 };

      if (!weir_cli_check (flags, *paths, (WeirEngineSettings){ .may_connect = may_connect },
                           &loaded)
          || weir_cli_print_mistakes (flags, &loaded, stdout))
        status = WEIR_EXIT_INVALID;
      else if (!flags->json && !flags->quiet)
        printf ("%s: valid\n", *paths);
    }
  return status;
}

const WeirVerb weir_validate_verb = {
  .name = "validate",
  .arguments = "P.yaml...",
  .summary = "Report every mistake in pipelines",
  .min_arguments = 1,
  .max_arguments = G_MAXUINT,
  .entries = (const GOptionEntry[]){ { "connect", 0, 0, G_OPTION_ARG_NONE, &may_connect,
                                       "Also check servers, rights and settings", NULL },
                                     { 0 } },
  .run = validate,
};
