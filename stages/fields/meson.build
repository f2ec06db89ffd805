plugins += shared_module('fields', 'expression.c', 'fields.c', 'remover.c',
  dependencies: weir_dep,
  kwargs: plugin_defaults,
)
