weir = executable('weir',
  'cli.c', 'errors.c', 'graph.c', 'main.c', 'monitor.c', 'preview.c', 'report.c', 'reset.c', 'run.c',
  'schema.c', 'snapshot.c', 'stages.c', 'status.c', 'test-case.c', 'test-diff.c', 'test-file.c',
  'test.c', 'validate.c', 'view.c',
  c_args: '-DWEIR_VERSION="@0@"'.format(meson.project_version()),
  dependencies: weir_private_dep,
  install: true,
  install_rpath: '$ORIGIN/../' + get_option('libdir'),
)
