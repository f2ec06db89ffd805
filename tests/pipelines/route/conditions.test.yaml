tests:
  - name: a condition on the operation alone changes no operation
    input:
      - {op: insert, table: archive, key: [id], row: {id: 1, qty: 1}}
      - {op: update, table: archive, key: [id], row: {id: 1, qty: 2}}
      - {op: delete, table: archive, key: [id], row: {id: 1}}
    expect:
      records: {no_deletes: [{op: insert}, {op: update}]}

  - name: plain dropping may read the old row
    input:
      - {op: update, table: alerts, key: [id], row: {id: 1, qty: 1}, old: {id: 1, qty: 1}}
      - {op: update, table: alerts, key: [id], row: {id: 1, qty: 2}, old: {id: 1, qty: 1}}
    expect:
      records: {changed: [{op: update, row: {id: 1, qty: 2}}]}

  - name: a condition on the key needs no old row
    input:
      - {op: update, table: low, key: [id], row: {id: 1, qty: 1}}
      - {op: update, table: low, key: [id], row: {id: 20, qty: 1}}
      - {op: delete, table: low, key: [id], row: {id: 20}}
      - {op: update, table: low, key: [id], row: {id: 21, qty: 1}, old: {id: 1}}
    expect:
      records: {low: [{op: update, row: {id: 1, qty: 1}}, {op: delete, row: {id: 1}}]}

  - name: a bare key or a truncate does not show that a field is missing
    input:
      - {op: insert, table: noted, key: [id], row: {id: 1, note: a}}
      - {op: truncate, table: noted}
      - {op: insert, table: noted, key: [id], row: {id: 2, note: a}}
      - {op: insert, table: noted, key: [id], row: {id: 3, note: a}}
      - {op: delete, table: noted, key: [id], row: {id: 2}}
    expect:
      tables: {noted: [{id: 3, note: a}]}

  - name: the delete of one filter passes the next
    given:
      sql: CREATE TABLE keyless (id INTEGER PRIMARY KEY, a, b); INSERT INTO keyless VALUES (1, 1, 1)
      tables: {both: [{id: 1, a: 1, b: 1}]}
    input:
      - {op: update, table: both, key: [id], row: {id: 1, a: 0, b: 0}}
      - {op: update, table: keyless, row: {id: 1, a: 0, b: 0}}
    expect:
      tables: {both: [], keyless: []}

  - name: without a key, one of two equal rows leaves and another enters
    input:
      - {op: insert, table: keyless, row: {a: 1, b: 1}}
      - {op: insert, table: keyless, row: {a: 1, b: 1}}
      - {op: update, table: keyless, row: {a: 1, b: 0}, old: {a: 1, b: 1}}
      - {op: update, table: keyless, row: {a: 2, b: 2}, old: {a: 0, b: 0}}
      - {op: update, table: keyless, row: {a: 2, b: 2}, old: {a: 2, b: 0}}
    expect:
      tables: {keyless: [{a: 1, b: 1}, {a: 2, b: 2}, {a: 2, b: 2}]}
