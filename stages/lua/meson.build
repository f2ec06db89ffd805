plugins += shared_module('lua', 'describe.c', 'key-change.c', 'layout.c', 'meta.c', 'processor.c',
  dependencies: lua_dep,
  kwargs: plugin_defaults,
)

install_data('weir.lua', install_dir: get_option('datadir') / 'weir' / 'lua')
