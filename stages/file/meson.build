plugins += shared_module('file',
  'destination.c', 'file.c', 'origin.c', 'output.c', 'paths.c', 'reader.c', 'resume.c', 'saved.c',
  'stream.c',
  dependencies: [weir_dep, threads_dep, dependency('libxxhash'), dependency('zlib')],
  kwargs: plugin_defaults,
)
