mysql_decoder_sources += files(
  'alter.c',
  'column.c',
  'create.c',
  'fill.c',
  'indexes.c',
  'parser.c',
  'repertoire.c',
  'statement.c',
  'stored.c',
  'tokens.c',
  'widening.c',
)
