pipeline: [dead-letters.yaml, dead-letters-lua.yaml]
tests:
  - name: a row with a null is set aside, and the rest are written
    given: &target
      sql: CREATE TABLE orders (id INTEGER PRIMARY KEY, qty INTEGER NOT NULL CHECK (qty > 0))
    input:
      - {op: insert, table: orders, key: [id], row: {id: 1, qty: 1}}
      - {op: insert, table: orders, key: [id], row: {id: 2, qty: null}}
      - {op: insert, table: orders, key: [id], row: {id: 3, qty: 3}}
    expect:
      tables:
        orders: [{id: 1, qty: 1}, {id: 3, qty: 3}]
        dead_letters: [{sqlstate: "23502", ...}]

  - name: another refusal stops the run
    given: *target
    input:
      - {op: insert, table: orders, key: [id], row: {id: 1, qty: 0}}
    expect:
      stops: CHECK constraint failed
