# MariaDB's build of the client library, which is Debian's libmysqlclient and talks to both servers.
mysql_client_dep = dependency('libmariadb', version: '>= 3.3', required: get_option('mysql'))
zstd_dep = dependency('libzstd', required: get_option('mysql'))
if not mysql_client_dep.found() or not zstd_dep.found()
  mysql_decoder_dep = disabler()
  subdir_done()
endif

mysql_sources = files('connection.c', 'mysql.c', 'url.c')
# These do no I/O, so that the unit tests and the fuzz targets can link them.
mysql_decoder_sources = files('layout.c')
subdir('ddl')
subdir('decoder')
subdir('origin')
subdir('target')

mysql_decoder_deps = [sql_interface_dep, zstd_dep, dependency('zlib'), cc.find_library('m')]
mysql_decoder_dep = declare_dependency(
  link_with: static_library('mysql-decoder', mysql_decoder_sources,
    dependencies: mysql_decoder_deps,
    gnu_symbol_visibility: 'hidden',
  ),
  include_directories: '.',
  dependencies: mysql_decoder_deps,
)

plugins += shared_module('mysql', mysql_sources,
  dependencies: [source_dep, mysql_decoder_dep, mysql_client_dep, threads_dep],
  kwargs: plugin_defaults,
)
