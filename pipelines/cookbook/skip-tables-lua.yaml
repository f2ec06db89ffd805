# Replicates every table but audit and those whose names start with tmp_.
origin:
  type: postgres_cdc
  url: ${SOURCE_URL}
processors:
  - type: lua
    script: |
      function on_record(row, meta)
        if meta.table == "audit" or meta.table:find("^tmp_") then return nil end
        return row
      end
destinations:
  - type: sql
    url: ${TARGET_URL}
