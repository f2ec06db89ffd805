weir = executable('weir',
  'cli.c', 'errors.c', 'main.c', 'report.c', 'reset.c', 'run.c', 'schema.c', 'snapshot.c', 'stages.c',
  'status.c', 'validate.c',
  c_args: '-DWEIR_VERSION="@0@"'.format(meson.project_version()),
  dependencies: weir_private_dep,
  install: true,
  install_rpath: '$ORIGIN/../' + get_option('libdir'),
)
