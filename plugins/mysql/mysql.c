#include <weir/weir.h>

extern const WeirDescriptor weir_mysql_placeholder;
const WeirDescriptor weir_mysql_placeholder = { sizeof (WeirDescriptor), "none", "none" };

WEIR_PLUGIN_DEFINE (&weir_mysql_placeholder)
