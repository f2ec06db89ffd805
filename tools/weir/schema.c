#include "cli.h"
#include "json-schema.h"
#include "registry.h"

static WeirExit
schema (const WeirFlags *flags, char **arguments)
{
  g_autoptr (WeirArena) arena = weir_arena_new ();

  weir_cli_print_json (stdout, weir_json_schema_build (arena));
  weir_registry_log_failures ();
  return WEIR_EXIT_DONE;
}

const WeirVerb weir_schema_verb = {
  .name = "schema",
  .arguments = "",
  .summary = "Print the JSON Schema of pipeline files, for editors",
  .run = schema,
};
