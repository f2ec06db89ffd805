import_dep = declare_dependency(
  link_with: static_library('import',
    'draft.c',
    dependencies: weir_private_dep,
  ),
  include_directories: '.',
)
