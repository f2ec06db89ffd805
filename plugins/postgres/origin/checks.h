/* What must hold before the origin changes anything. */
#pragma once

#include "survey.h"

/* Judges the options alone, through weir_context_report(). */
gboolean weir_pg_check_options (WeirContext *context);

gboolean weir_pg_check_server (const WeirPgSource *source, GError **error);
gboolean weir_pg_check_names (const WeirPgSource *source, const WeirPgSurvey *survey,
                              GError **error);
gboolean weir_pg_check_tables (const WeirPgSurvey *survey, GError **error);

void weir_pg_declare_tables (const WeirPgSource *source, const WeirPgSurvey *survey);
gboolean weir_pg_declare_columns (const WeirPgSource *source, GError **error);
