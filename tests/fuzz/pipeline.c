#include "engine.h"
#include "fuzz.h"

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  static const char *const overrides[] = { "region=eu", NULL };
  g_autoptr (WeirPipeline) pipeline = weir_pipeline_parse (
      "p.yaml", (WeirSpan){ (const char *) data, size }, &(WeirPipelineSettings){ overrides });
  g_autoptr (WeirEngine) engine = weir_engine_new (pipeline, &(WeirEngineSettings){ 0 });
  g_autofree char *report = weir_diagnostics_format (pipeline->diagnostics, FALSE);

  g_assert_nonnull (weir_engine_get_state_folder (engine));
  g_assert_true (g_utf8_validate (report, -1, NULL));
  g_assert_true ((*report != '\0') == (weir_diagnostics_get_count (pipeline->diagnostics) > 0));
  return 0;
}
