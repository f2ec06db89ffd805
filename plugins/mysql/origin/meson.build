mysql_decoder_sources += files('events.c', 'gtids.c', 'payload.c', 'point.c')
mysql_sources += files(
  'backlog.c', 'catalog.c',
  'checks.c',
  'commands.c',
  'describe.c',
  'groups.c',
  'images.c',
  'ledger.c',
  'log.c',
  'maps.c',
  'origin.c',
  'records.c',
  'search.c',
  'snapshot.c',
  'source.c',
  'statements.c',
  'stream.c',
)
