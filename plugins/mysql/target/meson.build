mysql_decoder_sources += files('types.c', 'values.c')
mysql_sources += files(
  'alter.c', 'bulk.c', 'catalog.c', 'cursor.c', 'dialect.c', 'driver.c', 'rights.c', 'seize.c',
)
