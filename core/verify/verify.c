/* The rounds. The first reads the source and then the targets. Each further one waits until the
 * pipeline has got past the last reading of the source, reads the targets, and reads the source
 * again: a row that was the same before and after must have been so in the target between. */
#include "log.h"
#include "verify-private.h"

#define MAX_ATTEMPTS 3

/* The rows of each table that show where it goes. */
#define PROBE_SIZE 100

/* For how many rounds a row must hold still. A running pipeline may have yet to notice a new table,
 * and while changes flow a row may change and change back. */
#define STILLNESS_AT_REST 1
#define STILLNESS_IF_RUNNING 2
#define STILLNESS_IF_BUSY 3

void
weir_findings_free (WeirFindings *findings)
{
  g_array_unref (findings->tables);
  g_array_unref (findings->omissions);
  g_array_unref (findings->notes);
  weir_arena_unref (findings->arena);
  g_free (findings);
}

static WeirVerifier
verifier_start (WeirEngine *engine, const WeirVerifySettings *settings)
{
  WeirFindings *findings = g_new (WeirFindings, 1);

  *findings =
      (WeirFindings){ weir_arena_new (), g_array_new (FALSE, FALSE, sizeof (WeirTableFindings)),
                      g_array_new (FALSE, FALSE, sizeof (WeirRemark)),
                      g_array_new (FALSE, FALSE, sizeof (WeirRemark)) };
  engine->steps = weir_trial_steps_new ();
  return (WeirVerifier){
    .engine = engine,
    .settings = settings,
    .findings = findings,
    .tables = g_ptr_array_new_with_free_func ((GDestroyNotify) weir_scan_table_free),
    .processors = g_ptr_array_new (),
    .changing = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) g_ptr_array_unref),
    .remarks = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL),
    .refusals = g_hash_table_new_full (NULL, NULL, NULL, g_free),
    .scratch = weir_arena_new (),
    .key = g_string_new (NULL),
    .row = g_string_new (NULL),
    .value = g_string_new (NULL),
  };
}

static void
verifier_clear (WeirVerifier *verifier)
{
  weir_attempt_close (verifier->engine);
  g_clear_pointer (&verifier->engine->steps, g_array_unref);
  g_clear_pointer (&verifier->findings, weir_findings_free);
  g_clear_pointer (&verifier->spill, weir_spill_close);
  g_clear_pointer (&verifier->scans, g_ptr_array_unref);
  g_ptr_array_unref (verifier->tables);
  g_ptr_array_unref (verifier->processors);
  g_hash_table_unref (verifier->changing);
  g_hash_table_unref (verifier->remarks);
  g_hash_table_unref (verifier->refusals);
  weir_arena_unref (verifier->scratch);
  g_string_free (verifier->key, TRUE);
  g_string_free (verifier->row, TRUE);
  g_string_free (verifier->value, TRUE);
  weir_log_progress (NULL);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (WeirVerifier, verifier_clear)

static gboolean
is_chosen (const WeirVerifier *verifier, const WeirTable *source)
{
  for (const char *const *glob = verifier->settings->tables; *glob != NULL; glob++)
    if (weir_table_matches (source, *glob))
      return TRUE;
  return *verifier->settings->tables == NULL;
}

/* Makes active the target tables that a chosen table feeds. */
static void
choose_targets (WeirVerifier *verifier)
{
  for (guint i = 0; i < verifier->tables->len; i++)
    {
      WeirScanTable *table = verifier->tables->pdata[i];
      gboolean is_fed = FALSE;

      for (guint j = 0; j < table->sources->len; j++)
        is_fed |= is_chosen (verifier, table->sources->pdata[j]);
      table->is_active = is_fed && table->is_compared;
    }
}

/* Returns: (transfer container): the source's tables that feed an active one. */
static GPtrArray *
list_sources (const WeirVerifier *verifier)
{
  GPtrArray *sources = g_ptr_array_new ();

  for (guint i = 0; i < verifier->tables->len; i++)
    {
      const WeirScanTable *table = verifier->tables->pdata[i];

      if (table->is_active)
        g_ptr_array_extend (sources, table->sources, NULL, NULL);
    }
  return sources;
}

/* A target that a chosen table shares with others is compared with all of them. Returns their list
 * in @wanted, or leaves that NULL if all tables must be read. */
static gboolean
find_wanted (WeirVerifier *verifier, GPtrArray **wanted, GError **error)
{
  const GPtrArray *declared = verifier->engine->source_tables;

  if (*verifier->settings->tables == NULL || verifier->routes_by_row
      || (verifier->engine->origin->flags & WEIR_STAGE_COPIES_TABLES) == 0)
    return TRUE;
  if (!weir_verifier_read_source (verifier, NULL, PROBE_SIZE, error))
    return FALSE;
  choose_targets (verifier);
  *wanted = list_sources (verifier);
  for (guint i = 0; i < declared->len; i++)
    if (is_chosen (verifier, declared->pdata[i]))
      g_ptr_array_add (*wanted, declared->pdata[i]);
  for (guint i = 0; i < verifier->tables->len; i++)
    ((WeirScanTable *) verifier->tables->pdata[i])->is_active = TRUE;
  return TRUE;
}

static gboolean
run_first_round (WeirVerifier *verifier, GError **error)
{
  g_autoptr (GPtrArray) wanted = NULL;

  if (!find_wanted (verifier, &wanted, error))
    return FALSE;
  verifier->round = 1;
  if (!weir_verifier_read_source (verifier, wanted, 0, error))
    return FALSE;
  choose_targets (verifier);
  for (guint i = 0; i < verifier->tables->len; i++)
    {
      WeirScanTable *table = verifier->tables->pdata[i];

      table->is_compared = table->is_active;
    }
  return weir_verifier_read_targets (verifier, error) && weir_verifier_join (verifier, error);
}

static gboolean
run_further_round (WeirVerifier *verifier, GError **error)
{
  g_autoptr (GPtrArray) wanted = list_sources (verifier);

  verifier->round++;
  return weir_verifier_read_targets (verifier, error)
         && weir_verifier_read_source (verifier, wanted, 0, error)
         && weir_verifier_join (verifier, error);
}

static gboolean
has_open_suspects (const WeirVerifier *verifier, guint stillness)
{
  for (guint i = 0; i < verifier->tables->len; i++)
    if (((const WeirScanTable *) verifier->tables->pdata[i])->least_stillness < stillness)
      return TRUE;
  return FALSE;
}

/* One round more than a row must hold still leaves room for one that the first caught on its way.
 */
static gboolean
run_rounds (WeirVerifier *verifier, GError **error)
{
  guint stillness = verifier->settings->ignores_lag ? 0 : STILLNESS_AT_REST;
  WeirPace first, now;

  if (!weir_verifier_look_at_pipeline (verifier, &first, error)
      || !run_first_round (verifier, error))
    return FALSE;
  while (has_open_suspects (verifier, stillness) && verifier->round <= stillness + 1)
    {
      if (!weir_verifier_await_pipeline (verifier, &now, error))
        return FALSE;
      if (verifier->findings->behind != NULL)
        return weir_verifier_conclude (verifier, 0, error);
      if (now.is_running)
        stillness = now.n_written != first.n_written ? STILLNESS_IF_BUSY : STILLNESS_IF_RUNNING;
      if (!run_further_round (verifier, error))
        return FALSE;
    }
  return weir_verifier_conclude (verifier, stillness, error);
}

static WeirFindings *
attempt (WeirEngine *engine, const WeirVerifySettings *settings, GError **error)
{
  g_auto (WeirVerifier) verifier = verifier_start (engine, settings);

  verifier.spill = weir_spill_open (engine, error);
  if (verifier.spill == NULL || !weir_verifier_open_scans (&verifier, error)
      || (verifier.scans->len > 0 && !run_rounds (&verifier, error)))
    return NULL;
  return g_steal_pointer (&verifier.findings);
}

WeirFindings *
weir_verify (WeirEngine *engine, const WeirVerifySettings *settings, GError **error)
{
  if ((engine->origin->flags & WEIR_STAGE_GIVES_STATE) == 0)
    {
      weir_fail (error, WEIR_ERROR_INVALID,
                 "origin \"%s\" cannot give all of its source's rows again, so there is nothing to "
                 "compare the target with",
                 engine->origin->config->id);
      weir_hint (error, "Verify a copy of the pipeline whose origin reads the database or the "
                        "files that the records came from.");
      return NULL;
    }

  for (guint count = 1;; count++)
    {
      g_autoptr (GError) cause = NULL;
      WeirFindings *findings = attempt (engine, settings, &cause);

      if (findings != NULL)
        return findings;
      if (count == MAX_ATTEMPTS || !g_error_matches (cause, WEIR_ERROR, WEIR_ERROR_PASSING))
        {
          g_propagate_error (error, g_steal_pointer (&cause));
          return NULL;
        }
      weir_log_warning ("%s; starting over", cause->message);
    }
}
