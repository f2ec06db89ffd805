#include "route.h"

typedef struct
{
  GPtrArray *lanes;
} SelectorConfig;

static const WeirOption selector_options[] = {
  { .name = "lanes",
    .type = WEIR_OPTION_EXPRESSION,
    .flags = WEIR_OPTION_REQUIRED | WEIR_OPTION_MAP,
    .offset = G_STRUCT_OFFSET (SelectorConfig, lanes),
    .summary = "Lane names and their conditions. Later stages read a lane as ID.LANE." },
  { 0 },
};

static void
selector_check (WeirContext *context)
{
  const SelectorConfig *config = weir_context_get_config (context);

  for (guint i = 0; i < config->lanes->len; i++)
    {
      const WeirOptionEntry *lane = config->lanes->pdata[i];
      g_autoptr (GError) error = NULL;

      weir_context_add_lane (context, lane->key);
      if (strcmp (lane->key, "default") != 0)
        continue;
      weir_fail (&error, WEIR_ERROR_INVALID, "the lane \"default\" takes no condition");
      weir_hint (&error, "It gets the records that no other lane does.");
      weir_context_report (context, "lanes", error);
    }
}

/* Every condition is tested first, so that a record that fails one goes to no lane. */
static gboolean
choose_lanes (const SelectorConfig *config, const WeirRecord *record, WeirArena *arena,
              gboolean *chosen, gboolean *is_guess, GError **error)
{
  chosen[WEIR_DEFAULT_LANE] = TRUE;
  for (guint i = 0; i < config->lanes->len; i++)
    {
      const WeirOptionEntry *lane = config->lanes->pdata[i];
      gboolean undecided;

      if (!weir_route_test (lane->value, record, arena, &chosen[i + 1], &undecided, error))
        return FALSE;
      chosen[WEIR_DEFAULT_LANE] &= undecided || !chosen[i + 1];
      *is_guess |= undecided;
    }
  return TRUE;
}

static gboolean
selector_process (WeirContext *context, const WeirBatch *batch, GError **error)
{
  const SelectorConfig *config = weir_context_get_config (context);
  const WeirRecord *const *records = weir_batch_get_records (batch);
  WeirArena *arena = weir_batch_get_arena (batch);
  g_autofree gboolean *chosen = g_new0 (gboolean, config->lanes->len + 1);

  for (guint i = 0; i < weir_batch_get_count (batch); i++)
    {
      g_autoptr (GError) cause = NULL;
      gboolean is_guess = FALSE;

      if (choose_lanes (config, records[i], arena, chosen, &is_guess, &cause))
        {
          const WeirRecord *record = is_guess ? weir_route_mark (records[i], arena) : records[i];

          for (guint lane = 0; lane <= config->lanes->len; lane++)
            if (chosen[lane])
              weir_context_emit (context, lane, record);
        }
      else if (!weir_context_reject (context, records[i], cause, error))
        return FALSE;
    }
  return TRUE;
}

const WeirStageDescriptor weir_selector_processor = {
  WEIR_DESCRIPTOR (WeirStageDescriptor, WEIR_KIND_PROCESSOR, "selector"),
  .head.aliases = (const char *const[]){ "stream_selector", NULL },
  .summary = "Copies each record to every lane whose condition holds, or else to the lane "
             "`default`.\n\nA truncate, or a delete that lacks a column which a condition reads, "
             "goes to every lane that its rows may be on. An update does not remove its row from "
             "the lane that it was on before; `filter` does that.",
  .options = selector_options,
  .config_size = sizeof (SelectorConfig),
  .check = selector_check,
  .process = selector_process,
};
