/* A run that leaves no trace, for `weir preview` and `weir test`. It takes one source record at a
 * time through the stages, on the caller's thread, and notes what each does. */
#pragma once

#include "engine.h"

typedef enum
{
  WEIR_STEP_READ,      /* By the origin. The steps up to the next such one follow from it. */
  WEIR_STEP_TOOK,      /* By a processor. */
  WEIR_STEP_GAVE,      /* By the origin or a processor. */
  WEIR_STEP_WROTE,     /* By a destination. */
  WEIR_STEP_SKIPPED,   /* By a destination. */
  WEIR_STEP_REFUSED,   /* It would be an error record. */
  WEIR_STEP_DISCARDED, /* For an error. */
} WeirStepKind;

typedef struct
{
  WeirStepKind kind;
  const WeirStageConfig *stage;
  const WeirRecord *record;
  const char *lane; /* That it gave to; NULL if it has only the one. */
  char *action;     /* In a preview, what it would have written; or NULL. */
  GError *cause;
} WeirStep;

typedef struct WeirTrial WeirTrial;

/* Opens the processors and the stand-ins. The pipeline must not reach its destinations. */
WeirTrial *weir_trial_open (WeirEngine *engine, GError **error);
void weir_trial_close (WeirTrial *trial);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirTrial, weir_trial_close)

/* WeirStep: all so far. Their records last until the trial is closed. */
const GArray *weir_trial_get_steps (const WeirTrial *trial);

/* Takes the origin's first records, of the tables that @glob matches unless it is NULL. The
 * destinations explain them. */
gboolean weir_trial_preview (WeirTrial *trial, guint size, const char *glob, GError **error);

/* Takes these records in the origin's place. The stand-ins write them and commit. */
gboolean weir_trial_feed (WeirTrial *trial, const GPtrArray *records, GError **error);

typedef struct
{
  const char *id;
  WeirContext *context;
  const WeirStandInInterface *interface;
} WeirStandIn;

/* WeirStandIn */
const GArray *weir_trial_get_stand_ins (const WeirTrial *trial);

/* Returns: (transfer full): "ID" for each stage, and "ID.LANE" for each lane. */
GPtrArray *weir_trial_list_outputs (const WeirTrial *trial);
