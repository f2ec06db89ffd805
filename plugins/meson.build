install_data('plugins.index', install_dir: plugin_dir)

subdir('sqlite')
subdir('postgres')
subdir('mysql')
subdir('odbc')
subdir('mongodb')
subdir('ravendb')
subdir('redis')
