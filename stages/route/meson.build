plugins += shared_module('route', 'selector.c', dependencies: weir_dep, kwargs: plugin_defaults)
