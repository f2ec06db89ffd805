/* The input is the query of a lookup, whose check reads it as a template. */
#include "engine.h"
#include "fuzz.h"

#include <weir/format.h>

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  static const char *const overrides[] = { "region=eu", NULL };
  g_autofree char *query = g_utf8_make_valid (size > 0 ? (const char *) data : "", (gssize) size);
  g_autoptr (GString) text =
      g_string_new ("origin: {type: generator}\ndestinations: {type: trash}\n"
                    "processors:\n- type: sql_lookup\n  url: 'sqlite::memory:'\n  query: ");
  g_autoptr (WeirPipeline) pipeline = NULL;
  g_autoptr (WeirEngine) engine = NULL;
  g_autofree char *report = NULL;

  weir_json_append_string (text, (WeirSpan){ query, strlen (query) });
  pipeline = weir_pipeline_parse ("p.yaml", (WeirSpan){ text->str, text->len },
                                  &(WeirPipelineSettings){ overrides });
  engine = weir_engine_new (pipeline, &(WeirEngineSettings){ 0 });
  report = weir_diagnostics_format (pipeline->diagnostics, FALSE);
  g_assert_nonnull (engine);
  g_assert_true (g_utf8_validate (report, -1, NULL));
  return 0;
}
