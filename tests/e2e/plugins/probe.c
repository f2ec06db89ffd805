/* A destination called "probe". Each macro below, set from the command line, breaks it one way. */
#include <weir/weir.h>

#ifdef OTHER_ABI
#undef WEIR_ABI_VERSION
#define WEIR_ABI_VERSION OTHER_ABI
#endif
#ifndef NAME
#define NAME "probe"
#endif
#ifndef KIND
#define KIND WEIR_KIND_DESTINATION
#endif
#ifndef EXTRA_SIZE
#define EXTRA_SIZE 0
#endif
#ifndef CONFIG_SIZE
#define CONFIG_SIZE sizeof (char *)
#endif

#ifdef MISSING_SYMBOL
gboolean weir_no_such_function (void);
#endif

static gboolean
probe_write (WeirContext *context, const WeirBatch *batch, GError **error)
{
#ifdef MISSING_SYMBOL
  weir_no_such_function ();
#endif
  weir_context_log (context, WEIR_LOG_INFO, "the probe was written to");
  return TRUE;
}

static const WeirStageDescriptor probe = {
  .head = { .size = sizeof (WeirStageDescriptor) + EXTRA_SIZE, .kind = KIND, .name = NAME },
  .options = (const WeirOption[]){ { .name = "note", .default_value = "none" }, { 0 } },
  .config_size = CONFIG_SIZE,
  .write = probe_write,
};

#ifndef NO_PLUGIN_SYMBOL
WEIR_PLUGIN_DEFINE (&probe)
#endif
