microhttpd_dep = dependency('libmicrohttpd', version: '>= 0.9.71', required: get_option('listen'))
if not microhttpd_dep.found()
  subdir_done()
endif

plugins += shared_module('listen',
  'access.c', 'address.c', 'server.c',
  dependencies: [weir_dep, microhttpd_dep, threads_dep],
  kwargs: plugin_defaults,
)
