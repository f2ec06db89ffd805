/* Asks the source how far behind the run is, on a thread and a connection of its own, for as long
 * as someone wants to know. */
#pragma once

#include "cli.h"

typedef struct WeirLagSampler WeirLagSampler;

WeirLagSampler *weir_lag_sampler_new (const WeirLoaded *loaded);
void weir_lag_sampler_free (WeirLagSampler *sampler);

/* The last sample, whose figures are -1 if there is none. It never waits for the source. */
WeirLag weir_lag_sampler_get (WeirLagSampler *sampler);
