# These do no I/O, so that the unit tests and the fuzz targets can link them.
postgres_decoder_sources = files('copy-text.c', 'pgoutput.c', 'types.c')
postgres_decoder_dep = declare_dependency(
  sources: postgres_decoder_sources,
  include_directories: '.',
)

postgres_sources += postgres_decoder_sources + files(
  'alterations.c',
  'attributes.c',
  'backlog.c',
  'changes.c',
  'checks.c',
  'commands.c',
  'describe.c',
  'ledger.c',
  'origin.c',
  'publication.c',
  'signature.c',
  'slot.c',
  'snapshot.c',
  'source.c',
  'stream.c',
  'streamsets.c',
  'survey.c',
  'timeline.c',
)
