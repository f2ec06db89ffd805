/* The page at /, from the files in page/. */
#pragma once

#include <glib.h>

/* embed-page.sh makes these. */
extern const unsigned char weir_page_markup[], weir_page_style[], weir_page_script[];

void weir_page_append (GString *out);

/* A Content-Security-Policy that lets in the page's own style and script, and lets it ask only its
 * own server. Returns: (transfer full) */
char *weir_page_make_policy (void);
