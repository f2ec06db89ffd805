plugins += shared_module('document',
  'document.c', 'sql-store.c', 'sql-tables.c',
  dependencies: [document_dep, sql_dep],
  kwargs: plugin_defaults,
)
