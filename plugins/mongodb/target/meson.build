mongodb_sources += files(
  'commands.c',
  'store-documents.c',
  'store-reads.c',
  'store-writes.c',
  'store.c',
)
