# Leaves out the orders that are marked as deleted, and two columns of the rest. Other tables pass.
origin:
  type: postgres_cdc
  url: ${SOURCE_URL}
processors:
  - type: lua
    tables: [orders]
    script: |
      function on_record(row, meta)
        row.ssn, row.card = nil, nil
        if row.is_deleted ~= 1 or meta.op == weir.DELETE then return row end
        if meta.op ~= weir.UPDATE then return nil end
        meta.op = weir.DELETE
        return row
      end
destinations:
  - type: sql
    url: ${TARGET_URL}
