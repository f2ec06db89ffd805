/* Guests are stages that come from a request rather than from the pipeline's file. Whoever wrote
 * them has no right to the machine, so they get no parameter, variable, file or URL. */
#pragma once

#include "options.h"

/* Reads a stage or a list of them, and reports those that could reach outside the process.
 * Returns: (transfer container): a WeirYaml for each of the others. */
GPtrArray *weir_guests_admit (const char *text, gboolean are_destinations,
                              WeirOptionReader *reader);

/* For WeirParameters: it finds nothing. */
const char *weir_guest_look_up (const char *name, gpointer data);
