libpq_dep = dependency('libpq', version: '>= 14', required: get_option('postgres'))
if not libpq_dep.found()
  postgres_decoder_dep = disabler()
  subdir_done()
endif

postgres_sources = files('connection.c', 'definitions.c', 'postgres.c')
subdir('origin')
subdir('target')

plugins += shared_module('postgres', postgres_sources,
  dependencies: [source_dep, sql_interface_dep, libpq_dep, threads_dep],
  kwargs: plugin_defaults,
)
