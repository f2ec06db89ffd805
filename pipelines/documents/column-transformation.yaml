# Makes properties out of columns that are not stored themselves.
origin:
  type: postgres_cdc
  url: ${SOURCE_URL}
  tables: [people]
destinations:
  - type: document
    url: ${TARGET_URL}
    collections:
      - name: People
        source_table: people
        columns: {Id: id}
        patch: |
          this.FullName = ((row.first_name or "") .. " " .. (row.last_name or "")):match("^%s*(.-)%s*$")
          this.Status = row.is_active and "Active" or "Inactive"
          this.CreatedAt = weir.time.zoned(row.created_unix)
