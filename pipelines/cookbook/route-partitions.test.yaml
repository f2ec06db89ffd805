pipeline: [route-partitions.yaml, route-partitions-lua.yaml]
tests:
  - name: each change goes to its row's table
    input:
      - {op: insert, table: orders, key: [id], row: {id: 10000, qty: 1}}
      - {op: insert, table: orders, key: [id], row: {id: 10001, qty: 2}}
      - {op: insert, table: orders, key: [id], row: {id: 20000, qty: 3}}
      - {op: update, table: orders, key: [id], row: {id: 20001, qty: 3}, old: {id: 20000}}
      - {op: delete, table: orders, key: [id], row: {id: 10001}}
    expect:
      tables:
        orders_1: [{id: 10000, qty: 1}]
        orders_2: []
        orders_3: [{id: 20001, qty: 3}]

  - name: a truncate empties them all
    input:
      - {op: insert, table: orders, key: [id], row: {id: 1}}
      - {op: insert, table: orders, key: [id], row: {id: 30000}}
      - {op: truncate, table: orders}
    expect:
      tables: {orders_1: [], orders_3: []}
