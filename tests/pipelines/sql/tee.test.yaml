tests:
  - name: each order gets its customer's id, and a discarded operation is only passed on
    given:
      sql: CREATE TABLE customers (id integer PRIMARY KEY, mail text UNIQUE)
    input:
      - row: {mail: a, total: 1}
      - row: {mail: b, total: 2}
      - row: {mail: a, total: 3}
      - {op: merge, row: {mail: c, total: 4}}
    expect:
      tables:
        customers: [{id: 1, mail: a}, {id: 2, mail: b}]
      records:
        tee:
          - row: {mail: a, total: 1, customer_id: 1}
          - row: {mail: b, total: 2, customer_id: 2}
          - row: {mail: a, total: 3, customer_id: 1}
          - row: {mail: c, total: 4}

  - name: a column that is not there stops the run
    input:
      - row: {mail: a}
    expect:
      stops: has no column "id"
