origin: {type: postgres_cdc, url: "${SOURCE_URL}"}
processors:
  - {type: field_flattener, id: all, tables: [t]}
  - {type: field_flattener, id: some, tables: [some], fields: [/doc, "/l[*]/m"], separator: _}
  - {type: field_flattener, id: bare, tables: [bare], fields: /m, prefix: false, on_existing: replace}
destinations:
  - {type: trash}
