bson_dep = dependency('libbson-1.0', version: '>= 1.21', required: get_option('mongodb'),
  include_type: 'system',
)
mongoc_dep = dependency('libmongoc-1.0', version: '>= 1.21', required: get_option('mongodb'),
  include_type: 'system',
)
if not bson_dep.found() or not mongoc_dep.found()
  mongodb_decoder_dep = disabler()
  subdir_done()
endif

mongodb_sources = files('connection.c', 'errors.c', 'mongodb.c', 'stream.c')
# These do no I/O, so that the unit tests and the fuzz targets can link them.
mongodb_decoder_sources = files('bson-dates.c', 'bson-reader.c', 'bson-writer.c')
subdir('origin')
subdir('target')

mongodb_decoder_deps = [weir_dep, bson_dep, cc.find_library('m')]
mongodb_decoder_dep = declare_dependency(
  link_with: static_library('mongodb-decoder', mongodb_decoder_sources,
    dependencies: mongodb_decoder_deps,
    gnu_symbol_visibility: 'hidden',
  ),
  include_directories: '.',
  dependencies: mongodb_decoder_deps,
)

plugins += shared_module('mongodb', mongodb_sources,
  dependencies: [
    source_dep, document_store_dep, keyed_dep, mongodb_decoder_dep, mongoc_dep, threads_dep,
  ],
  kwargs: plugin_defaults,
)
