pipeline: [drop-columns.yaml, drop-columns-lua.yaml]
tests:
  - name: the columns are gone from the old row too
    input:
      - {op: insert, table: orders, key: [id], row: {id: 1, qty: 1, ssn: a, card: b}}
      - op: update
        table: orders
        key: [id]
        row: {id: 1, qty: 2, ssn: a, card: c}
        old: {id: 1, qty: 1, ssn: a, card: b}
    expect:
      tables:
        orders: [{id: 1, qty: 2}]
      records:
        sql: [{op: insert}, {row: {id: 1, qty: 2}, old: {id: 1, qty: 1}}]
