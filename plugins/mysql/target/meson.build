mysql_sources += files()
