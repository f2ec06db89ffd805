# Keeps every version of each order, with what happened to it and when. A delete has only the key,
# unless the table has REPLICA IDENTITY FULL.
origin:
  type: postgres_cdc
  url: ${SOURCE_URL}
  tables: [public.orders]
processors:
  - type: lua
    script: |
      function on_record(row, meta)
        row.operation, row.changed_at = meta.op, meta.time
        return row
      end
destinations:
  - type: sql
    url: ${TARGET_URL}
    table: orders_history
    mode: append
    on_truncate: ignore
