tests:
  - name: an order gets what its customer had at the time
    input:
      - {op: insert, table: customers, key: [id], row: {id: 7, name: Ada, tier: gold}}
      - {op: insert, table: orders, key: [id], row: {id: 1, customer_id: 7}}
      - {op: update, table: customers, row: {id: 7, name: Ada, tier: none}}
    expect:
      documents:
        Orders/1: {Id: 1, Customer: Customers/7, CustomerName: Ada, CustomerTier: gold}

  - name: the customer may be missing or NULL
    input:
      - {op: insert, table: orders, key: [id], row: {id: 1, customer_id: 8}}
      - {op: insert, table: orders, row: {id: 2, customer_id: null}}
    expect:
      documents:
        Orders/1: {Id: 1, Customer: Customers/8, CustomerName: null, CustomerTier: null}
        Orders/2: {Id: 2, Customer: null, CustomerName: null, CustomerTier: null}
        Customers: []
