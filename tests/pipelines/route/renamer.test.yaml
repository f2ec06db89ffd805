tests:
  - name: the first rule that matches a whole name counts
    input:
      - {table: people, row: {id: 1}}
      - {table: orders_0, row: {id: 1}}
      - {table: orders_12, row: {id: 1}}
      - {table: orders_1x, row: {id: 1}}
      - {table: my_orders_1, row: {id: 1}}
      - {table: old_a.b, row: {id: 1}}
      - {schema: hr, table: notes, row: {id: 1}}
      - {schema: crm, table: notes, row: {id: 1}}
      - {schema: eu, table: sales, row: {id: 1}}
      - {schema: tenant_7, table: bills, row: {id: 1}}
    expect:
      tables: {bills: [{id: 1}]}
      records:
        table_renamer:
          - {table: staff}
          - {table: first}
          - {table: orders}
          - {table: orders_1x}
          - {table: my_orders_1}
          - {schema: archive, table: a.b}
          - {schema: people, table: hr_notes}
          - {schema: crm, table: notes}
          - {schema: public, table: sales_eu}
          - {table: bills}

  - name: a scope keeps shards apart
    input:
      - {op: insert, table: lines_1, key: [id], row: {id: 1}}
      - {op: insert, table: lines_2, key: [id], row: {id: 1}}
      - {op: truncate, table: lines_1}
    expect:
      tables: {scoped/lines: [{id: 1, shard: lines_2}]}

  - name: with no scope, the truncate of one shard stops the run
    input:
      - {op: insert, table: orders_1, key: [id], row: {id: 1}}
      - {op: insert, table: orders_2, key: [id], row: {id: 2}}
      - {op: truncate, table: orders_1}
    expect: {stops: also has rows from table "public.orders_2"}

  - name: so it does with a scope that is the same for all
    input:
      - {op: insert, table: fixed_1, key: [id], row: {id: 1}}
      - {op: insert, table: fixed_2, key: [id], row: {id: 2}}
      - {op: truncate, table: fixed_1}
    expect: {stops: also has rows from table "public.fixed_2"}
