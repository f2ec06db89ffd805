pipeline: [computed-column.yaml, computed-column-lua.yaml]
tests:
  - name: the total follows each change
    input:
      - {op: insert, table: orders, key: [id], row: {id: 1, price: 0.10, qty: 1}, types: {price: decimal}}
      - {op: insert, table: orders, key: [id], row: {id: 2, price: 0.10, qty: null}, types: {price: decimal}}
      - {op: insert, table: orders, key: [id], row: {id: 3, price: 0.10, qty: 1}, types: {price: decimal}}
      - {op: update, table: orders, key: [id], row: {id: 1, price: 0.10, qty: 3}, types: {price: decimal}}
      - {op: delete, table: orders, key: [id], row: {id: 3}}
    expect:
      tables:
        orders: [{id: 1, price: 0.10, qty: 3, total: 0.30}, {id: 2, price: 0.10, total: 0}]
