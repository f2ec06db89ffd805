plugins += shared_module('route',
  'deduplicator.c', 'digest.c', 'filter.c', 'route.c', 'selector.c', 'table-renamer.c', 'window.c',
  dependencies: weir_dep,
  kwargs: plugin_defaults,
)
