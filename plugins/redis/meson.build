hiredis_dep = dependency('hiredis', required: get_option('redis'))
if not hiredis_dep.found()
  subdir_done()
endif

plugins += shared_module('redis',
  'commands.c', 'connection.c', 'destination.c', 'prefix.c', 'send.c',
  dependencies: [keyed_dep, hiredis_dep],
  kwargs: plugin_defaults,
)
