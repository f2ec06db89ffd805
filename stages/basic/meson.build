plugins += shared_module('basic', 'basic.c', 'generator.c',
  dependencies: weir_dep,
  kwargs: plugin_defaults,
)
