# A project of its own, which needs only an installed weir. Copy this folder to start a plugin.
project('weir-example', 'c', default_options: ['c_std=gnu11'])

weir = dependency('weir')

shared_module('example', 'example.c',
  dependencies: weir,
  name_prefix: '',
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: weir.get_variable('plugindir'),
)
