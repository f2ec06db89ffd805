# Keeps the document of a deleted order, and marks it. A draft is deleted all the same.
origin:
  type: postgres_cdc
  url: ${SOURCE_URL}
  tables: [orders]
destinations:
  - type: document
    url: ${TARGET_URL}
    collections:
      - name: Orders
        source_table: orders
        columns: {Id: id, Status: status}
        on_delete:
          ignore: true
          patch: if old.Status == "draft" then del(id()) else this.Archived = true end
