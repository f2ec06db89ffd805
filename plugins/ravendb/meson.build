if not get_option('ravendb').require(curl_dep.found(), error_message: 'it needs libcurl').allowed()
  ravendb_codec_dep = disabler()
  subdir_done()
endif

# It does no I/O, so that the fuzz target can link it.
ravendb_codec_dep = declare_dependency(
  sources: files('codec.c'),
  include_directories: '.',
  dependencies: [document_store_dep, http_dep],
)

plugins += shared_module('ravendb', 'store.c',
  dependencies: ravendb_codec_dep,
  kwargs: plugin_defaults,
)
