# Has each offer removed from the store when its time is up, and notes where it came from.
origin:
  type: postgres_cdc
  url: ${SOURCE_URL}
  tables: [offers]
destinations:
  - type: document
    url: ${TARGET_URL}
    collections:
      - name: Offers
        source_table: offers
        columns: {Id: id}
        patch: |
          this["@metadata"]["@expires"] = row.expires_at
          this["@metadata"].SourceTable = "offers"
