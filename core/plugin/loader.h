#pragma once

#include <weir/plugin.h>

/* Opens a shared object for good, and checks that it is a plugin that this weir can use. */
const WeirPlugin *weir_plugin_load (const char *path, GError **error);
