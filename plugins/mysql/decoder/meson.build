mysql_decoder_sources += files(
  'addresses.c',
  'cells.c',
  'charsets.c',
  'compression.c',
  'describe.c',
  'fields.c',
  'json-diff.c',
  'json.c',
  'numbers.c',
  'rows.c',
  'table-map.c',
  'times.c',
)
