# Keeps two columns of the orders from the target.
origin:
  type: postgres_cdc
  url: ${SOURCE_URL}
processors:
  - type: lua
    tables: [orders]
    script: |
      function on_record(row)
        row.ssn, row.card = nil, nil
        return row
      end
destinations:
  - type: sql
    url: ${TARGET_URL}
