# Each plugin that speaks HTTP decides whether it can do without.
# From this release on, threads may set it up at the same time.
curl_dep = dependency('libcurl', version: '>= 7.84', required: false)
if not curl_dep.found()
  http_dep = disabler()
  subdir_done()
endif

http_dep = declare_dependency(
  include_directories: '.',
  link_with: static_library('http', 'client.c', 'endpoint.c', 'reply.c',
    dependencies: [weir_dep, curl_dep],
    gnu_symbol_visibility: 'hidden',
  ),
  dependencies: weir_dep,
)
