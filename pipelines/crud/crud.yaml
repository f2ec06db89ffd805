# Applies a short history of changes to a SQLite table, which weir creates.
parameters:
  database: orders.db
origin:
  type: file
  path: orders.jsonl
  format: changes
processors:
  - type: expression
    fields:
      /total: ${row.price * row.qty}
  - type: field_remover
    fields: [/card]
destinations:
  - type: sql
    url: sqlite:${database}
