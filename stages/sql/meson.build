plugins += shared_module('sql', 'query.c', 'sql.c', 'tables.c',
  dependencies: sql_read_dep,
  kwargs: plugin_defaults,
)
