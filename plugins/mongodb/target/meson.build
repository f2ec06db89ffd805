mongodb_sources += files(
  'commands.c',
  'destination.c',
  'finder.c',
  'items.c',
  'scan.c',
  'store-documents.c',
  'store-reads.c',
  'store-writes.c',
  'store.c',
)
