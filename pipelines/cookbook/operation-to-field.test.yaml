pipeline: [operation-to-field.yaml, operation-to-field-lua.yaml]
tests:
  - name: each record says what happened
    input:
      - {op: insert, table: orders, key: [id], row: {id: 1, qty: 1}}
      - {op: delete, table: orders, key: [id], row: {id: 1}}
    expect:
      records:
        file:
          - row: {id: 1, qty: 1, operation: "1", source_table: orders}
          - row: {id: 1, operation: "2", source_table: orders}
