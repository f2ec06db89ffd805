tests:
  - name: a known customer is updated and a new one inserted, even twice
    given:
      sql: |
        CREATE TABLE dim_customer (dim_id integer PRIMARY KEY, customer_id integer UNIQUE, name text, city text);
        INSERT INTO dim_customer VALUES (1, 10, 'Ann', 'Oslo');
    input:
      - {table: customers, row: {customer_id: 10, name: Ann, city: Bern, version: 1}}
      - {table: customers, row: {customer_id: 20, name: Bo, city: Rome, version: 2}}
      - {table: customers, row: {customer_id: 20, name: Bo, city: Riga, version: 3}}
    expect:
      records:
        expression: [{op: update}, {op: insert}, {op: insert}]
      tables:
        dim_customer:
          - {dim_id: 1, customer_id: 10, name: Ann, city: Bern}
          - {dim_id: 2, customer_id: 20, name: Bo, city: Riga}
