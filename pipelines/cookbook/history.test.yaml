pipeline: [history.yaml, history-lua.yaml]
tests:
  - name: nothing is overwritten or removed
    input:
      - {op: insert, table: orders, key: [id], row: {id: 1, qty: 1}}
      - {op: update, table: orders, key: [id], row: {id: 1, qty: 2}}
      - {op: delete, table: orders, key: [id], row: {id: 1}}
      - {op: truncate, table: orders}
    expect:
      tables:
        orders_history:
          - {id: 1, qty: 1, operation: 1}
          - {id: 1, qty: 2, operation: 3}
          - {id: 1, operation: 2}
