mysql_decoder_sources += files()
