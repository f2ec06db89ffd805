# Keeps only the orders that are not marked as deleted. Marking one removes it from the target, and
# taking the mark off brings it back.
origin:
  type: postgres_cdc
  url: ${SOURCE_URL}
processors:
  - type: lua
    tables: [orders]
    script: |
      function on_upsert(row, meta)
        if row.is_deleted ~= 1 then return row end
        if meta.op ~= weir.UPDATE then return nil end
        meta.op = weir.DELETE
        return row
      end
destinations:
  - type: sql
    url: ${TARGET_URL}
