# Replicates every table but audit.
origin:
  type: postgres_cdc
  url: ${SOURCE_URL}
processors:
  - type: lua
    script: |
      function on_record(row, meta)
        if meta.table == "audit" then return nil end
        return row
      end
destinations:
  - type: sql
    url: ${TARGET_URL}
