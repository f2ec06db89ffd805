portable_dep = declare_dependency(
  include_directories: '.',
  link_with: static_library('portable', 'portable.c',
    dependencies: weir_dep,
    gnu_symbol_visibility: 'hidden',
  ),
  dependencies: weir_dep,
)
