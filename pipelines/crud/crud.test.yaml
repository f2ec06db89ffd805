tests:
  - name: an order gets its total and loses its card
    input:
      - {op: insert, table: orders, key: [id], row: {id: 1, price: 2.5, qty: 2, card: "4111"}}
    expect:
      tables:
        orders: [{id: 1, price: 2.5, qty: 2, total: 5}]

  - name: changes may come twice
    given:
      tables:
        orders: [{id: 1, price: 2.5, qty: 2, total: 5.0}, {id: 2, price: 1.5, qty: 1, total: 1.5}]
    input:
      - {op: update, table: orders, key: [id], row: {id: 1, price: 2.5, qty: 3}}
      - {op: delete, table: orders, key: [id], row: {id: 2}}
    redeliver: true
    expect:
      tables:
        orders: [{id: 1, price: 2.5, qty: 3, total: 7.5}]
