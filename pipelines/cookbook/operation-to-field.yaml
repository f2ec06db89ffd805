# Writes changes to a destination that cannot apply them. The operation and the table move into
# fields, so that they are not lost.
origin:
  type: postgres_cdc
  url: ${SOURCE_URL}
processors:
  - type: expression
    fields:
      /operation: ${record:attribute('sdc.operation.type')}
      /source_table: ${meta.table}
destinations:
  - type: file
    path: ${OUTPUT:-changes.jsonl}
