/* A layout as the descriptor of its records. */
#pragma once

#include "ledger.h"

/* For a copy, @former is the layout that the targets have; else NULL. */
const WeirTable *weir_mysql_describe (const WeirMysqlSource *source, const WeirMysqlTable *table,
                                      const WeirMysqlLayout *layout, const WeirMysqlLayout *former);

gboolean weir_mysql_have_same_names (const WeirMysqlLayout *a, const WeirMysqlLayout *b);
