#include "generator.h"

static gboolean
trash_write (WeirContext *context, const WeirBatch *batch, GError **error)
{
  return TRUE;
}

static const WeirStageDescriptor trash = {
  WEIR_DESCRIPTOR (WeirStageDescriptor, WEIR_KIND_DESTINATION, "trash"),
  .summary = "Counts records and drops them.",
  .flags = WEIR_STAGE_TRANSACTIONAL,
  .write = trash_write,
};

WEIR_PLUGIN_DEFINE (&weir_generator_origin, &trash)
