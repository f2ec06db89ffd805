plugins += shared_module('sql', 'sql.c', dependencies: sql_dep, kwargs: plugin_defaults)
