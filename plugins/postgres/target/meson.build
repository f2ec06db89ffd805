postgres_sources += files('bulk.c', 'catalog.c', 'dialect.c', 'driver.c')
