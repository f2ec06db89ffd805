# Spreads the orders over three tables by their id. An order whose id changes moves.
origin:
  type: postgres_cdc
  url: ${SOURCE_URL}
  tables: [public.orders]
processors:
  - type: lua
    script: |
      function on_record(row, meta)
        meta.table = row.id <= 10000 and "orders_1" or row.id <= 20000 and "orders_2" or "orders_3"
        return row
      end

      function on_truncate()
        for n = 1, 3 do weir.emit(nil, {table = "orders_" .. n}) end
        return false
      end
destinations:
  - type: sql
    url: ${TARGET_URL}
