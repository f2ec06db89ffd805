# Writes changes to a destination that cannot apply them. The operation and the table move into
# fields, so that they are not lost.
origin:
  type: postgres_cdc
  url: ${SOURCE_URL}
processors:
  - type: lua
    script: |
      function on_record(row, meta)
        row.operation, row.source_table = tostring(meta.op), meta.table
        return row
      end
destinations:
  - type: file
    path: ${OUTPUT:-changes.jsonl}
