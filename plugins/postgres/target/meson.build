postgres_sources += files('binary.c', 'bulk.c', 'catalog.c', 'dialect.c', 'driver.c', 'lag.c')
