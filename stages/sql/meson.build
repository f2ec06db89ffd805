plugins += shared_module('sql',
  'cache.c', 'fields.c', 'lookup.c', 'lookup-query.c', 'query.c', 'sql.c', 'tables.c', 'tee.c',
  dependencies: sql_read_dep,
  kwargs: plugin_defaults,
)
