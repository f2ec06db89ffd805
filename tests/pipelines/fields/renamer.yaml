origin: {type: postgres_cdc, url: "${SOURCE_URL}"}
processors:
  - type: field_renamer
    id: plain
    tables: [t]
    fields:
      /emp_id: /employee_id
      /a: /b
      /b: /a
      /emp_(.*): /staff_$1
      /lines: /items
      /lines[*]/n: /lines[*]/qty
      /doc/(.*): /doc/\L$1
  - {type: field_renamer, id: moves, tables: [moves], fields: {/doc/city: /city, /zip: /post/zip}}
  - {type: field_renamer, id: into, tables: [into], fields: {/zip: /doc/zip}}
  - {type: field_renamer, id: strict, tables: [strict], fields: {/a/x: /a/y}, on_missing: error}
  - {type: field_renamer, id: replace, tables: [replace], fields: {/a: /b}, on_existing: replace}
  - {type: field_renamer, id: skip, tables: [skip], fields: {/a: /b, /b: /c}, on_existing: skip}
  - {type: field_renamer, id: number, tables: [number], fields: {/a: /c, /b: /c}, on_existing: number}
destinations:
  - {type: trash}
