/* The man page and the shells' completions are read off the tables that parse the command line. */
#pragma once

#include "cli.h"

typedef struct
{
  const WeirVerb *const *verbs;
  gsize n_verbs;
  const GOptionEntry *common_entries;
} WeirGrammar;

/* complete.c: @words are those after the program's name, and the last is the one being typed. */
WeirExit weir_cli_complete (const WeirGrammar *grammar, char **words);

/* man-page.c: prints the page whose template is the only argument. */
WeirExit weir_cli_print_man_page (const WeirGrammar *grammar, char **arguments);
