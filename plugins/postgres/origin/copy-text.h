/* Decodes the text format that COPY TO writes. */
#pragma once

#include <weir/weir.h>

/* @line is one row with its newline. The result no longer needs it. */
WeirMap *weir_pg_decode_copy_row (WeirSpan line, const WeirTable *table, WeirArena *arena,
                                  GError **error);
