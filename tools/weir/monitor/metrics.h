/* A run's figures in Prometheus' text format. */
#pragma once

#include "engine.h"

/* @n_stored is the error store's size, or -1. */
void weir_metrics_append (GString *out, const WeirPipeline *pipeline, const WeirReport *report,
                          const WeirVerdict *verdict, gint64 n_stored);
