# Adds a total to each order, exact to the cent. A missing price or quantity counts as 0.
origin:
  type: postgres_cdc
  url: ${SOURCE_URL}
processors:
  - type: lua
    tables: [orders]
    script: |
      function on_upsert(row)
        row.total = weir.decimal(weir.coalesce(row.price, 0)) * weir.coalesce(row.qty, 0)
        return row
      end
destinations:
  - type: sql
    url: ${TARGET_URL}
