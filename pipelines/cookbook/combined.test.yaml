pipeline: [combined.yaml, combined-lua.yaml]
tests:
  - name: only the orders are filtered and scrubbed
    input:
      - {op: insert, table: orders, key: [id], row: {id: 1, is_deleted: 0, ssn: a, card: b}}
      - {op: insert, table: orders, key: [id], row: {id: 2, is_deleted: 0, ssn: c, card: d}}
      - {op: update, table: orders, key: [id], row: {id: 2, is_deleted: 1, ssn: c, card: d}}
      - {op: insert, table: notes, key: [id], row: {id: 1, is_deleted: 1, card: e}}
    expect:
      tables:
        orders: [{id: 1, is_deleted: 0}]
        notes: [{id: 1, is_deleted: 1, card: e}]
