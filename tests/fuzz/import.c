/* The input is a StreamSets export or a MOLT file. Whatever is made of it must be YAML. */
#include "fuzz.h"
#include "molt.h"
#include "streamsets.h"
#include "text.h"
#include "yaml-tree.h"

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  g_autoptr (WeirImport) import = weir_import_new ();
  g_autoptr (WeirDiagnostics) diagnostics = weir_diagnostics_new ("p.yaml");
  g_autoptr (GPtrArray) files = g_ptr_array_new ();
  const WeirValue *file = weir_import_parse (import, (WeirSpan){ (const char *) data, size }, NULL);
  g_autofree char *text = NULL;

  g_ptr_array_add (files, (gpointer) file);
  if (weir_sdc_check (file, NULL))
    weir_sdc_convert (import, file);
  else if (weir_molt_check (file, NULL))
    weir_molt_convert (import, files, &(WeirMoltSettings){ .matches_parts = size % 2 == 0 });
  weir_import_validate (import, "p.yaml");
  text = weir_draft_format (import->root);
  g_assert_nonnull (weir_yaml_parse (weir_span (text), import->arena, diagnostics));
  return 0;
}
