origin: {type: postgres_cdc, url: "${SOURCE_URL}"}
processors:
  - {type: field_pivoter, id: plain, tables: [t, other], fields: /tags}
  - type: field_pivoter
    id: lax
    tables: [lax]
    fields: /doc/prices
    into: /price
    index: /currency
    on_unknown_items: ignore
destinations:
  - {type: sql, url: "${TARGET_URL}"}
