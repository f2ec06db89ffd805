tests:
  - name: tenants with the same ids leave each other alone
    input:
      - {op: insert, schema: tenant_a, table: orders, key: [id], row: {id: 1, qty: 1}}
      - {op: insert, schema: tenant_b, table: orders, key: [id], row: {id: 1, qty: 2}}
      - {op: insert, schema: tenant_c, table: orders, key: [id], row: {id: 1, qty: 3}}
      - {op: update, schema: tenant_a, table: orders, key: [id], row: {id: 1, qty: 4}}
      - {op: truncate, schema: tenant_c, table: orders}
    redeliver: true
    expect:
      tables:
        orders: [{tenant: tenant_a, id: 1, qty: 4}, {tenant: tenant_b, id: 1, qty: 2}]
