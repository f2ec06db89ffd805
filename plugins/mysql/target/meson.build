mysql_sources += files('alter.c', 'bulk.c', 'catalog.c', 'cursor.c', 'dialect.c', 'driver.c',
  'types.c', 'values.c')
